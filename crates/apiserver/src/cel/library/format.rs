//! `format`, in the second version of the string library, which writes numbers as an American does.

use super::conversions::to_text;
use super::strings::quoted;
use crate::cel::{Budget, Outcome, Type, Val, failed, not_modelled};

const MOST_DIGITS: usize = 100;

/// A `%` with its letter, after the text that leads up to it. The last has no letter.
struct Clause<'a> {
    before: &'a str,
    letter: Option<char>,
    precision: usize,
}

fn clauses(mut rest: &str) -> Outcome<Vec<Clause<'_>>> {
    let mut clauses = Vec::new();
    while let Some((before, after)) = rest.split_once('%') {
        let (mut precision, mut tail) = (6, after);
        if let Some(digits) = after.strip_prefix('.') {
            tail = digits.trim_start_matches(|symbol: char| symbol.is_ascii_digit());
            precision =
                digits[..digits.len() - tail.len()].parse().or_else(|_| failed("error while parsing precision"))?;
        }
        let Some(letter) = tail.chars().next().filter(|letter| "%sdfebxXo".contains(*letter)) else {
            return failed("could not parse formatting clause");
        };
        clauses.push(Clause { before, letter: Some(letter), precision });
        rest = &tail[1..];
    }
    clauses.push(Clause { before: rest, letter: None, precision: 0 });
    Ok(clauses)
}

/// For a constant format with a list that is written out.
pub(in crate::cel) fn check(format: &str, arguments: &[&Type]) -> Outcome<()> {
    let letters: Vec<_> = clauses(format)?.iter().filter_map(|clause| clause.letter).filter(|it| *it != '%').collect();
    if letters.len() != arguments.len() {
        return failed(format!("format takes {} arguments, and has {}", letters.len(), arguments.len()));
    }
    for (letter, ty) in letters.into_iter().zip(arguments) {
        let takes = match letter {
            's' => "bool bytes double duration int list map null string timestamp type uint",
            'f' | 'e' => "double string",
            'b' => "bool int uint",
            'x' | 'X' => "bytes int string uint",
            _ => "int uint",
        };
        if !ty.is_open() && !takes.split(' ').any(|name| name == ty.name()) {
            return failed(format!("error during formatting: %{letter} cannot be used on '{ty}'"));
        }
    }
    Ok(())
}

pub(super) fn apply(format: &str, arguments: &[Val], budget: &Budget) -> Outcome {
    let (mut text, mut arguments) = (String::new(), arguments.iter());
    for Clause { before, letter, precision } in clauses(format)? {
        text += before;
        let Some(letter) = letter.filter(|letter| *letter != '%') else {
            text.extend(letter);
            continue;
        };
        let Some(argument) = arguments.next() else { return failed("too few arguments for the format") };
        let piece = formatted(letter, precision, argument, budget)?;
        budget.allocate(piece.len())?;
        text += &piece;
    }
    Ok(text.into())
}

fn formatted(letter: char, precision: usize, value: &Val, budget: &Budget) -> Outcome<String> {
    let whole = |number: i128| {
        let (sign, size) = (if number < 0 { "-" } else { "" }, number.unsigned_abs());
        match letter {
            'b' => format!("{sign}{size:b}"),
            'o' => format!("{sign}{size:o}"),
            'd' => number.to_string(),
            _ => format!("{sign}{size:x}"),
        }
    };
    let hex = |bytes: &[u8]| bytes.iter().fold(String::new(), |text, byte| text + &format!("{byte:02x}"));
    Ok(match (letter, value) {
        ('s', Val::List(_) | Val::Map(_) | Val::Null | Val::Type(_)) => literal(value, budget)?,
        ('s', _) => to_text(value)?,
        ('X', _) => formatted('x', precision, value, budget)?.to_uppercase(),
        ('d' | 'b' | 'o' | 'x', Val::Int(number)) => whole((*number).into()),
        ('d' | 'b' | 'o' | 'x', Val::Uint(number)) => whole((*number).into()),
        ('b', Val::Bool(truth)) => whole((*truth).into()),
        ('x', Val::String(text)) => hex(text.as_bytes()),
        ('x', Val::Bytes(bytes)) => hex(bytes),
        ('f', Val::Double(number)) if number.is_finite() && precision <= MOST_DIGITS => {
            with_commas(&format!("{number:.precision$}"))
        }
        ('f' | 'e', Val::Double(_) | Val::String(_)) => return not_modelled(format!("%{letter} of this number")),
        _ => return failed(format!("error during formatting: %{letter} cannot be used on '{}'", value.type_name())),
    })
}

fn with_commas(number: &str) -> String {
    let mut text = number.to_owned();
    let (first, point) = (usize::from(number.starts_with('-')), number.find('.').unwrap_or(number.len()));
    (first + 1..point).rev().filter(|at| (point - at).is_multiple_of(3)).for_each(|at| text.insert(at, ','));
    text
}

/// As a part of a list or a map is written.
fn literal(value: &Val, budget: &Budget) -> Outcome<String> {
    let text = match value {
        Val::List(list) => {
            let items = list.items.iter().map(|item| literal(item, budget)).collect::<Outcome<Vec<_>>>()?;
            format!("[{}]", items.join(", "))
        }
        Val::Map(map) => {
            let entries =
                map.entries.iter().map(|(key, value)| Ok((literal(&key.to_val(), budget)?, literal(value, budget)?)));
            let mut entries = entries.collect::<Outcome<Vec<_>>>()?;
            entries.sort();
            format!(
                "{{{}}}",
                entries.iter().map(|(key, value)| format!("{key}:{value}")).collect::<Vec<_>>().join(", ")
            )
        }
        Val::Null => "null".into(),
        Val::Type(name) => name.to_string(),
        Val::Double(number) => format!("{number:.6}"),
        Val::String(text) => quoted(text),
        Val::Bytes(_) => format!("b{}", quoted(&to_text(value)?)),
        Val::Duration(_) => format!("duration({:?})", to_text(value)?),
        Val::Timestamp(_) => format!("timestamp({:?})", to_text(value)?),
        _ => to_text(value)?,
    };
    budget.allocate(text.len() + size_of::<String>()).map(|()| text)
}
