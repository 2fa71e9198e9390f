//! Text that stays text in Markdown.
//!
//! Backslashes would stop the markup, but not GitHub from acting on `@name`, `#12`, `:smile:` or an address. Only code
//! is safe from both, so whatever is not a plain word goes into a code span.

use crate::terminal::printable;

/// One long message must not crowd out the other findings.
const LONGEST_TEXT: usize = 600;

/// What ends a code span, and stays outside it.
const PAUSES: [char; 2] = [',', ':'];

/// A name or a command, as one code span.
pub(super) fn code(text: &str) -> String {
    span(&clipped(text))
}

/// A sentence that may quote a user. It must not start a line, where a number would start a list.
pub(super) fn prose(text: &str) -> String {
    let text = clipped(text);
    let words: Vec<_> = text.split(' ').collect();
    let runs = words.chunk_by(|a, b| is_plain(a) == is_plain(b) && !a.ends_with(PAUSES));
    let shown = runs.map(|run| {
        let text = run.join(" ");
        let (quoted, pause) = text.split_at(text.strip_suffix(PAUSES).unwrap_or(&text).len());
        if is_plain(run[0]) { text } else { span(quoted) + pause }
    });
    shown.collect::<Vec<_>>().join(" ")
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
