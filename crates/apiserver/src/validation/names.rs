//! The formats of names and keys.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/util/validation`: `IsDNS1123Label`, `IsDNS1035Label`, `IsDNS1123Subdomain`,
//!   `IsQualifiedName`, `IsValidLabelValue`, `IsValidPortName`, `IsConfigMapKey`, `IsValidIPForLegacyField`
//! - `k8s.io/apimachinery/pkg/api/validation/path`: `IsValidPathSegmentName`

/// Accepts a string, or says what it must be.
pub(super) type Format = fn(&str) -> Result<(), &'static str>;

pub(super) fn ensure(holds: bool, rule: &'static str) -> Result<(), &'static str> {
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

pub(super) fn port_name(text: &str) -> Result<(), &'static str> {
    let is_short_word = text.len() <= 15 && is_word(text, u8::is_ascii_lowercase, b"-") && !text.contains("--");
    let rule = "must be at most 15 lower-case letters, digits and single inner dashes, with at least one letter";
    ensure(is_short_word && text.bytes().any(|byte| byte.is_ascii_lowercase()), rule)
}

/// A key of a ConfigMap or a Secret.
pub(super) fn data_key(text: &str) -> Result<(), &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    ensure(is_plain && (1..=253).contains(&text.len()), "must be 1 to 253 letters, digits, '-', '_' and '.'")?;
    ensure(text != "." && !text.starts_with(".."), "must not be '.' or start with '..'")
}

/// Older fields let a number have leading zeros.
pub(super) fn ip_address(text: &str) -> Result<(), &'static str> {
    let is_octet = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    let is_v4 = text.split('.').count() == 4 && text.split('.').all(is_octet);
    ensure(is_v4 || text.parse::<std::net::Ipv6Addr>().is_ok(), "must be an IP address")
}
