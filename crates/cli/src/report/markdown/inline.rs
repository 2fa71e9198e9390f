//! Text that stays text in Markdown.
//!
//! Backslashes would stop the markup, but not GitHub from acting on `@name`, `#12`, `:smile:` or an address. Only code
//! is safe from both, so whatever is not a plain word goes into a code span.

use crate::terminal::printable;

/// One long message must not crowd out the other findings.
const LONGEST_TEXT: usize = 600;

/// What ends a code span, and stays outside it.
const PAUSES: [char; 4] = [',', ';', ':', '.'];

/// A name or a command, as one code span.
pub(super) fn code(text: &str) -> String {
    span(&clipped(text))
}

/// A sentence that may quote a user. It must not start a line, where a number would start a list.
///
/// Spaces part all its code spans, since two that touched would run their fences together.
pub(super) fn prose(text: &str) -> String {
    let text = clipped(text);
    let words: Vec<_> = text.split(' ').collect();
    let (mut rest, mut shown, mut is_in_string) = (&words[..], Vec::new(), false);
    while !rest.is_empty() {
        // Backticks inside a string value are the user's own.
        let quoted = if is_in_string { None } else { quoted_words(rest) };
        let (run, after) = rest.split_at(quoted.unwrap_or_else(|| alike_words(rest)));
        let text = run.join(" ");
        let (inside, pause) = split_pause(&text);
        shown.push(match quoted {
            Some(_) => span(inside.trim_matches('`')) + pause,
            None if is_plain(run[0]) => text.clone(),
            None => span(inside) + pause,
        });
        is_in_string ^= text.replace(r"\\", "").replace(r#"\""#, "").matches('"').count() % 2 == 1;
        rest = after;
    }
    shown.join(" ")
}

/// How many of the first words are one name in backticks, if they are.
fn quoted_words(words: &[&str]) -> Option<usize> {
    let first = words[0].strip_prefix('`').filter(|name| !name.is_empty() && !name.starts_with('`'))?;
    let mut inside = [first].into_iter().chain(words[1..].iter().copied()).enumerate();
    let (index, last) = inside.find(|(_, word)| word.contains('`'))?;
    (!split_pause(last).0.strip_suffix('`')?.contains('`')).then_some(index + 1)
}

/// How many of the first words are all plain or all not, up to a pause or a backtick.
fn alike_words(words: &[&str]) -> usize {
    let goes_on = |a: &&str, b: &&str| is_plain(a) == is_plain(b) && !a.ends_with(PAUSES) && !b.starts_with('`');
    words.chunk_by(goes_on).next().map_or(0, <[_]>::len)
}

fn split_pause(text: &str) -> (&str, &str) {
    text.split_at(text.strip_suffix(PAUSES).filter(|_| !text.ends_with("..")).unwrap_or(text).len())
}

/// A table is cut at each `|` before its code spans are read.
pub(super) fn cell(inline: &str) -> String {
    inline.replace('|', r"\|")
}

/// Letters or a number, with the punctuation of a sentence around them.
fn is_plain(word: &str) -> bool {
    let core = word.trim_start_matches('(').trim_end_matches([')', ',', ';', ':', '.']);
    let is_word = core.starts_with(|symbol: char| symbol.is_ascii_alphabetic())
        && core.chars().all(|symbol| symbol.is_ascii_alphabetic() || "-'".contains(symbol));
    // Seven digits could be taken for a commit.
    is_word || ((1..7).contains(&core.len()) && core.bytes().all(|byte| byte.is_ascii_digit()))
}

fn span(text: &str) -> String {
    if text.trim_matches(' ').is_empty() {
        return text.into();
    }
    let longest_run = text.split(|symbol| symbol != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    // A reader takes one space off each end.
    let padding = if text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

fn clipped(text: &str) -> String {
    let text = printable(text);
    if text.len() <= LONGEST_TEXT { text } else { format!("{}…", &text[..text.floor_char_boundary(LONGEST_TEXT)]) }
}

#[cfg(test)]
mod tests {
    use super::prose;

    #[test]
    fn a_quoted_name_is_one_span_and_a_pause_stays_outside() {
        for (text, expected) in [
            ("which `sim import` makes", "which `sim import` makes"),
            (".spec.a: `team:x` set it, not `y`.", "`.spec.a`: `team:x` set it, not `y`."),
            ("sent to Node node-1.", "sent to Node `node-1`."),
            ("and so on ...", "and so on `...`"),
            (r#"is "run `date` now""#, r#"is `"run` `` `date` now" ``"#),
            ("`a`@team`b` and `open", "`` `a`@team`b` `` and `` `open ``"),
        ] {
            assert_eq!(prose(text), expected);
        }
    }
}
