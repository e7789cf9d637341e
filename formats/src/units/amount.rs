use super::{BadValue, number};
use allot_scheduler::{Amounts, MAX_AMOUNT, Name, UNIT};
use std::fmt;

/// The resources that every machine is asked about.
pub const BUILT_IN_RESOURCES: [&str; 3] = ["cpu", "memory", "gpu"];

const SMALLEST_BARE_SIZE: u64 = bytesize::MIB;
const BINARY_UNITS: [(&str, u64); 5] = [
    ("Pi", bytesize::PIB),
    ("Ti", bytesize::TIB),
    ("Gi", bytesize::GIB),
    ("Mi", bytesize::MIB),
    ("Ki", bytesize::KIB),
];
const DECIMAL_UNITS: [(&str, u64); 4] =
    [("T", bytesize::TB), ("G", bytesize::GB), ("M", bytesize::MB), ("K", bytesize::KB)];

/// A resource's name in lower case. Other words for the built-in ones are refused, because they
/// would silently stand for a new resource.
pub fn parse_resource_name(text: &str) -> Result<Name, BadValue> {
    let name = Name::from(text.trim()).to_lowercase();
    let is_allowed = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    let meant = match name.as_str() {
        "cpus" | "cores" | "vcores" => "cpu",
        "mem" | "ram" => "memory",
        "gpus" => "gpu",
        _ if (1..=128).contains(&name.len()) && name.chars().all(is_allowed) => return Ok(name),
        _ => {
            return Err(BadValue::new(text, "is not a resource's name: use letters, digits, _-./"));
        }
    };
    Err(BadValue::new(text, format_args!("is not a resource; did you mean `{meant}`?")))
}

/// A size or a count, as [`is_size`] says.
pub fn parse_amount(resource: &str, text: &str) -> Result<u64, BadValue> {
    if is_size(resource) { parse_size(text) } else { parse_count(text) }
}

/// Thousandths of a CPU or another counted resource, from `2`, `0.5` or `500m`.
pub fn parse_count(text: &str) -> Result<u64, BadValue> {
    let (count, factor) = match number::split(text) {
        Some((count, "")) => (count, UNIT),
        Some((count, "m")) => (count, 1),
        _ => return Err(BadValue::new(text, "is not an amount such as 2, 0.5 or 500m")),
    };
    if 10u128.pow(count.normalize().scale()) > factor.into() {
        return Err(BadValue::new(text, "is finer than the smallest step, 0.001"));
    }
    bounded(text, number::scale(count, factor))
}

/// Bytes, from `4Gi`, `4GiB`, `4G` or `512 MB`.
pub fn parse_size(text: &str) -> Result<u64, BadValue> {
    let malformed = || BadValue::new(text, "is not a size such as 512Mi, 1.5Gi or 4GB");
    let (count, unit) = number::split(text).ok_or_else(malformed)?;
    if unit.is_empty() && !count.is_zero() && count < SMALLEST_BARE_SIZE.into() {
        let fix = format_args!("has no unit: write {count}Gi, {count}Mi, or {count}B for bytes");
        return Err(BadValue::new(text, fix));
    }
    let unit: bytesize::Unit =
        if unit.is_empty() { "B" } else { unit }.parse().map_err(|_| malformed())?;
    bounded(text, number::scale(count, 1 * unit))
}

fn bounded(text: &str, amount: u64) -> Result<u64, BadValue> {
    if amount > MAX_AMOUNT { Err(BadValue::new(text, "is too large")) } else { Ok(amount) }
}

pub(crate) fn amount_of(amounts: &Amounts, resource: &str) -> Option<u64> {
    amounts.iter().find(|(name, _)| name == resource).map(|&(_, amount)| amount)
}

/// Whether it is counted in bytes.
pub fn is_size(resource: &str) -> bool {
    resource.eq_ignore_ascii_case("memory")
        || resource == "ephemeral-storage"
        || resource.starts_with("hugepages-")
}

/// `2.5`, or `4 GiB` for memory.
pub fn format_amount(resource: &str, amount: u64) -> String {
    Amount(resource, amount).to_string()
}

/// Prints an amount of the named resource.
#[derive(Clone, Copy, Debug)]
pub struct Amount<'a>(pub &'a str, pub u64);

impl fmt::Display for Amount<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if is_size(self.0) { Size(self.1).fmt(out) } else { Count(self.1).fmt(out) }
    }
}

/// Prints thousandths: `2.5`.
#[derive(Clone, Copy, Debug)]
pub struct Count(pub u64);

impl fmt::Display for Count {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        number::write_fixed(out, self.0, UNIT.ilog10())
    }
}

/// Prints bytes, rounded to two decimals: `1.5 GiB`.
#[derive(Clone, Copy, Debug)]
pub struct Size(pub u64);

impl fmt::Display for Size {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (prefix, unit) =
            BINARY_UNITS.into_iter().find(|&(_, unit)| unit <= self.0).unwrap_or(("", 1));
        let hundredths = (u128::from(self.0) * 100 + u128::from(unit / 2)) / u128::from(unit);
        number::write_fixed(out, hundredths as u64, 2)?;
        write!(out, " {prefix}B")
    }
}

/// Text that [`parse_size`] reads back as exactly `bytes`.
pub fn exact_size(bytes: u64) -> String {
    let units = BINARY_UNITS.into_iter().chain(DECIMAL_UNITS);
    let fitting = units.filter(|&(_, unit)| unit <= bytes && bytes.is_multiple_of(unit));
    let (name, unit) = fitting.max_by_key(|&(_, unit)| unit).unwrap_or(("B", 1));
    format!("{}{name}", bytes / unit)
}

/// Text that [`parse_amount`] reads back as exactly `amount`.
pub fn exact_amount(resource: &str, amount: u64) -> String {
    if is_size(resource) { exact_size(amount) } else { Count(amount).to_string() }
}
