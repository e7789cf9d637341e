//! The plugin's side of the boundary. A panic that crossed it would abort, so each is caught here.

use std::panic::{AssertUnwindSafe, catch_unwind};

use abi_stable::library::{
    __call_root_module_loader, CheckTypeLayout, LibHeader, RootModuleResult,
};
use abi_stable::prefix_type::PrefixTypeTrait;
use abi_stable::sabi_trait::TD_Opaque;
use abi_stable::std_types::{RStr, RString};
use anyhow::anyhow;

use crate::abi::{BoxedInstance, Instance, Instance_TO, Outcome, Plugin, RawBatch, Root, RootRef};
use crate::host::{FLUSH, GAP, RECORD_PREFIX, SNAPSHOT};
use crate::{Result, Sink, Snapshot, logging};

#[allow(unsafe_code)]
pub const fn library_header<S: Sink>() -> LibHeader {
    extern "C" fn root<S: Sink>() -> RootModuleResult {
        __call_root_module_loader(|| Root { plugin: Plugin::of::<S>() }.leak_into_prefix())
    }
    // SAFETY: `root` returns a `RootRef`, which is the type whose layout the header declares.
    unsafe { LibHeader::from_constructor::<RootRef>(root::<S>, CheckTypeLayout::Yes) }
}

impl Plugin {
    pub const fn of<S: Sink>() -> Self {
        Self { describe: describe::<S>, check: check::<S>, open: open::<S> }
    }
}

extern "C" fn describe<S: Sink>() -> Outcome<RString> {
    guarded(|| Ok(serde_json::to_string(&S::wants())?.into()))
}

extern "C" fn check<S: Sink>(settings: RStr<'_>) -> Outcome<()> {
    guarded(|| parse_settings::<S>(&settings).map(drop))
}

extern "C" fn open<S: Sink>(settings: RStr<'_>, context: RStr<'_>) -> Outcome<BoxedInstance> {
    guarded(|| {
        logging::install();
        let sink = S::open(parse_settings::<S>(&settings)?, &serde_json::from_str(&context)?)?;
        Ok(Instance_TO::from_value(Adapter(Some(sink)), TD_Opaque))
    })
}

fn parse_settings<S: Sink>(json: &str) -> Result<S::Settings> {
    // By way of a value, so that errors cite no position in JSON that the operator never wrote.
    let value: serde_json::Value = serde_json::from_str(json)?;
    serde_path_to_error::deserialize(value).map_err(|error| anyhow!("{error}"))
}

fn guarded<T>(call: impl FnOnce() -> Result<T>) -> Outcome<T> {
    let result = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let formatted = panic.downcast_ref::<String>().map(String::as_str);
        let message = formatted.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(anyhow!("panicked: {}", message.unwrap_or("no message")))
    });
    result.map_err(|error| RString::from(format!("{error:#}"))).into()
}

/// Holds an option so that the sink can be dropped under guard.
struct Adapter<S>(Option<S>);

impl<S> Adapter<S> {
    fn call(&mut self, call: impl FnOnce(&mut S) -> Result<()>) -> Outcome<()> {
        guarded(|| self.0.as_mut().map_or(Ok(()), call))
    }
}

impl<S: Sink> Instance for Adapter<S> {
    fn events(&mut self, batch: RawBatch<'_>) -> Outcome<()> {
        self.call(|sink| sink.events(batch.into()))
    }

    fn message(&mut self, kind: RStr<'_>, json: RStr<'_>) -> Outcome<()> {
        self.call(|sink| match kind.as_str() {
            FLUSH => sink.flush(),
            GAP => sink.gap(serde_json::from_str(&json)?),
            SNAPSHOT => {
                sink.snapshot(&Snapshot { json: json.into(), ..serde_json::from_str(&json)? })
            }
            other => {
                other.strip_prefix(RECORD_PREFIX).map_or(Ok(()), |kind| sink.record(kind, &json))
            }
        })
    }
}

impl<S> Drop for Adapter<S> {
    fn drop(&mut self) {
        // The panic hook has already printed the message, and nobody is left to take an error.
        let _ = catch_unwind(AssertUnwindSafe(|| drop(self.0.take())));
    }
}
