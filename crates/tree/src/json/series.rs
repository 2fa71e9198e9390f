//! Reading many versions of one object, each of which repeats most of the text of those before it.

use std::collections::{BTreeMap, VecDeque};

use serde_json::value::RawValue;

use super::{Repeats, STORED_DEPTH, parse_within};
use crate::{SyntaxError, Text, Value};

/// A document's own fields, such as `spec`, and theirs, such as `managedFields`. Each level scans the text once more.
const LEVELS: usize = 2;
/// A shorter part is read more quickly than it is looked for, and a longer one is not kept.
const PART_BYTES: std::ops::Range<usize> = 100..1 << 20;
const REMEMBERED: usize = 32;

/// Reads as [`parse_stored`](super::parse_stored) does, but takes the parts that it has just read from memory. Those are
/// then shared, and so compare at no cost.
#[derive(Default)]
pub struct Series {
    /// The latest first.
    recent: VecDeque<Part>,
}

struct Part {
    level: usize,
    text: Box<str>,
    value: Value,
}

impl Series {
    /// Reads the next document. The line and column in an error count from the part that has it.
    pub fn parse(&mut self, text: &str) -> Result<Value, SyntaxError> {
        self.part(text, 0)
    }

    fn part(&mut self, text: &str, level: usize) -> Result<Value, SyntaxError> {
        let whole = || parse_within(STORED_DEPTH - level, text, Repeats::Replace).map(|parsed| parsed.value);
        if !PART_BYTES.contains(&text.len()) {
            return whole();
        }
        let position = self.recent.iter().position(|part| part.level == level && *part.text == *text);
        let part = match position.and_then(|position| self.recent.remove(position)) {
            Some(part) => part,
            None if level < LEVELS && text.starts_with('{') => return self.fields(text, level + 1),
            None => Part { level, text: text.into(), value: whole()? },
        };
        let value = part.value.clone();
        self.recent.truncate(REMEMBERED - 1);
        self.recent.push_front(part);
        Ok(value)
    }

    fn fields(&mut self, text: &str, level: usize) -> Result<Value, SyntaxError> {
        let fields: BTreeMap<Text, &RawValue> = serde_json::from_str(text)?;
        let mut map = crate::Map::with_capacity(fields.len());
        for (key, field) in fields {
            map.push_last(key, self.part(field.get(), level)?);
        }
        Ok(map.into())
    }
}

#[cfg(test)]
mod tests {
    use super::super::parse_stored;
    use super::*;

    fn object(version: usize, nesting: usize) -> String {
        let template = format!("{}\"{}\"{}", "[".repeat(nesting), "x".repeat(200), "]".repeat(nesting));
        format!(
            r#"{{"spec": {{"template": {template}, "a\u0062": 1, "ab": 2}}, "metadata": {{"version": {version}}}}}"#
        )
    }

    #[test]
    fn it_reads_as_one_parse_does_and_shares_what_repeats() {
        let mut series = Series::default();
        let [first, second] = [1, 2].map(|version| series.parse(&object(version, 1)).unwrap());
        assert_eq!([&first, &second], [1, 2].map(|version| parse_stored(&object(version, 1)).unwrap()).each_ref());
        assert!(first.at("spec.template").is_same(second.at("spec.template")));
    }

    #[test]
    fn its_limit_of_nesting_is_the_same() {
        let mut series = Series::default();
        let is_read = |nesting| (series.parse(&object(1, nesting)).is_ok(), parse_stored(&object(1, nesting)).is_ok());
        assert_eq!([STORED_DEPTH - 2, STORED_DEPTH - 1].map(is_read), [(true, true), (false, false)]);
    }
}
