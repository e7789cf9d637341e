use super::{BadValue, number};
use allot_scheduler::Millis;
use jiff::{Span, SpanRelativeTo};
use std::fmt;

const SECOND: Millis = 1_000;
const MINUTE: Millis = 60 * SECOND;
const HOUR: Millis = 60 * MINUTE;
const DAY: Millis = 24 * HOUR;
const UNITS: [(&str, Millis); 5] =
    [("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND), ("ms", 1)];

/// A hundred years, so that sums of times cannot overflow.
pub const MAX_DURATION: Millis = 36_525 * DAY;

/// Milliseconds, from `2h`, `1h30m`, `1.5d`, `01:30:00`, `2-12:00:00` or a number of seconds.
pub fn parse_duration(text: &str) -> Result<Millis, BadValue> {
    let lower = text.trim().to_lowercase();
    // jiff reads neither a bare number nor a fraction of a day.
    let millis = match number::split(&lower) {
        Some((count, "" | "s")) => Some(number::scale(count, SECOND)),
        Some((count, "d" | "day" | "days")) => Some(number::scale(count, DAY)),
        _ => parse_span(&lower),
    };
    match millis {
        Some(millis @ ..=MAX_DURATION) => Ok(millis),
        Some(_) => Err(BadValue::new(text, "is longer than 100 years")),
        None => Err(BadValue::new(text, "is not a duration such as 90s, 1h30m, 2d or 01:30:00")),
    }
}

fn parse_span(text: &str) -> Option<Millis> {
    // jiff would take the comma of `1,500s` for a decimal point.
    if text.as_bytes().windows(2).any(|pair| pair[0].is_ascii_digit() && pair[1] == b',') {
        return None;
    }
    let span: Span = match text.split_once('-') {
        Some((days, clock)) if clock.contains(':') => format!("{days}d {clock}").parse(),
        _ => text.parse(),
    }
    .ok()?;
    span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_millis().try_into().ok()
}

/// `3m 20s`.
pub fn format_duration(millis: Millis) -> String {
    Elapsed(millis).to_string()
}

/// Prints a length of time in its two largest units, rounded down: `250ms`, `1.5s`, `3m 20s`.
#[derive(Clone, Copy, Debug)]
pub struct Elapsed(pub Millis);

impl fmt::Display for Elapsed {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let millis = self.0;
        let [(name, unit), (next_name, next_unit)] = match millis {
            1..SECOND => return write!(out, "{millis}ms"),
            0 | SECOND..MINUTE => {
                number::write_fixed(out, millis / 100, 1)?;
                return out.write_str("s");
            }
            MINUTE..HOUR => [UNITS[2], UNITS[3]],
            HOUR..DAY => [UNITS[1], UNITS[2]],
            DAY.. => [UNITS[0], UNITS[1]],
        };
        write!(out, "{}{name}", millis / unit)?;
        match millis % unit / next_unit {
            0 => Ok(()),
            rest => write!(out, " {rest}{next_name}"),
        }
    }
}

/// Text that [`parse_duration`] reads back as exactly `millis`.
pub fn exact_duration(mut millis: Millis) -> String {
    let mut text = String::new();
    for (name, unit) in UNITS {
        if millis >= unit {
            text += &format!("{}{name}", millis / unit);
            millis %= unit;
        }
    }
    if text.is_empty() { "0s".into() } else { text }
}
