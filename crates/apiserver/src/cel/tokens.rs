//! Cuts an expression into tokens.

use super::{Outcome, Val, failed};

#[derive(Clone)]
pub(super) enum Token<'a> {
    Name(&'a str),
    Symbol(&'static str),
    /// Without its sign, since the least integer has no positive twin.
    Integer(u64),
    Literal(Val),
}

const SYMBOLS: [&str; 24] = [
    "==", "!=", "<=", ">=", "&&", "||", "<", ">", "!", "?", ":", "+", "-", "*", "/", "%", ".", ",", "(", ")", "[", "]",
    "{", "}",
];

pub(super) fn tokens(mut rest: &str) -> Outcome<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    loop {
        rest = rest.trim_ascii_start();
        if rest.is_empty() {
            return Ok(tokens);
        } else if rest.starts_with("//") {
            rest = rest.trim_start_matches(|next| next != '\n');
        } else {
            let (token, after) = token(rest)?;
            tokens.push(token);
            rest = after;
        }
    }
}

fn span(text: &str, belongs: fn(&u8) -> bool) -> usize {
    text.bytes().take_while(belongs).count()
}

fn token(text: &str) -> Outcome<(Token<'_>, &str)> {
    if span(text.strip_prefix('.').unwrap_or(text), u8::is_ascii_digit) > 0 {
        return number(text).map_or_else(|| failed("a number is out of range"), Ok);
    }
    if let Some(symbol) = SYMBOLS.iter().find(|symbol| text.starts_with(**symbol)) {
        return Ok((Token::Symbol(symbol), &text[symbol.len()..]));
    }
    if let Some((name, rest)) = text.strip_prefix('`').and_then(|quoted| quoted.split_once('`')) {
        return Ok((Token::Name(name), rest));
    }
    let (word, rest) = text.split_at(span(text, |byte| byte.is_ascii_alphanumeric() || *byte == b'_'));
    let token = match word {
        "" | "r" | "R" | "b" | "B" | "br" | "bR" | "Br" | "BR" if rest.starts_with(['"', '\'']) => {
            let string = string(rest, word.contains(['r', 'R']), word.contains(['b', 'B']));
            return string.map_or_else(|| failed("a string is not closed, or has a bad escape"), Ok);
        }
        "" => return failed(format!("unexpected {text:.10}")),
        "true" | "false" => Token::Literal(Val::Bool(word == "true")),
        "null" => Token::Literal(Val::Null),
        "in" => Token::Symbol("in"),
        name => Token::Name(name),
    };
    Ok((token, rest))
}

fn number(text: &str) -> Option<(Token<'_>, &str)> {
    if let Some(hex) = text.strip_prefix("0x") {
        return integer(hex.split_at(span(hex, u8::is_ascii_hexdigit)), 16);
    }
    fn after_digits(text: &str) -> Option<&str> {
        Some(&text[span(text, u8::is_ascii_digit)..]).filter(|rest| rest.len() < text.len())
    }
    let (whole, after_whole) = text.split_at(span(text, u8::is_ascii_digit));
    let rest = after_whole.strip_prefix('.').and_then(after_digits).unwrap_or(after_whole);
    let exponent = rest.strip_prefix(['e', 'E']).map(|signed| signed.strip_prefix(['+', '-']).unwrap_or(signed));
    let rest = exponent.and_then(after_digits).unwrap_or(rest);
    if rest.len() == after_whole.len() {
        return integer((whole, rest), 10);
    }
    Some((Token::Literal(Val::Double(text[..text.len() - rest.len()].parse().ok()?)), rest))
}

fn integer<'a>((digits, rest): (&str, &'a str), radix: u32) -> Option<(Token<'a>, &'a str)> {
    let value = u64::from_str_radix(digits, radix).ok()?;
    Some(
        rest.strip_prefix(['u', 'U'])
            .map_or((Token::Integer(value), rest), |rest| (Token::Literal(Val::Uint(value)), rest)),
    )
}

fn string(text: &str, is_raw: bool, is_bytes: bool) -> Option<(Token<'_>, &str)> {
    let quote = ["'''", "\"\"\"", "'", "\""].into_iter().find(|quote| text.starts_with(quote))?;
    let (mut chars, mut bytes) = (text[quote.len()..].chars(), Vec::new());
    while !chars.as_str().starts_with(quote) {
        let next = match chars.next()? {
            '\n' | '\r' if quote.len() == 1 => return None,
            '\\' if !is_raw => {
                let (code, rest) = escape(chars.as_str())?;
                chars = rest.chars();
                if is_bytes {
                    bytes.push(u8::try_from(code).ok()?);
                    continue;
                }
                char::from_u32(code)?
            }
            other => other,
        };
        bytes.extend(next.encode_utf8(&mut [0; 4]).bytes());
    }
    let value = if is_bytes { Val::Bytes(bytes.into()) } else { String::from_utf8(bytes).ok()?.into() };
    Some((Token::Literal(value), &chars.as_str()[quote.len()..]))
}

fn escape(text: &str) -> Option<(u32, &str)> {
    let coded = |start, end, radix| Some((u32::from_str_radix(text.get(start..end)?, radix).ok()?, &text[end..]));
    match text.chars().next()? {
        'x' | 'X' => coded(1, 3, 16),
        'u' => coded(1, 5, 16),
        'U' => coded(1, 9, 16),
        '0'..='3' => coded(0, 3, 8),
        symbol @ ('\\' | '?' | '"' | '\'' | '`') => Some((symbol.into(), &text[1..])),
        // These stand for the codes from 7 up.
        letter => (7..).zip("abtnvfr".chars()).find(|(_, named)| *named == letter).map(|(code, _)| (code, &text[1..])),
    }
}
