use allot_formats::units::is_size;
use allot_scheduler::{Amounts, MAX_AMOUNT, Name, UNIT};
use serde::Deserialize;
use std::collections::BTreeMap;

/// Queues and users know this resource as `gpu`.
const GPU: &str = "nvidia.com/gpu";

/// In thousandths, rounded up as Kubernetes does.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Name")]
pub struct Quantity(pub u128);

pub type Quantities = BTreeMap<Name, Quantity>;

impl TryFrom<Name> for Quantity {
    type Error = String;

    fn try_from(text: Name) -> Result<Self, String> {
        thousandths(&text).map(Self).ok_or_else(|| format!("{text:?} is not a quantity"))
    }
}

fn thousandths(text: &str) -> Option<u128> {
    let unsigned = text.trim_start_matches(['+', '-']);
    let digits = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
    let (number, suffix) = unsigned.split_at(digits.unwrap_or(unsigned.len()));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let add_digit = |sum: u128, digit: char| {
        Some(sum.saturating_mul(10).saturating_add(digit.to_digit(10)?.into()))
    };
    let mantissa = whole.chars().chain(fraction.chars()).try_fold(0, add_digit)?;
    let position = |names: &[&str]| names.iter().position(|name| *name == suffix);
    let (twos, tens) = if let Some(at) = position(&["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]) {
        (10 * (at + 1), 0)
    } else if let Some(at) = position(&["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]) {
        (0, 3 * at as i64 - 9)
    } else {
        (0, suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?.into())
    };
    let (scaled, tens) = (mantissa.saturating_mul(1 << twos), tens + 3 - fraction.len() as i64);
    let power = 10u128.saturating_pow(tens.unsigned_abs().min(64) as u32);
    let amount = if tens < 0 { scaled.div_ceil(power) } else { scaled.saturating_mul(power) };
    (!number.is_empty()).then_some(if text.starts_with('-') { 0 } else { amount })
}

impl Quantity {
    pub fn whole(self) -> u64 {
        self.0.div_ceil(1000).try_into().unwrap_or(u64::MAX)
    }
}

/// In the scheduler's names and units. What is too large stays so, and can still be added up.
pub fn amounts(quantities: Quantities) -> Amounts {
    let convert = |(name, quantity): (Name, Quantity)| match name.as_str() {
        "cpu" => (name, quantity.0.try_into().unwrap_or(u64::MAX)),
        GPU => ("gpu".into(), quantity.whole().saturating_mul(UNIT)),
        // The configuration has them in lower case.
        _ if is_size(&name) => (name.to_lowercase(), quantity.whole()),
        _ => (name.to_lowercase(), quantity.whole().saturating_mul(UNIT)),
    };
    let present = quantities.into_iter().map(convert).filter(|&(_, amount)| amount > 0);
    present.map(|(name, amount)| (name, amount.min(2 * MAX_AMOUNT))).collect()
}

#[test]
fn every_notation_is_read() {
    let cases = [
        ("1", 1000),
        ("250m", 250),
        ("0.5", 500),
        ("1k", 1_000_000),
        ("1.5Ki", 1_536_000),
        ("2Gi", 2000 << 30),
        ("12e3", 12_000_000),
        ("1E", 10u128.pow(21)),
        ("1E-2", 10),
        ("100u", 1),
        ("-1", 0),
        ("1e99999", u128::MAX),
    ];
    for (text, wanted) in cases {
        assert_eq!(thousandths(text), Some(wanted), "{text}");
    }
    for text in ["", "Gi", "1x", "1.2.3"] {
        assert_eq!(thousandths(text), None, "{text}");
    }
}

#[test]
fn disk_and_huge_pages_are_bytes_like_memory() {
    let names = ["ephemeral-storage", "example.com/FPGA", "hugepages-2Mi", "memory", GPU];
    let read = amounts(names.map(|name| (name.into(), Quantity(2000))).into());
    let wanted = [
        ("ephemeral-storage", 2),
        ("example.com/fpga", 2 * UNIT),
        ("hugepages-2mi", 2),
        ("memory", 2),
        ("gpu", 2 * UNIT),
    ];
    assert!(read.iter().map(|(name, amount)| (name.as_str(), *amount)).eq(wanted), "{read:?}");
}
