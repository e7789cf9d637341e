//! All that the author of an allot sink needs: implement [`Sink`], call [`export_sink!`], and
//! test with [`testing::Harness`]. `docs/plugins.md` is the guide.

#[doc(hidden)]
pub mod abi;
mod adapter;
mod event;
pub mod file;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod logging;
mod sink;
mod snapshot;
pub mod testing;

#[doc(hidden)]
pub use abi_stable;
pub use anyhow::{self, Result};
pub use event::{Event, Events, Gap};
pub use sink::{Context, NoSettings, Sink, Wants};
pub use snapshot::{Amounts, Metric, QueueState, Snapshot, UserState};
pub use {log, serde_json};

/// Makes a `cdylib` crate the plugin of one [`Sink`].
#[macro_export]
macro_rules! export_sink {
    ($sink:ty) => {
        mod allot_plugin_root {
            use super::*;
            use $crate::abi_stable;

            #[abi_stable::export_root_module]
            fn root() -> $crate::abi::RootRef {
                let root = $crate::abi::Root { plugin: $crate::abi::Plugin::of::<$sink>() };
                abi_stable::prefix_type::PrefixTypeTrait::leak_into_prefix(root)
            }
        }
    };
}
