use super::{BadValue, parse_duration};
use allot_scheduler::{Millis, Warning};

/// Those that a program can catch and that mean nothing else to it, by their numbers on Linux.
const SIGNALS: [(&str, i32); 10] = [
    ("HUP", 1),
    ("INT", 2),
    ("QUIT", 3),
    ("USR1", 10),
    ("USR2", 12),
    ("ALRM", 14),
    ("TERM", 15),
    ("CONT", 18),
    ("URG", 23),
    ("XCPU", 24),
];
const USUAL_LEAD: Millis = 60_000;

/// A signal and how long before the time limit it comes: `USR1@5m`, `SIGTERM@30s` or `10`.
pub fn parse_warning(text: &str) -> Result<Warning, BadValue> {
    let (name, lead) = text.split_once('@').map_or((text, None), |(name, lead)| (name, Some(lead)));
    let upper = name.trim().to_ascii_uppercase();
    let bare = upper.strip_prefix("SIG").unwrap_or(&upper);
    let known = SIGNALS.iter().find(|&&(name, number)| name == bare || bare.parse() == Ok(number));
    let &(_, signal) = known.ok_or_else(|| {
        let names = SIGNALS.map(|(name, _)| name).join(", ");
        BadValue::new(name, format_args!("is not one of the signals {names}; write USR1@5m"))
    })?;
    match lead.map_or(Ok(USUAL_LEAD), parse_duration)? {
        0 => Err(BadValue::new(text, "must come some time before the limit, as in USR1@5m")),
        before => Ok(Warning { signal, before }),
    }
}

/// Text that [`parse_warning`] reads back.
pub fn exact_warning(warning: Warning) -> String {
    let name = SIGNALS.iter().find(|(_, number)| *number == warning.signal);
    format!("{}@{}", name.map_or("?", |(name, _)| name), super::exact_duration(warning.before))
}
