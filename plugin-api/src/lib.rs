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
#[doc(hidden)]
pub use adapter::library_header;
pub use anyhow::{self, Result};
pub use event::{Event, Events, Gap};
pub use sink::{Context, NoSettings, Sink, Wants};
pub use snapshot::{Amounts, Metric, QueueState, Snapshot, UserState};
pub use {log, serde_json};

/// Makes a `cdylib` crate the plugin of one [`Sink`].
#[macro_export]
macro_rules! export_sink {
    ($sink:ty) => {
        // `#[export_root_module]` would make each author depend on abi_stable; this is its symbol.
        // SAFETY: a second export of this name fails to link.
        #[unsafe(export_name = "_1as_0lib_1header_0root_bmodule_bloader")]
        static ALLOT_PLUGIN: $crate::abi_stable::library::LibHeader =
            $crate::library_header::<$sink>();
    };
}
