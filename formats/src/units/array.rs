use super::BadValue;
use allot_scheduler::{IndexRange, Indexes, MAX_TASKS};
use std::fmt;
use std::num::NonZeroU32;

/// An array, and after `%` how many of its tasks may run at once: `1-200%4`.
pub fn parse_limited_array(text: &str) -> Result<(Indexes, Option<NonZeroU32>), BadValue> {
    let (array, limit) = text.split_once('%').unwrap_or((text, "none"));
    Ok((parse_array(array)?, parse_array_limit(limit)?))
}

pub fn parse_array_limit(text: &str) -> Result<Option<NonZeroU32>, BadValue> {
    match text.trim() {
        "none" => Ok(None),
        limit => limit.parse().map(Some).map_err(|_| {
            BadValue::new(
                text,
                "is not a limit on running tasks: give a whole number from 1, or none",
            )
        }),
    }
}

/// The indexes of an array: `1-100`, or `1,3,7-20:2`. Its parts may come in any order.
pub fn parse_array(text: &str) -> Result<Indexes, BadValue> {
    let malformed = || BadValue::new(text, "is not an array such as 1-100 or 1,3,7-20:2");
    let ranges = text.split(',').map(parse_range).collect::<Option<_>>();
    let mut indexes = Indexes(ranges.ok_or_else(malformed)?);
    indexes.0.sort_by_key(|range| range.first);
    if indexes.count() > MAX_TASKS {
        return Err(BadValue::new(text, format_args!("has more than {MAX_TASKS} tasks")));
    }
    if !indexes.is_valid() {
        return Err(BadValue::new(text, "has ranges that overlap"));
    }
    Ok(indexes)
}

fn parse_range(text: &str) -> Option<IndexRange> {
    let (bounds, step) = text.split_once(':').unwrap_or((text, "1"));
    let (first, last) = bounds.split_once('-').unwrap_or((bounds, bounds));
    let [first, last, step] = [first, last, step].map(|part| part.trim().parse::<u32>().ok());
    let count = last?.checked_sub(first?)?.checked_div(step?)?.saturating_add(1);
    Some(IndexRange { first: first?, count, step: step? })
}

/// Prints indexes as [`parse_array`] reads them.
#[derive(Clone, Copy, Debug)]
pub struct Array<'a>(pub &'a Indexes);

impl fmt::Display for Array<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (position, range) in self.0.0.iter().enumerate() {
            write!(out, "{}{}", if position > 0 { "," } else { "" }, range.first)?;
            match (range.count, range.step) {
                (..=1, _) => {}
                (_, 1) => write!(out, "-{}", range.last())?,
                (_, step) => write!(out, "-{}:{step}", range.last())?,
            }
        }
        Ok(())
    }
}
