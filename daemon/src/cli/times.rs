//! Times as people write them on the command line.

use crate::clock::now;
use allot_formats::units::parse_duration;
use allot_scheduler::Time;
use anyhow::{Context, Result};
use jiff::{ToSpan, civil};

/// A duration means so long ago.
pub fn moment(text: &str) -> Result<Time> {
    if let Ok(ago) = parse_duration(text.trim_end_matches(" ago")) {
        return Ok(now().saturating_sub(ago));
    }
    let local = |_| {
        text.parse::<civil::DateTime>()?
            .to_zoned(jiff::tz::TimeZone::system())
            .map(|zoned| zoned.timestamp())
    };
    let time = text
        .parse::<jiff::Timestamp>()
        .or_else(local)
        .ok()
        .context("expected a time such as 2027-01-31 14:00, or a duration such as 2h")?;
    Ok(time.as_millisecond().max(0) as Time)
}

/// A duration means in so long, and a time of day its next occurrence.
pub fn coming(text: &str) -> Result<Time> {
    if let Ok(time) = text.parse::<civil::Time>()
        && text.contains(':')
        && text.len() <= "00:00:00".len()
    {
        let present = jiff::Zoned::now();
        let today = present.with().time(time).build()?;
        let next = if today > present { today } else { today.checked_add(1.day())? };
        return Ok(next.timestamp().as_millisecond() as Time);
    }
    match parse_duration(text.trim_start_matches("in ").trim_start_matches('+')) {
        Ok(ahead) => Ok(now().saturating_add(ahead)),
        Err(_) => moment(text),
    }
}
