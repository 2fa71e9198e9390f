//! One YAML document, read as kubectl and the API server read it: YAML 1.1 scalars, printed keys and `<<`.

use std::collections::{BTreeMap, BTreeSet};

use granit_parser::{Event, Parser, ScalarStyle, StrInput};

use crate::{List, MAX_DEPTH, SyntaxError, Text, Value};

/// The most that aliases may add to one document, counting a node as one byte plus its text.
const MAX_ALIAS_BYTES: usize = 8 << 20;

/// A document with the lines that its parts stand on.
#[derive(Debug, Clone, Default)]
pub struct Document {
    /// The content, or null if there are only comments.
    pub value: Value,
    /// Where each part of it is.
    pub lines: Lines,
    /// Each key that a map holds twice, with the line of the repeat.
    pub repeated_keys: Vec<(Text, usize)>,
}

/// The line of a value, and of the values inside it.
#[derive(Debug, Clone, Default)]
pub struct Lines {
    /// Counted from 1. For a map's value, it is the line of the key.
    pub line: usize,
    keys: Vec<(Text, Lines)>,
    items: Vec<Lines>,
}

impl Lines {
    /// The lines of the value under `key`. Those that came through an alias have none of their own.
    pub fn key(&self, key: &str) -> Option<&Self> {
        self.keys.iter().rev().find(|(name, _)| name == key).map(|(_, lines)| lines)
    }

    /// The lines of a list's item.
    pub fn item(&self, index: usize) -> Option<&Self> {
        self.items.get(index)
    }
}

/// Reads the first document of `text`.
pub fn parse(text: &str) -> Result<Document, SyntaxError> {
    let mut reader = Reader {
        events: Parser::new_from_str(text),
        anchors: BTreeMap::new(),
        size: 0,
        alias_bytes: 0,
        repeated_keys: Vec::new(),
    };
    let (value, lines) = reader.node(0)?.unwrap_or_default();
    // The parser reports stray text after the content only when asked for the document's end.
    reader.events.next().transpose()?;
    Ok(Document { value, lines, repeated_keys: reader.repeated_keys })
}

impl From<granit_parser::ScanError> for SyntaxError {
    fn from(error: granit_parser::ScanError) -> Self {
        // The scanner looks ahead, so it can meet its own limit before the reader meets ours.
        let is_too_deep = matches!(error.kind(), granit_parser::ErrorKind::RecursionLimitExceeded);
        Self { line: error.marker().line(), message: if is_too_deep { too_deep() } else { error.info() } }
    }
}

fn too_deep() -> String {
    format!("nested deeper than the limit of {MAX_DEPTH} levels")
}

struct Reader<'a> {
    events: Parser<'a, StrInput<'a>>,
    /// Each anchor's value, and its size once expanded.
    anchors: BTreeMap<usize, (Value, usize)>,
    size: usize,
    alias_bytes: usize,
    repeated_keys: Vec<(Text, usize)>,
}

impl Reader<'_> {
    /// The next value, or none at the end of the enclosing map, list or document.
    fn node(&mut self, depth: usize) -> Result<Option<(Value, Lines)>, SyntaxError> {
        while let Some((event, span)) = self.events.next().transpose()? {
            let mut lines = Lines { line: span.start.line(), ..Lines::default() };
            let fail = |message: String| SyntaxError { line: span.start.line(), message };
            let size_before = self.size;
            self.size += 1;
            let (value, anchor) = match event {
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::DocumentEnd { .. } => break,
                Event::SequenceStart { .. } | Event::MappingStart { .. } if depth == MAX_DEPTH => {
                    return Err(fail(too_deep()));
                }
                Event::SequenceStart { anchor_id, .. } => (self.list(depth, &mut lines)?, anchor_id),
                Event::MappingStart { anchor_id, .. } => (self.map(depth, &mut lines)?, anchor_id),
                Event::Scalar { value, style, anchor_id, tag, .. } => {
                    self.size += value.len();
                    let resolved = match tag.as_ref().map(|tag| tag.core_suffix()) {
                        Some(Some("bool" | "int" | "float" | "null")) => true,
                        Some(_) => false,
                        None => matches!(style, ScalarStyle::Plain { .. }),
                    };
                    (if resolved { scalar(&value).map_err(fail)? } else { value.as_ref().into() }, anchor_id)
                }
                Event::Alias { anchor_id, .. } => {
                    let found = self.anchors.get(&anchor_id).cloned();
                    let (value, size) = found.ok_or_else(|| fail("an alias stands inside its own anchor".into()))?;
                    self.size += size;
                    self.alias_bytes += size;
                    if self.alias_bytes > MAX_ALIAS_BYTES {
                        return Err(fail(format!("aliases expand past the limit of {} MiB", MAX_ALIAS_BYTES >> 20)));
                    }
                    if depth + value.depth() > MAX_DEPTH {
                        return Err(fail(too_deep()));
                    }
                    (value, 0)
                }
                _ => continue,
            };
            if anchor != 0 {
                self.anchors.insert(anchor, (value.clone(), self.size - size_before));
            }
            return Ok(Some((value, lines)));
        }
        Ok(None)
    }

    fn list(&mut self, depth: usize, lines: &mut Lines) -> Result<Value, SyntaxError> {
        let mut items = List::new();
        while let Some((item, item_lines)) = self.node(depth + 1)? {
            items.push(item);
            lines.items.push(item_lines);
        }
        Ok(items.into())
    }

    fn map(&mut self, depth: usize, lines: &mut Lines) -> Result<Value, SyntaxError> {
        let mut entries = Vec::new();
        let mut written = BTreeSet::new();
        loop {
            let merges = matches!(
                self.events.peek(),
                Some(Ok((Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. }, _))) if value == "<<"
            );
            let Some((key, Lines { line, .. })) = self.node(depth + 1)? else { return Ok(Value::map(entries)) };
            let fail = |message: String| SyntaxError { line, message };
            let (value, value_lines) = self.node(depth + 1)?.unwrap_or_default();
            if merges {
                let sources = if value.is_list() { value.items() } else { std::slice::from_ref(&value) };
                if !sources.iter().all(Value::is_map) {
                    return Err(fail("`<<` takes a map or a list of maps".into()));
                }
                // Later entries win, and of several merged maps the first must.
                entries.extend(sources.iter().rev().flat_map(Value::entries).cloned());
                continue;
            }
            let key: Text = match key {
                Value::Text(text) => text,
                Value::Bool(_) | Value::Int(_) | Value::Float(_) => key.to_string().into(),
                other => return Err(fail(format!("a {} cannot be a key", other.type_name()))),
            };
            if !written.insert(key.clone()) {
                self.repeated_keys.push((key.clone(), line));
            }
            lines.keys.push((key.clone(), Lines { line, ..value_lines }));
            entries.push((key, value));
        }
    }
}

/// What an unquoted scalar means.
fn scalar(text: &str) -> Result<Value, String> {
    Ok(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        ".nan" | ".NaN" | ".NAN" | ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" | "-.inf" | "-.Inf"
        | "-.INF" => {
            return Err(format!("JSON has no number {text}; quote it if it is text"));
        }
        _ => number(text).unwrap_or_else(|| text.into()),
    })
}

fn number(text: &str) -> Option<Value> {
    let plain = match text.chars().next()? {
        '0'..='9' | '+' | '-' => text.replace('_', ""),
        '.' => text.to_owned(),
        _ => return None,
    };
    let unsigned = plain.strip_prefix(['+', '-']).unwrap_or(&plain);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', ..] => (8, unsigned),
        _ => (10, unsigned),
    };
    if !digits.starts_with('+')
        && let Ok(size) = u64::from_str_radix(digits, radix)
    {
        let integer = if plain.starts_with('-') { -i128::from(size) } else { size.into() };
        return Some(i64::try_from(integer).map_or(Value::Float(integer as f64), Value::Int));
    }
    // Rust reads `inf` and an overflowing exponent as infinity, and Go leaves both as text.
    plain.parse::<f64>().ok().filter(|float| float.is_finite()).map(Value::number)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tree;

    #[test]
    fn scalars_follow_kubectl() {
        let text = "[yes, Off, yEs, 0644, 0o644, 0x1F, 1_000, 089, 1e3, 2.0, .5, 22:22, =, 12e4567, -inf, 2024-03-01, ~, '1', !!str 2]";
        let expected = tree!([
            true,
            false,
            "yEs",
            420,
            420,
            31,
            1000,
            89,
            1000,
            2,
            0.5,
            "22:22",
            "=",
            "12e4567",
            "-inf",
            "2024-03-01",
            null,
            "1",
            "2"
        ]);
        assert_eq!(parse(text).unwrap().value, expected);
    }

    #[test]
    fn keys_are_printed_and_merges_override_what_is_above() {
        let document =
            parse("a: &a {x: 1}\nb: &b {x: 2, z: 2}\nc:\n  x: 0\n  <<: [*a, *b]\n  z: 3\n  on: 4\n  1.0: 5\n").unwrap();
        assert_eq!(document.value["c"], tree!({"x": 1, "z": 3, "true": 4, "1": 5}));
        assert_eq!(document.lines.key("c").unwrap().key("z").unwrap().line, 6);
        assert_eq!(document.repeated_keys, []);
    }

    #[test]
    fn a_repeated_key_wins_whole_and_is_reported() {
        let document = parse("m: {a: 1}\nm: {b: 2}\n").unwrap();
        assert_eq!((document.value, document.repeated_keys), (tree!({"m": {"b": 2}}), vec![("m".into(), 2)]));
    }

    #[test]
    fn bombs_are_refused() {
        let mut bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n".to_owned();
        for level in 1..20 {
            bomb += &format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(", "));
        }
        assert!(parse(&bomb).unwrap_err().message.contains("aliases expand"));
        assert!(parse(&"- ".repeat(100_000)).unwrap_err().message.contains("limit"));
        assert!(parse(&"[".repeat(100_000)).unwrap_err().message.contains("limit of 100"));
        assert!(parse("&a [*a]").unwrap_err().message.contains("own anchor"));
    }
}
