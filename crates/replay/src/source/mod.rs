//! The one reader of files into documents. It reads as kubectl does.

mod document;

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use reconcile_sim_tree::SyntaxError;
use serde::de::DeserializeOwned;

use self::document::documents;
pub(crate) use self::document::{Document, excerpt};
use crate::Diagnostic;
use crate::decode::decode;
use crate::diagnostic::FieldError;

const MAX_FILE_BYTES: u64 = 64 << 20;
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

pub(crate) fn is_manifest_name(file: &Path) -> bool {
    file.extension().is_some_and(|end| EXTENSIONS.iter().any(|known| end == *known))
}

/// The files that a path stands for: itself, or a folder's JSON and YAML files by name, without subfolders.
pub fn files_at(path: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let listed = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = listed.map_err(|error| unreadable(path, &error))?;
    files.retain(|file| !file.is_dir() && is_manifest_name(file));
    if files.is_empty() {
        return Err(Diagnostic::new(path.display(), None, "the folder holds no .json, .yaml or .yml file"));
    }
    files.sort();
    Ok(files)
}

pub(crate) fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(path.display(), None, format!("cannot be read: {error}"))
}

/// The documents of one file.
#[derive(Debug, Clone)]
pub struct Source {
    pub(crate) name: String,
    pub(crate) documents: Vec<Arc<Document>>,
}

impl Source {
    /// Reads a file.
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        Self::read_from(&path.display().to_string(), File::open(path).map_err(|error| unreadable(path, &error))?)
    }

    pub(crate) fn read_from(name: &str, input: impl Read) -> Result<Self, Diagnostic> {
        let mut bytes = Vec::new();
        input.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(|error| unreadable(name.as_ref(), &error))?;
        Self::parse(name, &bytes)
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
        let documents = documents(&text).map_err(|error| syntax_error(name, &text, error))?;
        let named = documents.into_iter().map(|mut document| {
            document.file = name.into();
            Arc::new(document)
        });
        Ok(Self { name: name.into(), documents: named.collect() })
    }

    /// What was read, but may not mean what its author thinks.
    pub fn warnings(&self) -> impl Iterator<Item = Diagnostic> {
        let warnings = self.documents.iter().flat_map(|document| document.warnings());
        warnings.map(|(line, cause)| Diagnostic::new(&self.name, Some(line), cause))
    }

    /// Fills a type from the file's one document, which must be a `what` of this version.
    pub fn decode_versioned<T: DeserializeOwned>(&self, what: &str, version: u32) -> Result<T, Diagnostic> {
        let [document] = self.documents.as_slice() else {
            return Err(Diagnostic::new(
                &self.name,
                None,
                format!("a {what} is one document, and this has {}", self.documents.len()),
            ));
        };
        let decoded = match document.value["version"].as_int() {
            Some(found) if found == i64::from(version) => decode(&document.value),
            Some(found) => {
                Err(FieldError::at("version", format!("this release reads a {what} of version {version}, not {found}")))
            }
            None if document.value["version"].is_set() => {
                Err(FieldError::at("version", format!("a {what} has the number {version} here, without quotes")))
            }
            None => Err(FieldError::new(format!("this is not a {what}, since it has no version"))),
        };
        decoded.map_err(|error| self.locate(document, error))
    }

    pub(crate) fn locate(&self, document: &Document, error: FieldError) -> Diagnostic {
        let line = document.line_of(&error.place);
        Diagnostic { place: error.place[..].into(), ..Diagnostic::new(&self.name, Some(line), error.cause) }
    }
}

/// These mistakes break the line that they are on, or the one after it.
fn syntax_error(name: &str, text: &str, error: SyntaxError) -> Diagnostic {
    let lines = text.lines().zip(1..=error.line).skip(error.line.saturating_sub(2));
    let mut diagnostic = Diagnostic::new(name, Some(error.line), error.message);
    for (line, number) in lines {
        if let Some(advice) = common_mistake(line) {
            diagnostic = Diagnostic::new(name, Some(number), advice);
        }
    }
    diagnostic
}

fn common_mistake(line: &str) -> Option<&'static str> {
    let has_bare = |mark: &str| line.split_once(mark).is_some_and(|(before, _)| !before.contains(['"', '\'', '#']));
    if has_bare("{{") {
        Some("this looks like a template that was not rendered; render it first, as `helm template CHART` does")
    } else if has_bare(":\u{a0}") {
        Some("a no-break space (U+00A0) follows the colon; use a plain space")
    } else {
        line.trim_start().starts_with("// ").then_some("`//` starts no comment in JSON or YAML; remove the line")
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::{Map, Step, Value, tree};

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
    fn no_document_is_dropped_in_silence() {
        assert!(error("a: 1\r---\rb: 2\r").starts_with("file:1: lines end in a bare carriage return"));
        assert_eq!(error("a: 1\n...\n\nb: 2\n"), "file:4: a document that follows `...` needs a `---`");
        assert_eq!(values("a: 1\n...\n# note\n---\nb: 2\n...\n"), values("a: 1\n---\nb: 2\n"));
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
