//! The only way out to standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use crate::error::Error;

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const ODD: Style = AnsiColor::Yellow.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();

/// Prints text whose colours are dropped unless it goes to a terminal that wants them.
pub(crate) fn print(text: &str) -> Result<(), Error> {
    let mut out = anstream::stdout().lock();
    unless_pipe_closed(out.write_all(text.as_bytes()).and_then(|()| out.flush()))
}

/// The same on standard error, where standard output is another program's.
#[cfg(unix)]
pub(crate) fn print_aside(text: &str) {
    let _has_nowhere_to_go = anstream::stderr().write_all(text.as_bytes());
}

pub(crate) fn print_json(document: &impl Serialize) -> Result<(), Error> {
    let mut out = BufWriter::new(io::stdout().lock());
    let written = serde_json::to_writer_pretty(&mut out, document).map_err(io::Error::from);
    unless_pipe_closed(written.and_then(|()| writeln!(out)).and_then(|()| out.flush()))
}

pub(crate) fn print_yaml(document: &impl Serialize) -> Result<(), Error> {
    print(&serde_saphyr::to_string(document).map_err(|error| Error::Output(io::Error::other(error)))?)
}

/// A reader such as `head` has all that it wants, and the verdict stands.
fn unless_pipe_closed(result: io::Result<()>) -> Result<(), Error> {
    match result {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::Output(error)),
        _ => Ok(()),
    }
}

pub(crate) fn serving(message: impl Display) {
    tell(GOOD.bold(), "serving", message);
}

pub(crate) fn seed(seed: u64) {
    tell(STRONG, "seed", seed);
}

/// A bar that is drawn only on a terminal, and wiped when it is dropped.
pub(crate) fn progress(label: &'static str, length: u64) -> ProgressBar {
    bar(label, Some(length), "{msg} {wide_bar} {pos}/{len} {elapsed}")
}

/// The same for bytes, of which a pipe does not say how many will come.
pub(crate) fn byte_progress(label: &'static str, length: Option<u64>) -> ProgressBar {
    let template =
        if length.is_some() { "{msg} {wide_bar} {bytes}/{total_bytes} {elapsed}" } else { "{msg} {bytes} {elapsed}" };
    bar(label, length, template)
}

/// A line that is drawn only on a terminal, for work of unknown length.
#[cfg(unix)]
pub(crate) fn spinner() -> ProgressBar {
    bar("", None, "{msg} {elapsed}")
}

fn bar(label: &'static str, length: Option<u64>, template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the template is valid");
    length
        .map_or_else(ProgressBar::no_length, ProgressBar::new)
        .with_style(style)
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}

#[cfg(unix)]
pub(crate) fn note(message: impl Display) {
    tell(STRONG, "note", message);
}

pub(crate) fn warning(message: impl Display) {
    tell(ODD.bold(), "warning", message);
}

pub(crate) fn error(message: impl Display) {
    tell(BAD.bold(), "error", message);
}

fn tell(style: Style, label: &str, message: impl Display) {
    // If standard error is gone, there is nowhere left to say so.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {}", printable(&message.to_string()));
}

/// Spells out what would move the cursor, change a colour or reorder the line.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for symbol in text.chars() {
        if symbol.is_control() || matches!(symbol, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            shown.extend(symbol.escape_default());
        } else {
            shown.push(symbol);
        }
    }
    shown
}
