//! Cutting text into documents, and finding the lines of their parts.

use std::sync::OnceLock;

use reconcile_sim_tree::json::Parsed;
use reconcile_sim_tree::yaml::{self, Lines};
use reconcile_sim_tree::{Step, SyntaxError, Text, Value};

/// As much of a line as a report may show. A file of JSON can be one line.
pub(crate) fn excerpt(line: &str) -> Text {
    const LONGEST: usize = 200;
    line[..line.floor_char_boundary(LONGEST)].into()
}

/// One JSON value or YAML document of a file.
#[derive(Debug)]
pub(crate) struct Document {
    pub(crate) file: Text,
    pub(crate) value: Value,
    text: String,
    lines_before: usize,
    /// JSON is YAML, so the slower YAML reader can work these out if they are ever needed.
    lines: OnceLock<Lines>,
    /// The start of each line, and whether any mentions a Secret. A finding may ask for thousands.
    excerpts: OnceLock<(Vec<Text>, bool)>,
    repeated_keys: Vec<(Text, usize)>,
}

impl Document {
    /// The file's line for a path, or for as much of the path as the document has.
    pub(crate) fn line_of(&self, path: &[Step]) -> usize {
        let mut lines = self.lines.get_or_init(|| yaml::parse(&self.text).unwrap_or_default().lines);
        let mut value = &self.value;
        for step in path {
            let inner = match step {
                Step::Field(name) => lines.key(name).zip(value.get(name)),
                _ => position(value.items(), step).and_then(|index| lines.item(index).zip(value.items().get(index))),
            };
            let Some(inner) = inner else { break };
            (lines, value) = inner;
        }
        self.lines_before + lines.line.max(1)
    }

    /// The start of one of the file's lines, if that is in this document.
    pub(crate) fn line(&self, number: usize) -> Option<&str> {
        self.excerpts().0.get(number.checked_sub(self.lines_before + 1)?).map(Text::as_str)
    }

    fn excerpts(&self) -> &(Vec<Text>, bool) {
        self.excerpts.get_or_init(|| (self.text.lines().map(excerpt).collect(), self.text.contains("Secret")))
    }

    /// The file that Helm says it has rendered this from.
    pub(crate) fn rendered_from(&self) -> Option<&str> {
        self.text.lines().find_map(|line| line.strip_prefix("# Source: ")).map(str::trim)
    }

    /// Whether it may hold a Secret's values.
    pub(crate) fn mentions_secret(&self) -> bool {
        self.excerpts().1
    }

    /// Whether all of a path is written in it.
    pub(crate) fn has(&self, path: &[Step]) -> bool {
        let inner = |value, step: &Step| match step {
            Step::Field(name) => Value::get(value, name),
            _ => value.items().get(position(value.items(), step)?),
        };
        path.iter().try_fold(&self.value, inner).is_some()
    }

    /// Each repeated key with its line. A second `apiVersion` and `kind` at the top mean that two objects ran together.
    pub(super) fn warnings(&self) -> Vec<(usize, String)> {
        let repeat_at_top = |name: &str| {
            let line = self.line_of(&[Step::Field(name.into())]);
            self.repeated_keys.contains(&(name.into(), line)).then_some(line)
        };
        if !self.repeated_keys.is_empty()
            && let Some((version, kind)) = repeat_at_top("apiVersion").zip(repeat_at_top("kind"))
        {
            return vec![(version.min(kind), "a `---` seems to be missing here, so the object above is lost".into())];
        }
        self.repeated_keys
            .iter()
            .map(|(key, line)| (*line, format!("the key {key:?} is repeated, and the last one wins")))
            .collect()
    }
}

fn position(items: &[Value], step: &Step) -> Option<usize> {
    let (key, number) = match step {
        Step::Field(_) => return None,
        Step::Index(index) => return Some(*index),
        Step::Item(value) => return items.iter().position(|item| item == value),
        Step::Key(key) => (key, 1),
        Step::Repeat(key, number) => (key, *number),
    };
    // A manifest may leave out a key that has a default, such as a port's protocol.
    let has_key =
        |item: &Value| key.entries().iter().all(|(name, value)| item.get(name).is_none_or(|own| own == value));
    (0..items.len()).filter(|&index| has_key(&items[index])).nth(number.checked_sub(1)?)
}

pub(super) fn documents(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let start = text.trim_start();
    let opens_as_json = start.starts_with(['{', '['])
        && start.trim_start_matches(|c: char| matches!(c, '{' | '[') || c.is_whitespace()).starts_with('"');
    if !opens_as_json {
        return yaml_documents(text);
    }
    // YAML forgives a trailing comma or a comment. If it cannot, JSON's complaint is the one that names the mistake.
    let json_error = match json_documents(text) {
        Ok(documents) => return Ok(documents),
        Err(error) => error,
    };
    yaml_documents(text).map_err(|yaml_error| if text.contains("\n---") { yaml_error } else { json_error })
}

fn json_documents(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Parsed>();
    let mut documents = Vec::new();
    let mut start = 0;
    let mut lines_before = 0;
    while let Some(parsed) = stream.next().transpose()? {
        let own_text = &text[start..stream.byte_offset()];
        let repeats = if parsed.repeated_keys.is_empty() {
            Vec::new()
        } else {
            let unplaced = |_| parsed.repeated_keys.into_iter().map(|key| (key, 1)).collect();
            yaml::parse(own_text).map_or_else(unplaced, |document| document.repeated_keys)
        };
        documents.push(Document {
            file: Text::default(),
            value: parsed.value.with_whole_floats_as_integers(),
            text: own_text.into(),
            lines_before,
            lines: OnceLock::new(),
            excerpts: OnceLock::new(),
            repeated_keys: moved_down(repeats, lines_before),
        });
        start = stream.byte_offset();
        lines_before += own_text.matches('\n').count();
    }
    Ok(documents)
}

/// kubectl silently drops what stands between `...` and the next `---`.
fn line_past_the_end(piece: &str) -> Option<usize> {
    let mut has_ended = false;
    for (index, line) in piece.lines().enumerate() {
        let has_content = !line.trim().is_empty() && !line.trim_start().starts_with(['#', '%']);
        if has_ended && has_content {
            return Some(index + 1);
        }
        has_ended |= line.trim_end() == "...";
    }
    None
}

/// The text is cut at `---` before it is parsed, so documents share no anchors and each may have a byte-order mark.
fn yaml_documents(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let mut documents = Vec::new();
    let mut piece = String::new();
    let mut lines_before = 0;
    for (index, line) in text.split_inclusive('\n').chain(["---"]).enumerate() {
        let line = if piece.is_empty() { line.trim_start_matches('\u{feff}') } else { line };
        // kubectl sees no separator here, and silently drops all that follows.
        if line.contains("\r---") {
            let message = "lines end in a bare carriage return; save the file with LF or CRLF".into();
            return Err(SyntaxError { line: index + 1, message });
        }
        let Some(rest) = line.strip_prefix("---").map(str::trim) else {
            piece.push_str(line);
            continue;
        };
        if !rest.is_empty() && !rest.starts_with('#') {
            return Err(SyntaxError { line: index + 1, message: "only a comment may follow `---`".into() });
        }
        let text = std::mem::take(&mut piece);
        if let Some(line) = line_past_the_end(&text) {
            return Err(SyntaxError {
                line: lines_before + line,
                message: "a document that follows `...` needs a `---`".into(),
            });
        }
        let parsed = yaml::parse(&text).map_err(|error| SyntaxError { line: lines_before + error.line, ..error })?;
        if parsed.value.is_set() {
            let repeated_keys = moved_down(parsed.repeated_keys, lines_before);
            documents.push(Document {
                file: Text::default(),
                value: parsed.value,
                text,
                lines_before,
                lines: parsed.lines.into(),
                excerpts: OnceLock::new(),
                repeated_keys,
            });
        }
        lines_before = index + 1;
    }
    Ok(documents)
}

fn moved_down(keys: Vec<(Text, usize)>, lines: usize) -> Vec<(Text, usize)> {
    keys.into_iter().map(|(key, line)| (key, line + lines)).collect()
}
