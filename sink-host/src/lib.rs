//! Runs sinks. The daemon embeds a [`Supervisor`], which keeps one host process per sink; a host
//! runs [`host_main`], which loads the plugin and feeds it from an [`EventSource`].

mod cursor;
mod host;
mod launcher;
mod library;
mod protocol;
mod settings;
mod status;
mod supervisor;

pub use allot_plugin_api::host::Batch;
pub use host::{EventSource, host_main};
pub use launcher::{BuiltIn, Launcher};
pub use settings::{Settings, SinkSettings};
pub use status::{SinkState, SinkStatus};
pub use supervisor::{SnapshotRequest, Supervisor};
