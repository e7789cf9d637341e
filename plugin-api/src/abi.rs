//! The binary interface. It is frozen: any new field, method or variant here would lock out every
//! installed plugin. It grows through the JSON that it carries and through new kinds of message.

// Both arise in the code that `sabi_trait` generates.
#![allow(non_local_definitions, unsafe_code)]

use abi_stable::library::RootModule;
use abi_stable::sabi_types::VersionStrings;
use abi_stable::std_types::{RBox, RResult, RSlice, RStr, RString};
use abi_stable::{StableAbi, declare_root_module_statics, package_version_strings, sabi_trait};

pub type Outcome<T> = RResult<T, RString>;

#[repr(C)]
#[derive(StableAbi)]
#[sabi(kind(Prefix(prefix_ref = RootRef)))]
pub struct Root {
    #[sabi(last_prefix_field)]
    pub plugin: Plugin,
}

impl RootModule for RootRef {
    declare_root_module_statics! {RootRef}
    const BASE_NAME: &'static str = "allot_sink";
    const NAME: &'static str = "allot_sink";
    const VERSION_STRINGS: VersionStrings = package_version_strings!();
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy)]
pub struct Plugin {
    /// Returns what the sink wants, as JSON.
    pub describe: extern "C" fn() -> Outcome<RString>,
    pub check: extern "C" fn(settings: RStr<'_>) -> Outcome<()>,
    pub open: extern "C" fn(settings: RStr<'_>, context: RStr<'_>) -> Outcome<BoxedInstance>,
}

pub type BoxedInstance = Instance_TO<'static, RBox<()>>;

#[sabi_trait]
pub trait Instance {
    fn events(&mut self, batch: RawBatch<'_>) -> Outcome<()>;

    /// Everything other than events. A kind that the plugin does not know is passed over.
    #[sabi(last_prefix_field)]
    fn message(&mut self, kind: RStr<'_>, json: RStr<'_>) -> Outcome<()>;
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy)]
pub struct RawBatch<'a> {
    pub events: RSlice<'a, RawEvent>,
    /// Holds each event's `kind` and `message`.
    pub words: RStr<'a>,
    /// Holds each event's `json`.
    pub json: RStr<'a>,
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy)]
pub struct RawEvent {
    pub seq: u64,
    pub time_ms: i64,
    pub kind: Span,
    pub message: Span,
    pub json: Span,
}

#[repr(C)]
#[derive(StableAbi, Clone, Copy)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}
