//! JSON text in and out, and the bridge to serde.

use std::{fmt, io};

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{List, MAX_DEPTH, Map, SyntaxError, Text, Value};

/// What a key that appears twice in one map means.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// The last value wins, whole.
    Replace,
    /// Two maps merge, as when Go decodes into a struct.
    Merge,
}

/// A document, and what was odd about its text.
#[derive(Debug, Clone, Default)]
pub struct Parsed {
    /// The document.
    pub value: Value,
    /// The keys that appeared more than once in a map.
    pub repeated_keys: Vec<Text>,
    /// Where the first hundred of them are, such as `spec.ports[0].name`.
    pub repeated_paths: Vec<String>,
}

/// Reads text that holds exactly one JSON value.
pub fn parse(text: &str, repeats: Repeats) -> Result<Parsed, SyntaxError> {
    parse_within(MAX_DEPTH, text, repeats)
}

/// Reads text that we printed, in which a patch, an event or managedFields may add a few levels around a document.
pub fn parse_stored(text: &str) -> Result<Value, SyntaxError> {
    parse_within(MAX_DEPTH + 20, text, Repeats::Replace).map(|parsed| parsed.value)
}

fn parse_within(room: usize, text: &str, repeats: Repeats) -> Result<Parsed, SyntaxError> {
    let mut scratch = Scratch::default();
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Seed { room, repeats, scratch: &mut scratch }.deserialize(&mut reader)?;
    reader.end()?;
    Ok(scratch.finish(value))
}

/// Prints a value byte for byte as Go's `encoding/json` does, for text that is hashed or stored.
pub fn to_go_string(value: &Value) -> String {
    let mut bytes = Vec::new();
    value
        .serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, GoFormatter))
        .expect("memory takes any JSON");
    String::from_utf8(bytes).expect("serde_json writes UTF-8")
}

impl From<serde_json::Error> for SyntaxError {
    fn from(error: serde_json::Error) -> Self {
        let text = error.to_string();
        let message = text.rsplit_once(" at line ").map_or(text.as_str(), |(message, _)| message);
        Self { line: error.line(), message: format!("{message} (column {})", error.column()) }
    }
}

struct GoFormatter;

impl serde_json::ser::Formatter for GoFormatter {
    fn write_string_fragment<W: io::Write + ?Sized>(&mut self, out: &mut W, mut text: &str) -> io::Result<()> {
        while let Some((at, symbol)) =
            text.char_indices().find(|(_, c)| matches!(c, '<' | '>' | '&' | '\u{2028}' | '\u{2029}'))
        {
            write!(out, "{}\\u{:04x}", &text[..at], u32::from(symbol))?;
            text = &text[at + symbol.len_utf8()..];
        }
        out.write_all(text.as_bytes())
    }

    fn write_f64<W: io::Write + ?Sized>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        match value.abs() {
            1e21.. => write!(out, "{}", format!("{value:e}").replace('e', "e+")),
            size if size != 0.0 && size < 1e-6 => write!(out, "{value:e}"),
            _ => write!(out, "{value}"),
        }
    }
}

const MOST_REPEATED_PATHS: usize = 100;

struct Seed<'a> {
    /// How many more levels may open.
    room: usize,
    repeats: Repeats,
    scratch: &'a mut Scratch,
}

#[derive(Default)]
struct Scratch {
    /// Those of every map that is open, so that each map is allocated once, at its size.
    entries: Vec<(Text, Value)>,
    repeated_keys: Vec<Text>,
    /// Each grows towards the root as its parents close.
    repeated_paths: Vec<String>,
}

impl Scratch {
    fn prefix_paths(&mut self, since: usize, step: fmt::Arguments) {
        self.repeated_paths[since..].iter_mut().for_each(|path| path.insert_str(0, &step.to_string()));
    }

    fn finish(self, value: Value) -> Parsed {
        let from_root = |path: &String| path.strip_prefix('.').unwrap_or(path).to_owned();
        Parsed {
            value,
            repeated_keys: self.repeated_keys,
            repeated_paths: self.repeated_paths.iter().map(from_root).collect(),
        }
    }
}

impl Seed<'_> {
    fn inner<E: de::Error>(&mut self) -> Result<Seed<'_>, E> {
        if self.room == 0 {
            return Err(E::custom(format!("nested deeper than the limit of {MAX_DEPTH} levels")));
        }
        Ok(Seed { room: self.room - 1, repeats: self.repeats, scratch: self.scratch })
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(i64::try_from(value).map_or(Value::Float(value as f64), Value::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(Value::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let mut items = List::new();
        let mut known = self.scratch.repeated_paths.len();
        while let Some(mut item) = access.next_element_seed(self.inner()?)? {
            self.scratch.prefix_paths(known, format_args!("[{}]", items.len()));
            known = self.scratch.repeated_paths.len();
            // A list this near the top may be a long history, in which each item repeats most of the one before it.
            if let Some(previous) = items.last().filter(|_| self.room + 1 == MAX_DEPTH) {
                item.share_with(previous);
            }
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Value, A::Error> {
        let first = self.scratch.entries.len();
        while let Some(key) = access.next_key::<Text>()? {
            let known = self.scratch.repeated_paths.len();
            let value = access.next_value_seed(self.inner()?)?;
            self.scratch.prefix_paths(known, format_args!(".{key}"));
            self.scratch.entries.push((key, value));
        }
        let Scratch { entries, repeated_keys, repeated_paths } = self.scratch;
        // The sort is stable, so a repeated key's values stay in their order.
        entries[first..].sort_by(|a, b| a.0.cmp(&b.0));
        let mut map = Map::with_capacity(entries.len() - first);
        for (key, value) in entries.drain(first..) {
            if map.entries().last().is_some_and(|(last, _)| *last == key) {
                overlay(map.entry(&key), value, self.repeats);
                repeated_paths.extend((repeated_paths.len() < MOST_REPEATED_PATHS).then(|| format!(".{key}")));
                repeated_keys.push(key);
            } else {
                map.push_last(key, value);
            }
        }
        Ok(map.into())
    }
}

fn overlay(earlier: &mut Value, later: Value, repeats: Repeats) {
    if repeats == Repeats::Merge && earlier.is_map() && later.is_map() {
        for (key, value) in later.entries() {
            overlay(earlier.make_map().entry(key), value.clone(), repeats);
        }
    } else {
        *earlier = later;
    }
}

impl<'de> Deserialize<'de> for Parsed {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut scratch = Scratch::default();
        let seed = Seed { room: MAX_DEPTH, repeats: Repeats::Replace, scratch: &mut scratch };
        let value = seed.deserialize(deserializer)?;
        Ok(scratch.finish(value))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Parsed::deserialize(deserializer).map(|parsed| parsed.value)
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Text(text) => serializer.serialize_str(text),
            Self::List(items) => serializer.collect_seq(items),
            Self::Map(map) => serializer.collect_map(map.entries().iter().map(|(key, value)| (key.as_str(), value))),
        }
    }
}

impl From<&serde_json::Value> for Value {
    fn from(value: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match value {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => number.as_i64().map(Self::Int).or(number.as_f64().map(Self::Float)).into(),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items),
            Json::Object(map) => Self::map(map.iter().map(|(key, value)| (key, value.into()))),
        }
    }
}

impl From<&Value> for serde_json::Value {
    fn from(value: &Value) -> Self {
        serde_json::to_value(value).expect("every key is a string")
    }
}

/// Compact JSON, or indented with `{:#}`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let text = if f.alternate() { serde_json::to_string_pretty(self) } else { serde_json::to_string(self) };
        f.write_str(&text.map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree;

    #[test]
    fn prints_as_go_does() {
        let value = tree!({"b": "<a&b>\u{2028}é", "a": [0.5, 1e21, 1e-7, 100000000000000000000.0]});
        assert_eq!(
            to_go_string(&value),
            r#"{"a":[0.5,1e+21,1e-7,100000000000000000000],"b":"\u003ca\u0026b\u003e\u2028é"}"#
        );
    }

    #[test]
    fn repeated_keys_replace_or_merge() {
        let text = r#"{"m": {"a": 1}, "m": {"b": 2}}"#;
        assert_eq!(parse(text, Repeats::Replace).unwrap().value, tree!({"m": {"b": 2}}));
        let merged = parse(text, Repeats::Merge).unwrap();
        assert_eq!((merged.value, merged.repeated_keys), (tree!({"m": {"a": 1, "b": 2}}), vec!["m".into()]));
    }

    #[test]
    fn nesting_is_limited() {
        let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(parse(&nested(MAX_DEPTH), Repeats::Replace).unwrap().value.depth(), MAX_DEPTH);
        assert!(parse(&nested(100_000), Repeats::Replace).unwrap_err().message.contains("limit of 100"));
    }
}
