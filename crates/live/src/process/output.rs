//! What a command's output says of why it failed. Its very last lines are often only the bottom of a stack trace.

use std::collections::{BTreeMap, VecDeque};

use crate::Panic;

const LAST_LINES: usize = 3;
/// Room for a stack trace that a logger has put on one line.
const LONGEST_LINE: usize = 16 << 10;
const LONGEST_QUOTE: usize = 330;
const MOST_PLACES: usize = 100;
/// How many lines of a stack trace may follow the line that says what happened.
const LONGEST_TRACE: usize = 60;

/// How Go's runtime, controller-runtime and client-go when they recover, and Rust announce a panic.
const PANICS: [&str; 3] = ["panic: ", "Observed a panic", "panicked at "];
const ERRORS: [&str; 5] = ["ERROR", "FATAL", "\"error\"", "level=error", "Exception"];

/// All that is kept of the output of one start.
#[derive(Default)]
pub(super) struct Output {
    line: Vec<u8>,
    last_lines: VecDeque<String>,
    /// The last line that told of a panic or an error, and how many have followed it.
    last_error: Option<(String, usize)>,
    /// Whether a panic's place is yet to come.
    is_in_panic: bool,
    panics: BTreeMap<String, usize>,
    last_panic: Option<String>,
}

impl Output {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = LONGEST_LINE - self.line.len();
            self.line.extend(&part[..part.len().min(room)]);
            if part.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    pub(super) fn end_line(&mut self) {
        let bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim();
        if line.is_empty() {
            return;
        }
        let is_panic = PANICS.iter().any(|phrase| line.contains(phrase));
        if is_panic || ERRORS.iter().any(|word| line.contains(word)) {
            self.last_error = Some((quoted(line), 0));
            self.is_in_panic = is_panic;
        } else if let Some((_, distance)) = &mut self.last_error {
            *distance += 1;
        }
        if self.is_in_panic
            && let Some(place) = own_place(line)
        {
            self.is_in_panic = false;
            if self.panics.len() < MOST_PLACES || self.panics.contains_key(&place) {
                *self.panics.entry(place.clone()).or_default() += 1;
                self.last_panic = Some(place);
            }
        }
        self.last_lines.push_back(quoted(line));
        if self.last_lines.len() > LAST_LINES {
            self.last_lines.pop_front();
        }
    }

    pub(super) fn last_panic(&self) -> Option<Panic> {
        let place = self.last_panic.clone()?;
        Some(Panic { count: self.panics[&place], place })
    }

    /// The end of the output, as a clause.
    pub(super) fn summary(&self) -> String {
        match &self.last_error {
            Some((error, LAST_LINES..=LONGEST_TRACE)) => {
                let place = self.last_panic.as_ref().filter(|_| PANICS.iter().any(|phrase| error.contains(phrase)));
                format!("its last error: {error}{}", place.map(|place| format!(", at {place}")).unwrap_or_default())
            }
            _ if self.last_lines.is_empty() => "it printed nothing".into(),
            _ => format!("its last output: {}", Vec::from(self.last_lines.clone()).join(" | ")),
        }
    }
}

/// Whole words only, since the start of a Secret's value would not be known as one, and so not be masked.
fn quoted(line: &str) -> String {
    if line.len() <= LONGEST_QUOTE {
        return line.into();
    }
    let start = &line[..line.floor_char_boundary(LONGEST_QUOTE)];
    format!("{}…", start.rfind([' ', '"']).map_or("", |end| &start[..end]))
}

/// The first `folder/file:line` that is neither the language's nor one of Kubernetes' libraries.
fn own_place(line: &str) -> Option<String> {
    let line = line.replace("\\t", " ").replace("\\n", " ");
    let is_library = |word: &str| ["runtime/", "k8s.io/", "/rustc/"].iter().any(|part| word.contains(part));
    line.split([' ', '\t', '"']).filter(|word| !is_library(word)).find_map(|word| {
        let (file, rest) = word.split_once(':').filter(|(file, _)| file.ends_with(".go") || file.ends_with(".rs"))?;
        let number: u32 = rest.split(':').next()?.parse().ok()?;
        let start = file.rmatch_indices('/').nth(1).map_or(0, |(slash, _)| slash + 1);
        Some(format!("{}:{number}", &file[start..]))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Output {
        let mut output = Output::default();
        text.as_bytes().chunks(7).for_each(|chunk| output.add(chunk));
        output.end_line();
        output
    }

    #[test]
    fn a_panic_is_told_by_its_message_and_the_operators_own_line() {
        let output =
            of("panic: nil map\n\ngoroutine 7 [running]:\npanic({0x1})\n\t/go/src/runtime/panic.go:860 +0x1\n\
             shop.build()\n\t/home/dev/shop/site/build.go:42 +0x2\nloop()\n\t/mod/k8s.io/wait/wait.go:9 +0x3\n");
        assert_eq!(output.summary(), "its last error: panic: nil map, at site/build.go:42");
    }

    #[test]
    fn recovered_panics_are_counted_by_place() {
        let logged = r#"{"msg":"Observed a panic","stacktrace":"x\n\t/mod/k8s.io/a/b.go:1 +0x1\ny\n\t/shop/site/build.go:42 +0x2"}"#;
        let panic = of(&format!("{logged}\nretrying\n{logged}")).last_panic().unwrap();
        assert_eq!((panic.place.as_str(), panic.count), ("site/build.go:42", 2));
        assert!(of("ERROR at site/build.go:42").last_panic().is_none());
    }

    #[test]
    fn with_no_error_above_them_the_last_lines_are_quoted() {
        assert_eq!(of("a\nb\n\nc\nd").summary(), "its last output: b | c | d");
        assert_eq!(of(&format!("token {}", "x".repeat(50_000))).summary(), "its last output: token…");
    }
}
