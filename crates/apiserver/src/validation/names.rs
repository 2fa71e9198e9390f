//! The formats of names and keys.

/// Accepts a string, or says what it must be.
pub(super) type Format = fn(&str) -> Result<(), &'static str>;

fn ensure(holds: bool, rule: &'static str) -> Result<(), &'static str> {
    if holds { Ok(()) } else { Err(rule) }
}

/// Letters or digits at both ends, and those or `inner` symbols between them.
fn is_word(text: &str, is_letter: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let is_end = |byte: &u8| is_letter(byte) || byte.is_ascii_digit();
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_end)
        && bytes.last().is_some_and(is_end)
        && bytes.iter().all(|byte| is_end(byte) || inner.contains(byte))
}

pub(super) fn dns_label(text: &str) -> Result<(), &'static str> {
    let rule = "must be at most 63 lower-case letters, digits and '-', with a letter or digit at each end";
    ensure(text.len() <= 63 && is_word(text, u8::is_ascii_lowercase, b"-"), rule)
}

pub(super) fn dns_1035_label(text: &str) -> Result<(), &'static str> {
    dns_label(text)?;
    ensure(text.starts_with(|first: char| first.is_ascii_lowercase()), "must start with a letter")
}

pub(super) fn dns_subdomain(text: &str) -> Result<(), &'static str> {
    let rule =
        "must be at most 253 lower-case letters, digits, '-' and '.', with a letter or digit at each end of each part";
    ensure(text.len() <= 253 && text.split('.').all(|part| is_word(part, u8::is_ascii_lowercase, b"-")), rule)
}

pub(super) fn path_segment(text: &str) -> Result<(), &'static str> {
    ensure(!matches!(text, "." | "..") && !text.contains(['/', '%']), "may not be '.' or '..', or contain '/' or '%'")
}

/// A label's key: a name, after an optional DNS prefix and a slash.
pub(super) fn qualified_name(text: &str) -> Result<(), &'static str> {
    let name = text.split_once('/').map_or(Ok(text), |(prefix, name)| dns_subdomain(prefix).map(|()| name))?;
    ensure(!name.is_empty(), "the name part must not be empty")?;
    label_value(name)
}

pub(super) fn label_value(text: &str) -> Result<(), &'static str> {
    let rule = "must be at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end";
    ensure(text.is_empty() || (text.len() <= 63 && is_word(text, u8::is_ascii_alphabetic, b"-_.")), rule)
}
