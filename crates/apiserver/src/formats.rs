//! The string formats that a CRD's schema can name. In doubt, these accept.
//!
//! Upstream:
//! - `k8s.io/kube-openapi/pkg/validation/strfmt`: `defaultFormats.Validates`, `IsHostname`, `IsUUID`, `IsDate`,
//!   `IsDateTime`
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/validation`: `StripUnsupportedFormatsPostProcessorForVersion`

use std::net::{Ipv4Addr, Ipv6Addr};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::pattern;

const BASE64: GeneralPurpose =
    GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));

/// None for a format that the real server checks and we do not. It ignores one that it does not know.
pub(crate) fn allows(format: &str, text: &str) -> Option<bool> {
    let matches = |pattern| (*pattern::compiled(pattern)).as_ref().is_none_or(|regex| regex.is_match(text));
    Some(match format {
        "bsonobjectid" => is_hex(text, 24),
        "byte" => !text.is_empty() && BASE64.decode(text).is_ok(),
        "cidr" => text.split_once('/').is_some_and(|(address, bits)| {
            is_at_most(bits, if address.contains(':') { 128 } else { 32 }) && (is_ipv4(address) || is_ipv6(address))
        }),
        "date" => is_date(text),
        "date-time" | "datetime" => {
            text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
        }
        "duration" => matches(r"^[+-]?0$|\d\.?\s*(?i:ns|us|µs|μs|ms|s|m|h|d|w|nano|micro|milli)"),
        "email" => matches(r"[^@\s]@\s*[^@\s]"),
        "hexcolor" => [3, 6].into_iter().any(|digits| is_hex(text.strip_prefix('#').unwrap_or(text), digits)),
        "hostname" => text.len() <= 255 && text.split('.').all(is_host_label),
        "ipv4" => is_ipv4(text) || (text.contains('.') && is_ipv6(text)),
        "ipv6" => is_ipv6(text),
        "mac" => is_mac(text),
        "ssn" => matches(r"^\d{3}[- ]?\d{2}[- ]?\d{4}$"),
        "uri" => !text.contains(|next: char| next.is_ascii_control()) && matches(r"^(/|\*$|[A-Za-z][A-Za-z0-9+.-]*:)"),
        "uuid" => is_uuid(text, None),
        "uuid3" | "uuid4" | "uuid5" => is_uuid(text, format.bytes().last()),
        "creditcard" | "isbn" | "isbn10" | "isbn13" | "rgbcolor" => return None,
        _ => true,
    })
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn is_at_most(digits: &str, most: u32) -> bool {
    !digits.starts_with('+') && digits.parse().is_ok_and(|number: u32| number <= most)
}

/// Leading zeros are allowed.
fn is_ipv4(text: &str) -> bool {
    text.parse::<Ipv4Addr>().is_ok()
        || (text.split('.').count() == 4 && text.split('.').all(|part| is_at_most(part, 255)))
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, digits)| {
        let mut groups = text.split(separator);
        matches!(groups.clone().count() * digits, 12 | 16 | 40) && groups.all(|group| is_hex(group, digits))
    })
}

fn is_host_label(label: &str) -> bool {
    let is_allowed = |next: char| !next.is_ascii() || next.is_ascii_alphanumeric() || "-$+<=>^`|~".contains(next);
    (1..=63).contains(&label.len()) && !label.starts_with('-') && label.chars().all(is_allowed)
}

/// The dashes are optional.
fn is_uuid(text: &str, version: Option<u8>) -> bool {
    let digits = text.replace('-', "");
    is_hex(&digits, 32)
        && version.is_none_or(|version| {
            digits.as_bytes()[12] == version && (version == b'3' || b"89abAB".contains(&digits.as_bytes()[16]))
        })
}

fn is_date(text: &str) -> bool {
    text.len() == 10 && text.as_bytes()[4] == b'-' && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_time(text: &str) -> bool {
    let time = pattern::compiled(r"^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?([zZ]|[+-]\d\d:\d\d)$");
    (*time).as_ref().is_none_or(|time| time.is_match(text))
}
