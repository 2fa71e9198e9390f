//! Finding a rendered field in the template that made it. A template is no YAML, so this goes by keys and indentation,
//! and stops at the last key that is written out.

use reconcile_sim_tree::{Step, Text, Value};

use super::Location;
use crate::source::excerpt;

/// One file of a chart.
#[derive(Debug)]
pub struct Template {
    /// As the user would name it.
    pub file: Text,
    /// Empty if it is not at hand, as in a packed chart.
    pub text: String,
}

/// A line that may hold a key. The dash of a list's item counts as indentation.
#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    indent: usize,
    starts_item: bool,
    content: &'a str,
}

impl Line<'_> {
    fn value_of(&self, key: &str) -> Option<&str> {
        let (own, value) = self.content.split_once(':')?;
        (own.trim_matches('"') == key).then(|| value.trim().trim_matches(['"', '\'']))
    }
}

impl Template {
    pub(super) fn locate(&self, object: &Value, path: &[Step]) -> Location {
        let number = self.line_of(object, path);
        let text = number.filter(|_| object["kind"] != "Secret").and_then(|number| self.text.lines().nth(number - 1));
        Location { file: self.file.clone(), line: number.unwrap_or(1), text: text.map(excerpt) }
    }

    fn line_of(&self, object: &Value, path: &[Step]) -> Option<usize> {
        let lines: Vec<_> = self.text.lines().zip(1..).filter_map(|(text, number)| line(text, number)).collect();
        let kind_in = |lines: &[Line]| {
            lines.iter().find(|it| it.indent == 0 && it.value_of("kind") == object["kind"].as_str()).map(|it| it.number)
        };
        let name_fits = |lines: &&[Line]| {
            let name = lines.iter().find_map(|it| it.value_of("name")).unwrap_or_default();
            // The written end of a name such as `{{ .Release.Name }}-data` is all that can be compared.
            let end = name.rsplit("}}").next().unwrap_or_default();
            object.at("metadata.name").str().ends_with(end).then_some(end.len())
        };
        let documents = lines.split(|it| it.content.starts_with("---")).filter(|it| kind_in(it).is_some());
        let mut within = documents.rev().max_by_key(name_fits)?;

        let mut number = kind_in(within)?;
        for step in path {
            let Some((line, inner)) = descend(within, step) else { break };
            (number, within) = (line, inner);
        }
        Some(number)
    }
}

/// None for a line that holds only a comment or an action.
fn line(text: &str, number: usize) -> Option<Line<'_>> {
    let unindented = text.trim_start();
    let content = unindented.strip_prefix("- ").unwrap_or(unindented).trim_start();
    let is_empty = content.is_empty() || content.starts_with('#') || content.starts_with("{{");
    let (indent, starts_item) = (text.len() - content.len(), content.len() < unindented.len());
    (!is_empty).then_some(Line { number, indent, starts_item, content })
}

/// The line of one part of a map or a list, and the lines inside that part.
fn descend<'a, 'b>(lines: &'a [Line<'b>], step: &Step) -> Option<(usize, &'a [Line<'b>])> {
    let level = lines.iter().map(|it| it.indent).min()?;
    let has = |item: &[Line], key: &str, value: &Value| {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        item.iter().any(|it| it.indent == level && it.value_of(key) == Some(&text))
    };
    let items: Vec<_> = lines.chunk_by(|_, next| !(next.starts_item && next.indent == level)).collect();
    let item = match (step, items.as_slice()) {
        (Step::Field(name), _) => {
            let start = lines.iter().position(|it| it.indent == level && it.value_of(name).is_some())?;
            let length = lines[start + 1..].iter().take_while(|it| it.indent > level).count();
            return Some((lines[start].number, &lines[start + 1..][..length]));
        }
        (_, [only]) => only,
        (Step::Key(key), _) => items.iter().find(|it| key.entries().iter().any(|(key, value)| has(it, key, value)))?,
        (Step::Index(index), _) => items.get(*index)?,
        (Step::Repeat(..) | Step::Item(_), _) => return None,
    };
    Some((item[0].number, item))
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::{FieldPath, Map, tree};

    use super::*;

    const TEXT: &str = "\
kind: Deployment
metadata:
  name: {{ .Release.Name }}
---
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
  labels:
    {{- include \"labels\" . | nindent 4 }}
spec:
  {{- if .Values.on }}
  containers:
  - name: proxy
    image: a
  - image: b
    name: web
  {{- end }}
";

    fn line(name: &str, path: &[Step]) -> usize {
        let template = Template { file: "t".into(), text: TEXT.into() };
        template.locate(&tree!({"kind": "Deployment", "metadata": {"name": name}}), path).line
    }

    #[test]
    fn a_field_is_found_by_its_object_its_keys_and_its_item() {
        let mut image = FieldPath::of_fields("spec.containers");
        image.push(Step::Key(Map::from_iter([("name", "web".into())])));
        image.push(Step::Field("image".into()));
        assert_eq!(line("shop-web", &image), 15);
        assert_eq!(line("shop", &image), 1);
    }

    #[test]
    fn what_an_action_writes_is_found_at_the_key_above_it() {
        assert_eq!(line("shop-web", &FieldPath::of_fields("metadata.labels.app")), 8);
    }
}
