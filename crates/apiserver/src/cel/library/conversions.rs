//! From one type to another, and the size and the type of a value.

use jiff::Timestamp;

use super::time;
use crate::cel::{Outcome, Val, failed, no_overload};

/// 2^63 and 2^64.
const INT_END: f64 = 9_223_372_036_854_775_808.0;
const UINT_END: f64 = 2.0 * INT_END;

pub(super) fn call(name: &str, operands: &[Val]) -> Option<Outcome> {
    let [value] = operands else { return None };
    let converted = match (name, value) {
        ("size", Val::String(_) | Val::Bytes(_) | Val::List(_) | Val::Map(_)) => {
            Some(Val::Int(value.size().cast_signed()))
        }
        ("type", _) => Some(Val::Type(value.type_name().into())),
        ("string", _) => return Some(to_text(value).map(Val::from)),
        ("dyn", _) | ("duration", Val::Duration(_)) | ("timestamp", Val::Timestamp(_)) => Some(value.clone()),
        _ if name == value.type_name() => Some(value.clone()),
        ("bool", Val::String(text)) => match text.as_str() {
            "1" | "t" | "T" | "true" | "TRUE" | "True" => Some(true.into()),
            "0" | "f" | "F" | "false" | "FALSE" | "False" => Some(false.into()),
            _ => None,
        },
        ("bytes", Val::String(text)) => Some(Val::Bytes(text.as_bytes().into())),
        ("double", Val::Int(number)) => Some(Val::Double(*number as f64)),
        ("double", Val::Uint(number)) => Some(Val::Double(*number as f64)),
        ("double", Val::String(text)) => {
            let is_in_range =
                |number: &f64| number.is_finite() || !text.contains(|symbol: char| symbol.is_ascii_digit());
            text.parse().ok().filter(is_in_range).map(Val::Double)
        }
        ("int", Val::Uint(number)) => (*number).try_into().ok().map(Val::Int),
        ("int", Val::Double(number)) => (number.abs() < INT_END).then_some(Val::Int(*number as i64)),
        ("int", Val::String(text)) => text.parse().ok().map(Val::Int),
        ("int", Val::Duration(nanos)) => Some(Val::Int(*nanos)),
        ("int", Val::Timestamp(time)) => Some(Val::Int(time.as_nanosecond().div_euclid(1_000_000_000) as i64)),
        ("uint", Val::Int(number)) => (*number).try_into().ok().map(Val::Uint),
        ("uint", Val::Double(number)) => (0.0..UINT_END).contains(number).then_some(Val::Uint(*number as u64)),
        ("uint", Val::String(text)) => text.parse().ok().filter(|_| !text.starts_with('+')).map(Val::Uint),
        ("duration", Val::String(text)) => time::duration(text),
        ("timestamp", Val::String(text)) => time::timestamp(text),
        ("timestamp", Val::Int(seconds)) => time::in_range(Timestamp::from_second(*seconds).ok()).ok(),
        _ => return None,
    };
    Some(
        converted.map_or_else(|| failed(format!("type conversion error from '{}' to '{name}'", value.type_name())), Ok),
    )
}

pub(in crate::cel) fn to_text(value: &Val) -> Outcome<String> {
    Ok(match value {
        Val::String(text) => text.to_string(),
        Val::Bool(truth) => truth.to_string(),
        Val::Int(number) => number.to_string(),
        Val::Uint(number) => number.to_string(),
        Val::Double(number) => shortest(*number),
        Val::Bytes(bytes) => String::from_utf8(bytes.to_vec()).or_else(|_| failed("invalid UTF-8 in bytes"))?,
        Val::Duration(nanos) => format!("{}s", *nanos as f64 / 1e9),
        Val::Timestamp(time) => time.to_string(),
        Val::Ip(address) => address.to_string(),
        Val::Cidr(range) => range.to_string(),
        _ => return no_overload(),
    })
}

/// Go's `%g`.
fn shortest(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, power)) => format!("{digits}e{power:+03}"),
        None if number.is_nan() => "NaN".into(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
    }
}
