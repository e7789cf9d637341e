//! JSON that is safe at a terminal. The usual form leaves C1 controls and bidi marks as they are.

use allot_formats::units::is_unsafe;
use serde_json::Serializer;
use serde_json::ser::Formatter;
use std::io::{self, Write};

pub struct Escaping;

pub fn serializer<W: Write>(out: W) -> Serializer<W, Escaping> {
    Serializer::with_formatter(out, Escaping)
}

impl Formatter for Escaping {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        out: &mut W,
        text: &str,
    ) -> io::Result<()> {
        if text.is_ascii() && !text.contains('\x7f') {
            return out.write_all(text.as_bytes());
        }
        text.chars().try_for_each(|c| match is_unsafe(c) {
            true => write!(out, "\\u{:04x}", u32::from(c)),
            false => write!(out, "{c}"),
        })
    }

    fn write_raw_fragment<W: ?Sized + Write>(&mut self, out: &mut W, json: &str) -> io::Result<()> {
        self.write_string_fragment(out, json)
    }
}
