//! Loads a library and checks its interface.

use std::error::Error;

use allot_plugin_api::abi::{Plugin, RootRef};
use allot_plugin_api::abi_stable::library::{
    AbiHeaderRef, LibraryError, ROOT_MODULE_LOADER_NAME_WITH_NUL, RootModule,
};
use anyhow::{Result, anyhow};
use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

const STANDARD_INPUT: &str = "/proc/self/fd/0";

#[allow(unsafe_code)]
pub fn load_standard_input() -> Result<Plugin> {
    // SAFETY: loading runs the library's initializers. The operator vouched for it by installing
    // it, and this process exists to contain whatever it does.
    let library = unsafe { Library::open(Some(STANDARD_INPUT), RTLD_NOW | RTLD_LOCAL) };
    let library = library.map_err(|error| {
        let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
        anyhow!("it cannot be loaded{}", cause.trim_start_matches(STANDARD_INPUT))
    })?;
    // The plugin's functions are called until the process ends.
    let library = Box::leak(Box::new(library));
    // SAFETY: abi_stable exports under this name a static that starts with its header, so the
    // symbol's address is an `AbiHeaderRef`. `upgrade` checks the header before it reads further.
    let header = unsafe { library.get::<AbiHeaderRef>(ROOT_MODULE_LOADER_NAME_WITH_NUL) };
    let header = *header.map_err(|_| anyhow!("it is not an allot plugin"))?;
    let root = header.upgrade().and_then(|header| header.init_root_module::<RootRef>());
    // abi_stable's own account of a mismatch runs to hundreds of lines.
    root.map(|root| root.plugin()).map_err(|error| {
        let ours = RootRef::VERSION_STRINGS;
        match error {
            LibraryError::IncompatibleVersionNumber { actual_version, .. } => {
                anyhow!("it has the wrong ABI: {actual_version}, where this daemon has {ours}")
            }
            _ => anyhow!("it has the wrong ABI; build it with allot-plugin-api {ours}"),
        }
    })
}
