//! The formats of names and keys.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/util/validation`: `IsDNS1123Label`, `IsDNS1035Label`, `IsDNS1123Subdomain`,
//!   `IsQualifiedName`, `IsValidLabelValue`, `IsValidPortName`, `IsConfigMapKey`, `IsValidIPForLegacyField`
//! - `k8s.io/apimachinery/pkg/api/validation/path`: `IsValidPathSegmentName`

const TOO_LONG: &str = "must be no more than 63 characters";

/// Accepts a string, or says what it must be.
pub(crate) type Format = fn(&str) -> Result<(), &'static str>;

pub(crate) fn ensure(holds: bool, rule: &'static str) -> Result<(), &'static str> {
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

pub(crate) fn dns_label(text: &str) -> Result<(), &'static str> {
    let rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must start \
                and end with an alphanumeric character";
    ensure(text.len() <= 63, TOO_LONG)?;
    ensure(!text.contains('.') || dns_subdomain(text).is_err(), "must not contain dots")?;
    ensure(is_word(text, u8::is_ascii_lowercase, b"-"), rule)
}

pub(crate) fn dns_1035_label(text: &str) -> Result<(), &'static str> {
    let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic \
                character, and end with an alphanumeric character";
    ensure(text.len() <= 63, TOO_LONG)?;
    ensure(dns_label(text).is_ok() && text.starts_with(|first: char| first.is_ascii_lowercase()), rule)
}

pub(crate) fn dns_subdomain(text: &str) -> Result<(), &'static str> {
    let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and must \
                start and end with an alphanumeric character";
    ensure(text.len() <= 253, "must be no more than 253 characters")?;
    ensure(text.split('.').all(|part| is_word(part, u8::is_ascii_lowercase, b"-")), rule)
}

pub(crate) fn path_segment(text: &str) -> Result<(), &'static str> {
    ensure(text != ".", "may not be '.'")?;
    ensure(text != "..", "may not be '..'")?;
    ensure(!text.contains('/'), "may not contain '/'")?;
    ensure(!text.contains('%'), "may not contain '%'")
}

/// A label's key: a name, after an optional DNS prefix and a slash.
pub(crate) fn qualified_name(text: &str) -> Result<(), &'static str> {
    let name = text.split_once('/').map_or(Ok(text), |(prefix, name)| dns_subdomain(prefix).map(|()| name))?;
    let rule = "name part must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
                alphanumeric character";
    ensure(!name.is_empty(), "name part must be non-empty")?;
    ensure(name.len() <= 63, "name part must be no more than 63 characters")?;
    ensure(label_value(name).is_ok(), rule)
}

pub(crate) fn label_value(text: &str) -> Result<(), &'static str> {
    let rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and must \
                start and end with an alphanumeric character";
    ensure(text.len() <= 63, TOO_LONG)?;
    ensure(text.is_empty() || is_word(text, u8::is_ascii_alphabetic, b"-_."), rule)
}

pub(crate) fn port_name(text: &str) -> Result<(), &'static str> {
    ensure(text.len() <= 15, "must be no more than 15 characters")?;
    let is_plain = is_word(text, u8::is_ascii_lowercase, b"-") && !text.contains("--");
    let rule = "must contain only lower-case letters, digits and single inner dashes, with at least one letter";
    ensure(is_plain && text.bytes().any(|byte| byte.is_ascii_lowercase()), rule)
}

/// A key of a ConfigMap or a Secret.
pub(crate) fn data_key(text: &str) -> Result<(), &'static str> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    ensure(text.len() <= 253, "must be no more than 253 characters")?;
    ensure(
        is_plain && !text.is_empty(),
        "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    )?;
    ensure(text != "." && !text.starts_with(".."), "must not be '.' or start with '..'")
}

pub(crate) fn strict_ip_address(text: &str) -> Result<(), &'static str> {
    ip_address(text)?;
    let is_plain = text.parse().is_ok_and(|address: std::net::IpAddr| address.to_canonical() == address);
    ensure(is_plain, "must not have leading 0s, or be an IPv4-mapped IPv6 address")
}

/// Older fields let a number have leading zeros.
pub(crate) fn ip_address(text: &str) -> Result<(), &'static str> {
    let is_octet = |part: &str| !part.starts_with('+') && part.parse::<u8>().is_ok();
    let is_v4 = text.split('.').count() == 4 && text.split('.').all(is_octet);
    ensure(is_v4 || text.parse::<std::net::Ipv6Addr>().is_ok(), "must be a valid IP address")
}

/// Whether a word cannot name a variable in CEL.
pub(crate) fn is_reserved_in_cel(word: &str) -> bool {
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var void while";
    RESERVED.split(' ').any(|reserved| reserved == word)
}

/// A suffix will follow a prefix's last dash, so the real server reads it and the byte before it as one letter.
pub(crate) fn completed(prefix: &str) -> String {
    match prefix.as_bytes() {
        [start @ .., _, b'-'] => format!("{}a", String::from_utf8_lossy(start)),
        _ => prefix.into(),
    }
}
