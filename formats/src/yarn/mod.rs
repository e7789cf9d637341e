//! Turns YARN's `capacity-scheduler.xml` into a configuration with the same meaning.

mod access;
mod capacity;
mod left_out;
mod limits;
mod mappings;
mod preemption;
mod properties;
mod queues;
mod render;
mod xml;

use crate::Error;
use crate::config::Config;
use crate::source::{self, Source};
use properties::Properties;
use serde::Serialize;
use std::path::Path;

pub const MAX_FILE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Imported {
    /// A valid configuration, which ends with the other two fields as comments.
    pub yaml: String,
    /// In the order of the file.
    pub left_out: Vec<LeftOut>,
    /// Where what was carried over behaves differently.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    /// The property's full name.
    pub key: String,
    pub why: String,
}

pub fn import(path: impl AsRef<Path>) -> Result<Imported, Error> {
    let source = Source::read(path.as_ref(), MAX_FILE_BYTES)?;
    import_text(&source.text(), &source.name)
}

pub fn import_text(xml: &str, file_name: &str) -> Result<Imported, Error> {
    source::check_size(file_name, xml.len(), MAX_FILE_BYTES)?;
    let properties = Properties::new(xml::definitions(xml, file_name)?, file_name);
    let mut settings = queues::root(&properties)?;
    settings.extend(preemption::settings(&properties)?);
    let checked = |yaml: &str| {
        Config::parse(yaml, file_name).map_err(|error| Error {
            line: None,
            cause: format!("has no equivalent in allot: {}", error.cause),
            ..error
        })
    };
    let policy = checked(&render::settings(&settings))?.policy;
    settings.extend(mappings::settings(&properties, &policy)?);

    let left_out = left_out::list(&properties, &policy);
    let notes = properties.into_notes();
    let yaml = render::settings(&settings) + &render::comments(&notes, &left_out);
    checked(&yaml)?;
    Ok(Imported { yaml, left_out, notes })
}
