//! Strings and regular expressions. Positions count characters.

use super::{format, or_fail};
use crate::cel::{Budget, Outcome, Val, failed, no_overload, not_modelled};
use crate::pattern;

pub(super) fn call(name: &str, operands: &[Val], budget: &Budget) -> Option<Outcome> {
    let (Val::String(text), arguments) = operands.split_first()? else { return None };
    // A negative count is no limit.
    let most = |count: &[Val]| if let [Val::Int(count @ 0..)] = count { *count as usize } else { usize::MAX };
    Some(Ok(match (name, arguments) {
        ("contains", [Val::String(part)]) => text.contains(part.as_str()).into(),
        ("startsWith", [Val::String(part)]) => text.starts_with(part.as_str()).into(),
        ("endsWith", [Val::String(part)]) => text.ends_with(part.as_str()).into(),
        ("matches" | "find" | "findAll", [Val::String(pattern), count @ ..]) => {
            return Some(search(name, text, pattern, most(count)));
        }
        ("lowerAscii", []) => text.to_ascii_lowercase().into(),
        ("upperAscii", []) => text.to_ascii_uppercase().into(),
        ("trim", []) => text.trim().into(),
        ("strings.quote", []) => quoted(text).into(),
        ("jsonpatch.escapeKey", []) => text.replace('~', "~0").replace('/', "~1").into(),
        ("format", [Val::List(list)]) => return Some(format::apply(text, &list.items, budget)),
        ("charAt", [Val::Int(index)]) => {
            let character = |at: usize| text[at..].chars().take(1).collect::<String>().into();
            return Some(offset(text, *index).map(character));
        }
        ("substring", [Val::Int(start)]) => return Some(offset(text, *start).map(|start| text[start..].into())),
        ("substring", [Val::Int(start), Val::Int(end)]) => {
            let range = offset(text, *start).and_then(|start| Ok(start..offset(text, *end)?));
            return Some(range.and_then(|range| or_fail(text.get(range).map(Val::from), "invalid substring range")));
        }
        ("indexOf" | "lastIndexOf", [Val::String(part), from @ ..]) => return Some(index_of(name, text, part, from)),
        ("replace", [Val::String(old), Val::String(new), count @ ..]) => {
            let room = budget.allocate(text.matches(old.as_str()).count().min(most(count)).saturating_mul(new.len()));
            return Some(room.map(|()| text.replacen(old.as_str(), new, most(count)).into()));
        }
        ("split", [Val::String(separator), count @ ..]) => {
            let parts = split(text, separator, most(count));
            return Some(budget.allocate_items(parts.len()).map(|()| Val::list(parts)));
        }
        _ => return None,
    }))
}

fn search(name: &str, text: &str, pattern: &str, most: usize) -> Outcome {
    if let Some(why) = &*pattern::fault(pattern) {
        return failed(format!("error parsing regexp: {why}"));
    }
    let Some(regex) = &*pattern::compiled(pattern) else { return not_modelled("this regular expression") };
    Ok(match name {
        "matches" => regex.is_match(text).into(),
        "find" => regex.find(text).map_or("", |found| found.as_str()).into(),
        _ => Val::list(regex.find_iter(text).take(most).map(|found| found.as_str())),
    })
}

/// The byte at which a character starts, or the end.
fn offset(text: &str, index: i64) -> Outcome<usize> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    let found = usize::try_from(index).ok().and_then(|index| offsets.nth(index));
    found.map_or_else(|| failed(format!("index out of range: {index}")), Ok)
}

fn index_of(name: &str, text: &str, part: &str, from: &[Val]) -> Outcome {
    let from = match from {
        [] => None,
        [Val::Int(index)] if part.is_empty() => return Ok(Val::Int(*index)),
        [Val::Int(index)] if *index >= text.chars().count() as i64 => return Ok(Val::Int(-1)),
        [Val::Int(index)] => Some(offset(text, *index)?),
        _ => return no_overload(),
    };
    let found = if name == "indexOf" {
        let from = from.unwrap_or(0);
        text[from..].find(part).map(|at| from + at)
    } else {
        text[..text.floor_char_boundary(from.unwrap_or(text.len()) + part.len())].rfind(part)
    };
    Ok(found.map_or(Val::Int(-1), |at| Val::count(text[..at].chars().count())))
}

fn split<'a>(text: &'a str, separator: &str, most: usize) -> Vec<&'a str> {
    if !separator.is_empty() {
        return text.splitn(most, separator).collect();
    }
    let starts: Vec<_> = text.char_indices().map(|(offset, _)| offset).take(most).chain([text.len()]).collect();
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for symbol in text.chars() {
        match symbol {
            '\x07'..='\x0d' => quoted.extend(['\\', char::from(b"abtnvfr"[symbol as usize - 7])]),
            '\\' | '"' => quoted.extend(['\\', symbol]),
            _ => quoted.push(symbol),
        }
    }
    quoted + "\""
}
