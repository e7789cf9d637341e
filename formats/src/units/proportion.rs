use super::{BadValue, number};
use allot_scheduler::Ppm;
use std::fmt;

const ONE_PERCENT: u64 = Ppm::ONE.0 / 100;
const MAX_FACTOR: u64 = 1_000_000 * Ppm::ONE.0;

/// `0%` to `100%`. The sign is required, since `1` could mean a hundredth or the whole.
pub fn parse_percent(text: &str) -> Result<Ppm, BadValue> {
    let share = match number::split(text) {
        Some((count, "%")) => Ppm(number::scale(count, ONE_PERCENT)),
        Some((count, "")) if count.is_zero() => Ppm::ZERO,
        _ => return Err(BadValue::new(text, "is not a percentage such as 70% or 12.5%")),
    };
    if share > Ppm::ONE { Err(BadValue::new(text, "is more than 100%")) } else { Ok(share) }
}

/// A multiplier above zero: `2`, `0.5` or `50%`.
pub fn parse_factor(text: &str) -> Result<Ppm, BadValue> {
    let factor = match number::split(text) {
        Some((count, "")) => number::scale(count, Ppm::ONE.0),
        Some((count, "%")) => number::scale(count, ONE_PERCENT),
        _ => return Err(BadValue::new(text, "is not a number such as 2 or 0.5")),
    };
    match factor {
        1..=MAX_FACTOR => Ok(Ppm(factor)),
        _ => Err(BadValue::new(text, "must be above 0 and at most 1000000")),
    }
}

/// `3w`.
pub fn parse_weight(text: &str) -> Result<Ppm, BadValue> {
    match number::split(text).map(|(count, unit)| (number::scale(count, Ppm::ONE.0), unit)) {
        Some((weight @ ..=MAX_FACTOR, "w" | "W")) => Ok(Ppm(weight)),
        _ => Err(BadValue::new(text, "is not a weight from 0w to 1000000w")),
    }
}

/// Prints a proportion exactly: `12.5%`.
#[derive(Clone, Copy, Debug)]
pub struct Percent(pub Ppm);

impl fmt::Display for Percent {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        number::write_fixed(out, self.0.0, ONE_PERCENT.ilog10())?;
        out.write_str("%")
    }
}

/// Prints a proportion exactly: `0.125`.
#[derive(Clone, Copy, Debug)]
pub struct Factor(pub Ppm);

impl fmt::Display for Factor {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        number::write_fixed(out, self.0.0, Ppm::ONE.0.ilog10())
    }
}
