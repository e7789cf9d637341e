//! The supervisor with real hosts and real plugins.

mod delivery;
mod faults;
mod plugin_dir;
mod reload;
mod rig;
