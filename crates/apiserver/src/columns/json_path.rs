//! The part of Kubernetes' JSONPath that printer columns use: fields, wildcards, indexes, slices and filters.
//!
//! It is a dialect of its own, in which `\.` escapes a dot and a name may hold slashes, so no RFC 9535 crate reads it.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};

const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("<", &[Less]),
    (">", &[Greater]),
];

pub(super) struct JsonPath(Vec<Step>);

enum Step {
    Field(String),
    Every,
    Index(i64),
    Slice(Option<i64>, Option<i64>),
    /// The items in which the path finds something, which may have to compare with a literal in one of these ways.
    Filter(JsonPath, Option<(&'static [Ordering], Value)>),
}

impl JsonPath {
    /// Nothing, for a path that is malformed or uses more, such as `..` or a union.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (mut steps, mut rest) = (Vec::new(), text.trim());
        while !rest.is_empty() {
            rest = if let Some(filter) = rest.strip_prefix("[?(") {
                // A filter ends at the first such mark, so that none can lie inside another.
                let (test, rest) = filter.split_once(")]")?;
                steps.push(Step::filter(test)?);
                rest
            } else if let Some(subscript) = rest.strip_prefix('[') {
                let (subscript, rest) = subscript.split_once(']')?;
                match unquoted(subscript).filter(|name| !name.contains(['[', '\''])) {
                    // Dots part fields even between quotes.
                    Some(name) => steps.extend(Self::parse(&format!(".{name}"))?.0),
                    None => steps.push(Step::subscript(subscript)?),
                }
                rest
            } else {
                let (step, rest) = Step::field(rest.strip_prefix('.').filter(|name| !name.starts_with('.'))?)?;
                steps.extend(step);
                rest
            };
        }
        Some(Self(steps))
    }

    pub(super) fn find<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        self.0.iter().fold(vec![root], |found, step| found.into_iter().flat_map(|value| step.take(value)).collect())
    }
}

impl Step {
    fn field(text: &str) -> Option<(Option<Self>, &str)> {
        let (mut name, mut symbols) = (String::new(), text.chars());
        while !symbols.as_str().is_empty() && !symbols.as_str().starts_with(['.', '[']) {
            name.push(match symbols.next()? {
                '\\' => symbols.next()?,
                ' ' | ',' | ']' | '$' | '@' | '{' | '}' => return None,
                plain => plain,
            });
        }
        let step = if name == "*" { Some(Self::Every) } else { (!name.is_empty()).then_some(Self::Field(name)) };
        Some((step, symbols.as_str()))
    }

    fn subscript(text: &str) -> Option<Self> {
        let bound = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        match text.split_once(':') {
            _ if text == "*" => Some(Self::Slice(None, None)),
            Some((start, end)) => Some(Self::Slice(bound(start)?, bound(end)?)),
            None => text.parse().ok().map(Self::Index),
        }
    }

    fn filter(test: &str) -> Option<Self> {
        let (path, rest) = test.split_at(test.find(['=', '!', '<', '>']).unwrap_or(test.len()));
        let path = JsonPath::parse(path.trim().strip_prefix('@')?)?;
        if rest.is_empty() {
            return Some(Self::Filter(path, None));
        }
        let (accepted, literal) =
            OPERATORS.iter().find_map(|(sign, accepted)| Some((*accepted, rest.strip_prefix(sign)?.trim())))?;
        let literal =
            unquoted(literal).map(Into::into).or_else(|| Some(json::parse(literal, Repeats::Replace).ok()?.value));
        Some(Self::Filter(path, Some((accepted, literal?))))
    }

    fn take<'a>(&self, value: &'a Value) -> Vec<&'a Value> {
        let items = value.items();
        let place = |index: i64| usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok();
        match self {
            Self::Field(name) => value.get(name).into_iter().collect(),
            Self::Every => items.iter().chain(value.entries().iter().map(|(_, value)| value)).collect(),
            Self::Index(index) => place(*index).and_then(|index| items.get(index)).into_iter().collect(),
            Self::Slice(start, end) => {
                let bounds = start.map_or(Some(0), place).zip(end.map_or(Some(items.len()), place));
                bounds.and_then(|(start, end)| items.get(start..end)).unwrap_or_default().iter().collect()
            }
            Self::Filter(path, comparison) => {
                let passes = |found: &Value| {
                    comparison.as_ref().is_none_or(|(accepted, literal)| {
                        found.type_name() == literal.type_name() && accepted.contains(&found.cmp(literal))
                    })
                };
                items.iter().filter(|item| path.find(item).into_iter().any(passes)).collect()
            }
        }
    }
}

fn unquoted(text: &str) -> Option<&str> {
    text.strip_prefix('\'')?.strip_suffix('\'')
}
