//! Files of lines that roll by size and by day, within a bounded total.

mod events;
mod rolled;
mod rolling;
mod settings;
mod tail;

pub use bytesize::ByteSize;
pub use events::{EventFile, Position};
pub use rolling::RollingFile;
pub use settings::{FileSettings, Limits, positive_size};

/// Whether a character of a user's text could move a terminal's cursor, break a line or reorder it.
pub fn is_unsafe(c: char) -> bool {
    let is_bidi_mark = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
    c.is_control() || is_bidi_mark || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
