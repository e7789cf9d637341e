//! Exact decimal numbers.

use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use std::fmt;

/// Splits `1.5 GiB` into its number and its unit. Negative numbers are not read.
pub(super) fn split(text: &str) -> Option<(Decimal, &str)> {
    let text = text.trim();
    let number = text.trim_end_matches(|c: char| c.is_alphabetic() || c == '%');
    let value: Decimal = number.trim_end().parse().ok()?;
    (!value.is_sign_negative()).then_some((value, &text[number.len()..]))
}

/// `number` times `factor`, rounded down, or `u64::MAX` if that is less.
pub(super) fn scale(number: Decimal, factor: u64) -> u64 {
    number.checked_mul(factor.into()).and_then(|product| product.to_u64()).unwrap_or(u64::MAX)
}

/// Writes `value / 10^places` without trailing zeros.
pub(super) fn write_fixed(out: &mut fmt::Formatter, value: u64, mut places: u32) -> fmt::Result {
    let one = 10u64.pow(places);
    let (whole, mut fraction) = (value / one, value % one);
    if fraction == 0 {
        return write!(out, "{whole}");
    }
    while fraction.is_multiple_of(10) {
        fraction /= 10;
        places -= 1;
    }
    write!(out, "{whole}.{fraction:0width$}", width = places as usize)
}

/// A plain number times 1000, rounded down.
pub(crate) fn thousandths(text: &str) -> Option<u64> {
    // Traces have millions of these, nearly all whole.
    if let Ok(whole) = text.parse::<u64>() {
        return Some(whole.saturating_mul(1000));
    }
    split(text).filter(|(_, unit)| unit.is_empty()).map(|(number, _)| scale(number, 1000))
}
