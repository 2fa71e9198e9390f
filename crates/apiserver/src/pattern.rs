//! Go's regular expressions. The regex crate's differ: its `\d` is not only ASCII, and more symbols are special to it.

use std::sync::Arc;

use regex::Regex;
use regex_syntax::ast::{Ast, ErrorKind, RepetitionKind, RepetitionRange, parse::Parser};

use crate::memo::Memo;

/// Counted repetitions inside one another multiply towards this.
const MOST_REPEATS: u32 = 1000;

/// None if the regex crate cannot compile it.
pub(crate) fn compiled(pattern: &str) -> Arc<Option<Regex>> {
    static COMPILED: Memo<Option<Regex>> = Memo::new(|pattern| Regex::new(&translate(pattern)).ok());
    COMPILED.get(pattern)
}

/// Why Go would refuse the pattern, where that is certain. This is far cheaper than compiling it.
pub(crate) fn fault(pattern: &str) -> Arc<Option<String>> {
    static FAULTS: Memo<Option<String>> = Memo::new(|pattern| {
        let error = match Parser::new().parse(&translate(pattern)) {
            Ok(tree) => return bad_repetition(&tree, MOST_REPEATS).map(Into::into),
            Err(error) => error,
        };
        let is_certain = matches!(
            error.kind(),
            ErrorKind::ClassRangeInvalid
                | ErrorKind::ClassUnclosed
                | ErrorKind::EscapeUnexpectedEof
                | ErrorKind::EscapeUnrecognized
                | ErrorKind::GroupUnclosed
                | ErrorKind::GroupUnopened
                | ErrorKind::RepetitionCountInvalid
                | ErrorKind::RepetitionMissing
                | ErrorKind::UnsupportedBackreference
                | ErrorKind::UnsupportedLookAround
        );
        is_certain.then(|| error.kind().to_string())
    });
    FAULTS.get(pattern)
}

fn bad_repetition(tree: &Ast, most: u32) -> Option<&'static str> {
    match tree {
        Ast::Repetition(outer) if matches!(*outer.ast, Ast::Repetition(_)) => {
            Some("invalid nested repetition operator")
        }
        Ast::Repetition(repetition) => {
            use RepetitionRange::{AtLeast, Bounded, Exactly};
            let count = match repetition.op.kind {
                RepetitionKind::Range(Exactly(count) | AtLeast(count) | Bounded(_, count)) => count.max(1),
                _ => 1,
            };
            if count > most { Some("invalid repeat count") } else { bad_repetition(&repetition.ast, most / count) }
        }
        Ast::Group(group) => bad_repetition(&group.ast, most),
        Ast::Concat(concat) => concat.asts.iter().find_map(|part| bad_repetition(part, most)),
        Ast::Alternation(choice) => choice.asts.iter().find_map(|part| bad_repetition(part, most)),
        _ => None,
    }
}

fn translate(mut rest: &str) -> String {
    let mut out = String::new();
    while let Some(next) = take(&mut rest) {
        match next {
            '\\' => drop(escape(&mut rest, &mut out)),
            '[' => class(&mut rest, &mut out),
            '{' if !starts_with_count(rest) => out.push_str(r"\{"),
            other => out.push(other),
        }
    }
    out
}

fn take(rest: &mut &str) -> Option<char> {
    let mut chars = rest.chars();
    let next = chars.next();
    *rest = chars.as_str();
    next
}

fn take_bytes<'a>(rest: &mut &'a str, count: usize) -> &'a str {
    let (taken, after) = rest.split_at_checked(count).unwrap_or((rest, ""));
    *rest = after;
    taken
}

/// Whether `3}`, `3,}` or `3,5}` comes next.
fn starts_with_count(rest: &str) -> bool {
    let is_digit = |next: char| next.is_ascii_digit();
    let after = rest.trim_start_matches(is_digit);
    after.len() < rest.len() && after.strip_prefix(',').unwrap_or(after).trim_start_matches(is_digit).starts_with('}')
}

fn literal(symbol: char, out: &mut String) {
    if regex_syntax::is_meta_character(symbol) {
        out.push('\\');
    }
    out.push(symbol);
}

/// What follows a backslash. Returns whether it stands for a single character.
fn escape(rest: &mut &str, out: &mut String) -> bool {
    let octal_digits = rest.bytes().take(3).take_while(|digit| (b'0'..=b'7').contains(digit)).count();
    if octal_digits > 1 || rest.starts_with('0') {
        let code = u32::from_str_radix(take_bytes(rest, octal_digits), 8).ok();
        literal(code.and_then(char::from_u32).unwrap_or_default(), out);
        return true;
    }
    let next = take(rest);
    match next {
        None => out.push('\\'),
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('w') => out.push_str("[[:word:]]"),
        Some('W') => out.push_str("[[:^word:]]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some('b') => out.push_str(r"(?-u:\b)"),
        Some('B') => out.push_str(r"(?-u:\B)"),
        Some('Q') => {
            let (quoted, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            regex_syntax::escape_into(quoted, out);
            *rest = after;
        }
        Some(letter @ ('p' | 'P' | 'x')) => {
            let braced = rest.starts_with('{').then(|| rest.find('}').map_or(rest.len(), |end| end + 1));
            out.extend(['\\', letter]);
            out.push_str(take_bytes(rest, braced.unwrap_or(if letter == 'x' { 2 } else { 1 })));
        }
        Some(letter) if letter.is_ascii_alphanumeric() => out.extend(['\\', letter]),
        Some(symbol) => literal(symbol, out),
    }
    !next.is_some_and(|letter| "dDwWsSpP".contains(letter))
}

/// What follows an opening bracket.
fn class(rest: &mut &str, out: &mut String) {
    out.push('[');
    if rest.starts_with('^') {
        out.extend(take(rest));
    }
    // The first member may be a closing bracket.
    while !rest.is_empty() {
        if member(rest, out) && rest.starts_with('-') && !rest.starts_with("-]") {
            out.extend(take(rest));
            member(rest, out);
        }
        if rest.starts_with(']') {
            return out.extend(take(rest));
        }
    }
}

/// Returns whether it is a single character, which can start a range.
fn member(rest: &mut &str, out: &mut String) -> bool {
    let name =
        rest.strip_prefix("[:").map(|name| name.trim_start_matches(|c: char| c.is_ascii_lowercase() || c == '^'));
    if let Some(after) = name.and_then(|end| end.strip_prefix(":]")) {
        out.push_str(take_bytes(rest, rest.len() - after.len()));
        return false;
    }
    match take(rest) {
        Some('\\') => return escape(rest, out),
        Some(symbol) => literal(symbol, out),
        None => {}
    }
    true
}
