use std::borrow::Cow;

/// How much of a user's text a message repeats or compares.
const LONGEST_QUOTE: usize = 80;

/// The candidate that `name` most likely misspells.
pub fn did_you_mean<S: AsRef<str>>(
    name: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    let name = clipped(name).to_lowercase();
    let tolerance = (name.chars().count() / 3).max(1);
    let close = candidates.into_iter().filter_map(|candidate| {
        let known = clipped(candidate.as_ref()).to_lowercase();
        let distance = strsim::osa_distance(&name, &known);
        let shares_start = name.len().min(known.len()) >= 3
            && (known.starts_with(&name) || name.starts_with(&known));
        (distance <= tolerance || shares_start).then_some((distance, candidate))
    });
    close.min_by_key(|&(distance, _)| distance).map(|(_, candidate)| candidate)
}

/// The end of a message about an unknown name: the likeliest one, else all of a short list.
pub fn suggestion(name: &str, candidates: &[impl AsRef<str>]) -> String {
    const MOST_LISTED: usize = 48;
    if let Some(meant) = did_you_mean(name, candidates) {
        return format!("; did you mean `{}`?", meant.as_ref());
    }
    if !(1..=MOST_LISTED).contains(&candidates.len()) {
        return String::new();
    }
    let names: Vec<&str> = candidates.iter().map(AsRef::as_ref).collect();
    format!("; expected one of: {}", names.join(", "))
}

/// Whether it could move a terminal's cursor, break a line or reorder the text around it.
pub fn is_unsafe(c: char) -> bool {
    let is_bidi_mark = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}');
    c.is_control() || is_bidi_mark || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes what [`is_unsafe`].
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unsafe(c) { escaped.extend(c.escape_default()) } else { escaped.push(c) }
    }
    escaped.into()
}

/// A user's text as a message repeats it.
pub fn quoted(text: &str) -> String {
    let start = clipped(text);
    format!("`{}{}`", printable(start), if start.len() < text.len() { "…" } else { "" })
}

fn clipped(text: &str) -> &str {
    &text[..text.floor_char_boundary(LONGEST_QUOTE)]
}
