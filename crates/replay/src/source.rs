//! The one reader of files into documents. It reads as kubectl does.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use reconcile_sim_tree::json::Parsed;
use reconcile_sim_tree::yaml::{self, Lines};
use reconcile_sim_tree::{Step, SyntaxError, Text, Value};

use crate::Diagnostic;
use crate::diagnostic::Fault;

const MAX_FILE_BYTES: u64 = 64 << 20;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// The files that a path stands for: itself, or a folder's JSON and YAML files by name, without subfolders.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let listed = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = listed.map_err(|error| unreadable(path, &error))?;
    files.retain(|file| {
        !file.is_dir() && file.extension().is_some_and(|end| EXTENSIONS.iter().any(|known| end == *known))
    });
    if files.is_empty() {
        return Err(Diagnostic::new(path.display(), None, "the folder holds no .json, .yaml or .yml file"));
    }
    files.sort();
    Ok(files)
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(path.display(), None, format!("cannot be read: {error}"))
}

/// The documents of one file.
#[derive(Debug)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) documents: Vec<Document>,
}

impl Source {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        read.map_err(|error| unreadable(path, &error))?;
        Self::parse(&path.display().to_string(), &bytes)
    }

    /// Reads bytes that messages will call `name`. Their content decides the syntax, not the name.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self, Diagnostic> {
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(Diagnostic::new(name, None, format!("larger than the limit of {} MiB", MAX_FILE_BYTES >> 20)));
        }
        let mut text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
        if !text.ends_with('\n') {
            text.push('\n');
        }
        let documents = documents(&text).map_err(|error| Diagnostic::new(name, Some(error.line), error.message))?;
        Ok(Self { name: name.into(), documents })
    }

    /// What was read, but may not mean what its author thinks.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        self.documents.iter().flat_map(|document| &document.repeated_keys).map(|(key, line)| {
            Diagnostic::new(&self.name, Some(*line), format!("the key {key:?} is repeated, and the last one wins"))
        })
    }

    pub(crate) fn locate(&self, document: &Document, fault: Fault) -> Diagnostic {
        let line = document.line_of(&fault.place);
        Diagnostic { place: fault.place[..].into(), ..Diagnostic::new(&self.name, Some(line), fault.cause) }
    }
}

/// One JSON value or YAML document of a file.
#[derive(Debug)]
pub(crate) struct Document {
    pub(crate) value: Value,
    text: String,
    lines_before: usize,
    /// JSON is YAML, so the slower YAML reader can work these out if they are ever needed.
    lines: OnceLock<Lines>,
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

fn documents(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let start = text.trim_start();
    let opens_as_json = start.starts_with(['{', '['])
        && start.trim_start_matches(|c: char| matches!(c, '{' | '[') || c.is_whitespace()).starts_with('"');
    if !opens_as_json {
        return yaml_documents(text);
    }
    // YAML forgives a trailing comma or a comment. If it cannot, JSON's complaint is the one that names the slip.
    json_documents(text).or_else(|json_error| {
        yaml_documents(text).map_err(|yaml_error| if text.contains("\n---") { yaml_error } else { json_error })
    })
}

fn json_documents(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<Parsed>();
    let (mut documents, mut start, mut lines_before) = (Vec::new(), 0, 0);
    while let Some(parsed) = stream.next().transpose()? {
        let own_text = &text[start..stream.byte_offset()];
        let repeats = if parsed.repeated_keys.is_empty() {
            Vec::new()
        } else {
            let unplaced = |_| parsed.repeated_keys.into_iter().map(|key| (key, 1)).collect();
            yaml::parse(own_text).map_or_else(unplaced, |document| document.repeated_keys)
        };
        documents.push(Document {
            value: parsed.value.with_whole_floats_as_integers(),
            text: own_text.into(),
            lines_before,
            lines: OnceLock::new(),
            repeated_keys: moved_down(repeats, lines_before),
        });
        start = stream.byte_offset();
        lines_before += own_text.matches('\n').count();
    }
    Ok(documents)
}

/// The text is cut at `---` before it is parsed, so documents share no anchors and each may have a byte-order mark.
fn yaml_documents(text: &str) -> Result<Vec<Document>, SyntaxError> {
    let (mut documents, mut piece, mut lines_before) = (Vec::new(), String::new(), 0);
    for (index, line) in text.split_inclusive('\n').chain(["---"]).enumerate() {
        let line = if piece.is_empty() { line.trim_start_matches('\u{feff}') } else { line };
        let Some(rest) = line.strip_prefix("---").map(str::trim) else {
            piece.push_str(line);
            continue;
        };
        if !rest.is_empty() && !rest.starts_with('#') {
            return Err(SyntaxError { line: index + 1, message: "only a comment may follow `---`".into() });
        }
        let text = std::mem::take(&mut piece);
        let parsed = yaml::parse(&text).map_err(|error| SyntaxError { line: lines_before + error.line, ..error })?;
        if parsed.value.is_set() {
            let repeated_keys = moved_down(parsed.repeated_keys, lines_before);
            documents.push(Document {
                value: parsed.value,
                text,
                lines_before,
                lines: parsed.lines.into(),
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

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::{Map, tree};

    use super::*;

    fn read(text: impl AsRef<[u8]>) -> Source {
        Source::parse("file", text.as_ref()).unwrap()
    }

    fn values(text: impl AsRef<[u8]>) -> Value {
        Value::list(read(text).documents.iter().map(|document| &document.value))
    }

    fn error(text: &str) -> String {
        Source::parse("file", text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn marks_encodings_and_line_ends_change_nothing() {
        let saved = "\u{feff}a: |\r\n  é\r\n  z";
        assert_eq!(values(saved), tree!([{"a": "é\nz\n"}]));
        assert_eq!(values(saved.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), values(saved));
        assert_eq!(values(b"a: \xe9"), tree!([{"a": "\u{fffd}"}]));
    }

    #[test]
    fn content_decides_the_syntax() {
        let both = tree!([{"a": 2}, {"b": 0.5}]);
        assert_eq!(values(r#"{"a": 2.0}{"b": 0.5}"#), both);
        assert_eq!(values("{\"a\": 2,}\n---\n{\"b\": 0.5}"), both);
        assert_eq!(values("---\na: 2\n--- # none\n# here\n---\n\u{feff}b: .5\n---"), both);
    }

    #[test]
    fn syntax_errors_name_the_line_in_the_file() {
        assert!(error("{\n\"a\": \"open,\n\"b\": 1\n}").starts_with("file:3: control character"));
        let alias = error("a: &x 1\n---\nb: 1\nc: *x\n");
        assert!(alias.starts_with("file:4: ") && alias.contains("anchor"), "{alias}");
        assert_eq!(error("a: 1\n--- b: 2\n"), "file:2: only a comment may follow `---`");
    }

    #[test]
    fn paths_lead_to_lines() {
        let key = Map::from_iter([("port", 81.into()), ("protocol", "TCP".into())]);
        let path = [Step::Field("ports".into()), Step::Key(key), Step::Field("absent".into())];
        for text in [
            "a: 1\n---\nports:\n- port: 80\n- port: 81\n",
            "{\"a\": 1}\n{\n\t\"ports\": [\n\t\t{\"port\": 80},\n\t\t{\"port\": 81}]}",
        ] {
            assert_eq!(read(text).documents[1].line_of(&path), 5, "{text}");
        }
    }

    #[test]
    fn a_repeated_key_is_a_warning() {
        for text in ["x: 1\n---\na: 1\na: 2\n", "{\"x\": 1}\n\n{\"a\": 1,\n\"a\": 2}"] {
            let warnings: Vec<_> = read(text).warnings().map(|warning| warning.to_string()).collect();
            assert_eq!(warnings, ["file:4: the key \"a\" is repeated, and the last one wins"]);
        }
    }

    #[test]
    fn size_is_limited() {
        let error = Source::parse("file", &vec![0; MAX_FILE_BYTES as usize + 1]).unwrap_err();
        assert_eq!(error.to_string(), "file: larger than the limit of 64 MiB");
    }
}
