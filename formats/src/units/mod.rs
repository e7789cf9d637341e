//! Quantities as people write and read them. Memory is counted in bytes, other resources in
//! thousandths, time in milliseconds and proportions in millionths.
//!
//! The `Display` wrappers do not allocate, and ignore width and alignment.

mod amount;
mod array;
mod duration;
mod number;
mod proportion;
mod signal;
mod text;

pub use amount::*;
pub use array::*;
pub use duration::*;
pub(crate) use number::thousandths;
pub use proportion::*;
pub use signal::*;
pub use text::*;

/// Why a value was refused, and what to write instead.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadValue(String);

impl BadValue {
    pub(crate) fn new(text: &str, complaint: impl std::fmt::Display) -> Self {
        Self(format!("{} {complaint}", quoted(text)))
    }
}
