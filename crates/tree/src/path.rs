//! Paths to fields, spelled as in server-side apply's conflict messages.

use std::fmt;
use std::ops::Deref;

use crate::{Map, Text, Value};

/// One step down from a map or a list.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// A field or a map key: `.image`.
    Field(Text),
    /// The list item with these key fields: `[name="web"]`.
    Key(Map),
    /// A later item with the same key fields, counted from 2: `[name="MODE"]#2`.
    Repeat(Map, usize),
    /// The item of a set: `[="example.com/cleanup"]`.
    Item(Value),
    /// A position in a list: `[0]`.
    Index(usize),
}

impl Step {
    /// The field's name, if this step is a field.
    pub fn field(&self) -> Option<&str> {
        if let Self::Field(name) = self { Some(name) } else { None }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Field(name) => [".", name].iter().try_for_each(|part| f.write_str(part)),
            Self::Key(key) => write_key(key, f),
            Self::Repeat(key, number) => write_key(key, f).and_then(|()| write!(f, "#{number}")),
            Self::Item(value) => write!(f, "[={value}]"),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}

fn write_key(key: &Map, f: &mut fmt::Formatter) -> fmt::Result {
    f.write_str("[")?;
    for (index, (name, value)) in key.entries().iter().enumerate() {
        write!(f, "{}{name}={value}", if index == 0 { "" } else { "," })?;
    }
    f.write_str("]")
}

/// The way from an object to one of its fields: `.spec.containers[name="web"].image`.
///
/// Paths sort so that everything under a path directly follows it.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FieldPath(Vec<Step>);

impl FieldPath {
    /// The path through the fields of a dotted name.
    pub fn of_fields(dotted: &str) -> Self {
        Self(dotted.split('.').map(|name| Step::Field(name.into())).collect())
    }

    /// Goes one step down.
    pub fn push(&mut self, step: Step) {
        self.0.push(step);
    }

    /// Goes one step up.
    pub fn pop(&mut self) {
        self.0.pop();
    }

    /// The name of the field at the end, if the path ends in one.
    pub fn last_field(&self) -> Option<&str> {
        self.last()?.field()
    }

    /// Whether the path starts with the fields of a dotted name.
    pub fn is_under(&self, dotted: &str) -> bool {
        let mut steps = self.iter();
        dotted.split('.').all(|name| steps.next().and_then(Step::field) == Some(name))
    }
}

impl Deref for FieldPath {
    type Target = [Step];

    fn deref(&self) -> &[Step] {
        &self.0
    }
}

impl std::borrow::Borrow<[Step]> for FieldPath {
    fn borrow(&self) -> &[Step] {
        self
    }
}

impl From<&[Step]> for FieldPath {
    fn from(steps: &[Step]) -> Self {
        Self(steps.to_vec())
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.iter().try_for_each(|step| step.fmt(f))
    }
}
