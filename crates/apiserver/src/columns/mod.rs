//! The columns that `kubectl get` shows, which the server works out.

mod age;
mod cluster;
mod custom;
mod event;
mod json_path;
mod network;
mod pod;
#[cfg(test)]
mod tests;
mod workloads;

use reconcile_sim_tree::{Text, Value};

use self::custom::CustomColumn;
use crate::{Resource, Selector};

const NONE: &str = "<none>";
const UNSET: &str = "<unset>";
const UNKNOWN: &str = "<unknown>";

const NAME: Column = Column::text("Name", "metadata.name", "");
const AGE: Column = Column::computed("Age", |row| row.age("metadata.creationTimestamp"));

/// The columns of one kind.
pub struct Columns {
    built_in: &'static [Column],
    custom: Vec<CustomColumn>,
}

impl Columns {
    /// Those of the real server for common kinds and custom resources, and the name and the age for the rest.
    pub fn of(resource: &Resource) -> Self {
        match &resource.custom {
            Some(custom) => Self { built_in: &[NAME], custom: CustomColumn::all(&custom.printer_columns) },
            None => Self::of_built_in(&resource.kind),
        }
    }

    /// Those of a built-in kind, which may be `Scale`.
    pub fn of_built_in(kind: &str) -> Self {
        let own = workloads::columns(kind).or_else(|| network::columns(kind)).or_else(|| cluster::columns(kind));
        Self { built_in: own.unwrap_or(&[NAME, AGE]), custom: Vec::new() }
    }

    /// A Table's `columnDefinitions`.
    pub fn definitions(&self) -> Value {
        let built_in = self.built_in.iter().map(|column| {
            let is_name = column.name == NAME.name;
            definition(column.name, column.ty, if is_name { "name" } else { "" }, "", column.is_wide.into())
        });
        Value::list(built_in.chain(self.custom.iter().map(|column| column.definition.clone())))
    }

    /// An object's `cells`, when it is `now` seconds since 1970.
    pub fn cells(&self, object: &Value, now: i64) -> Value {
        let row = Row { object, now };
        let built_in = self.built_in.iter().map(|column| column.cell(&row));
        Value::list(built_in.chain(self.custom.iter().map(|column| column.cell(object, now))))
    }
}

fn definition(name: &str, ty: &str, format: &str, description: &str, priority: i64) -> Value {
    let texts = [("name", name), ("type", ty), ("format", format), ("description", description)];
    Value::map(texts.map(|(key, text)| (key, text.into())).into_iter().chain([("priority", priority.into())]))
}

struct Column {
    name: &'static str,
    ty: &'static str,
    /// Whether only `-o wide` shows it.
    is_wide: bool,
    source: Source,
}

enum Source {
    /// A dotted path, and what to show if nothing is there.
    Text(&'static str, &'static str),
    Number(&'static str),
    Flag(&'static str),
    /// How many items or entries lie at these paths.
    Count(&'static [&'static str]),
    Counted(fn(&Row) -> i64),
    Computed(fn(&Row) -> String),
}

impl Column {
    const fn new(name: &'static str, ty: &'static str, source: Source) -> Self {
        Self { name, ty, is_wide: false, source }
    }

    const fn text(name: &'static str, path: &'static str, otherwise: &'static str) -> Self {
        Self::new(name, "string", Source::Text(path, otherwise))
    }

    const fn number(name: &'static str, path: &'static str) -> Self {
        Self::new(name, "integer", Source::Number(path))
    }

    const fn flag(name: &'static str, path: &'static str) -> Self {
        Self::new(name, "boolean", Source::Flag(path))
    }

    const fn count(name: &'static str, paths: &'static [&'static str]) -> Self {
        Self::new(name, "integer", Source::Count(paths))
    }

    const fn computed(name: &'static str, cell: fn(&Row) -> String) -> Self {
        Self::new(name, "string", Source::Computed(cell))
    }

    const fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }

    /// The real server's declared types do not always fit its cells.
    const fn declared(self, ty: &'static str) -> Self {
        Self { ty, ..self }
    }

    fn cell(&self, row: &Row) -> Value {
        match self.source {
            Source::Text(path, otherwise) => row.text(path, otherwise).into(),
            Source::Number(path) => row.at(path).int().into(),
            Source::Flag(path) => row.at(path).is_true().into(),
            Source::Count(paths) => {
                let sizes = paths.iter().map(|path| row.at(path).items().len() + row.at(path).entries().len());
                (sizes.sum::<usize>() as i64).into()
            }
            Source::Counted(count) => count(row).into(),
            Source::Computed(cell) => cell(row).into(),
        }
    }
}

struct Row<'a> {
    object: &'a Value,
    now: i64,
}

impl Row<'_> {
    fn at(&self, path: &str) -> &Value {
        self.object.at(path)
    }

    /// A string or an integer.
    fn text(&self, path: &str, otherwise: &str) -> String {
        self.at(path).as_int().map_or_else(|| or(self.at(path).str(), otherwise), |number| number.to_string())
    }

    fn age(&self, path: &str) -> String {
        age::since(self.at(path), self.now)
    }

    /// One field of each item of a list.
    fn each(&self, path: &str, field: &str) -> String {
        joined(self.at(path).items().iter().map(|item| item.at(field).str()))
    }

    fn condition(&self, name: &str) -> &Value {
        self.at("status.conditions").items().iter().find(|condition| condition["type"] == name).unwrap_or_default()
    }

    fn holds(&self, condition: &str) -> bool {
        self.condition(condition)["status"] == "True"
    }

    fn is_deleted(&self) -> bool {
        self.at("metadata.deletionTimestamp").is_set()
    }

    fn labels(&self, path: &str) -> String {
        or(&Selector::of_labels(self.at(path)).to_string(), NONE)
    }

    fn selector(&self, path: &str) -> String {
        or(&Selector::of(self.at(path)).unwrap_or_default().to_string(), NONE)
    }
}

fn or(text: &str, otherwise: &str) -> String {
    if text.is_empty() { otherwise } else { text }.into()
}

fn joined(parts: impl IntoIterator<Item = impl Into<Text>>) -> String {
    parts.into_iter().map(Into::into).collect::<Vec<Text>>().join(",")
}

/// The first `most` parts, and how many there are besides.
fn some_of(parts: &[String], most: usize, separator: &str) -> String {
    match parts.split_at_checked(most) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} + {} more...", shown.join(separator), rest.len()),
        _ => parts.join(separator),
    }
}
