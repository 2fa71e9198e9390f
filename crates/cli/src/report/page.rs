//! Laying out text. Everything that goes onto a page has its control characters spelled out.

use std::borrow::Cow;

use anstyle::Style;
use textwrap::core::{Word, display_width};
use textwrap::{Options, WordSeparator, WordSplitter};

use crate::terminal::{PLAIN, STRONG, printable};

/// Fixed, so that the same input gives the same bytes on any terminal.
const WIDTH: usize = 100;
const WIDE: usize = 120;
const GUTTER: &str = "  ";

/// How far the later lines of an item are set in.
const HANG: &str = "    ";

#[derive(Clone)]
pub(crate) struct Page {
    text: String,
    width: usize,
}

impl Default for Page {
    fn default() -> Self {
        Self { text: String::new(), width: WIDTH }
    }
}

pub(crate) enum Column {
    Text(&'static str),
    Number(&'static str),
    /// Text that wraps in the width that the other columns leave.
    Wrapped(&'static str),
}

impl Column {
    fn pad(&self, text: &str, width: usize, style: Style) -> String {
        let padding = " ".repeat(width.saturating_sub(display_width(text)));
        match self {
            _ if text.is_empty() => padding,
            Self::Number(_) => format!("{padding}{style}{text}{style:#}"),
            Self::Text(_) | Self::Wrapped(_) => format!("{style}{text}{style:#}{padding}"),
        }
    }
}

/// The last cell is drawn in the style.
pub(crate) type Row<const N: usize> = ([String; N], Style);

impl Page {
    /// For listings, whose tables have many columns.
    pub(crate) fn wide() -> Self {
        Self { width: WIDE, ..Self::default() }
    }

    pub(crate) fn finish(self) -> String {
        self.text
    }

    pub(super) fn lines(&self) -> usize {
        self.text.lines().count()
    }

    /// Adds another page after a blank line, unless it is empty.
    pub(super) fn append(&mut self, other: &Self) {
        if !other.text.is_empty() {
            self.gap();
            self.text.push_str(&other.text);
        }
    }

    /// A line of the user's file, as a compiler shows it. A long one is cut.
    pub(super) fn source_line(&mut self, number: usize, text: &str) {
        let line = format!("    {number} | {}", printable(text.trim()));
        let mut shown: String = line.chars().take(self.width - 1).collect();
        shown.extend((shown.len() < line.len()).then_some('…'));
        self.line(&shown);
    }

    /// A blank line, except at the top or after another.
    pub(crate) fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub(crate) fn paragraph(&mut self, text: &str) {
        self.item(PLAIN, "", text);
    }

    /// One line in a style, however long.
    pub(crate) fn heading(&mut self, style: Style, text: &str) {
        self.line(&format!("{style}{}{style:#}", printable(text)));
    }

    /// A label in a style, and text wrapped after it.
    pub(crate) fn item(&mut self, style: Style, label: &str, text: &str) {
        let label = format!("{style}{}{style:#}", printable(label));
        for line in
            textwrap::wrap(&printable(text), wrapping(self.width).initial_indent(&label).subsequent_indent(HANG))
        {
            self.line(&line);
        }
    }

    /// The last line of a report. It is never wrapped, so that it can be copied.
    pub(super) fn hint(&mut self, command: Option<String>) {
        if let Some(command) = command {
            self.line(&format!("To see how a finding came about: {STRONG}{}{STRONG:#}", printable(&command)));
        }
    }

    pub(crate) fn table<const N: usize>(&mut self, columns: &[Column; N], rows: &[Row<N>]) {
        let headings =
            columns.each_ref().map(|(Column::Text(it) | Column::Number(it) | Column::Wrapped(it))| it.to_string());
        let rows = rows.iter().map(|(cells, style)| {
            (
                cells.each_ref().map(|cell| printable(cell)),
                std::array::from_fn(|at| if at == N - 1 { *style } else { PLAIN }),
            )
        });
        let rows: Vec<_> = [(headings, [STRONG; N])].into_iter().chain(rows).collect();
        let widest: [_; N] =
            std::array::from_fn(|at| rows.iter().map(|(cells, _)| display_width(&cells[at])).max().unwrap_or(0));
        let excess = (widest.iter().sum::<usize>() + (N - 1) * GUTTER.len()).saturating_sub(self.width);
        let widths: [_; N] = std::array::from_fn(|at| match columns[at] {
            Column::Wrapped(_) if excess > 0 => widest[at].saturating_sub(excess).max(self.width / 4),
            _ => widest[at],
        });

        for (cells, styles) in &rows {
            let lines: [_; N] =
                std::array::from_fn(|at| textwrap::wrap(&cells[at], wrapping(widths[at]).subsequent_indent(GUTTER)));
            for line in 0..lines.iter().map(Vec::len).max().unwrap_or(0) {
                let padded = (0..N)
                    .map(|at| columns[at].pad(lines[at].get(line).map_or("", Cow::as_ref), widths[at], styles[at]));
                self.line(&padded.collect::<Vec<_>>().join(GUTTER));
            }
        }
    }

    fn line(&mut self, line: &str) {
        self.text.push_str(line.trim_end());
        self.text.push('\n');
    }
}

/// Names and paths stay whole, so that they can be copied.
fn wrapping<'a>(width: usize) -> Options<'a> {
    Options::new(width)
        .break_words(false)
        .word_splitter(WordSplitter::NoHyphenation)
        .word_separator(WordSeparator::Custom(words))
}

/// An id in brackets stays with the name before it.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let breaks = line.match_indices(' ').map(|(at, _)| at + 1).filter(|&at| !line[at..].starts_with([' ', '[']));
    let cut = |start: &mut usize, end| Some(&line[std::mem::replace(start, end)..end]);
    Box::new(breaks.chain([line.len()]).scan(0, cut).filter(|word| !word.is_empty()).map(Word::from))
}
