//! A CRD's `additionalPrinterColumns`.

use reconcile_sim_tree::{Value, tree};

use super::json_path::JsonPath;
use super::{age, definition};
use crate::sources::seconds;

pub(super) struct CustomColumn {
    pub(super) definition: Value,
    path: Option<JsonPath>,
}

impl CustomColumn {
    pub(super) fn all(declared: &Value) -> Vec<Self> {
        match declared.items() {
            [] => vec![Self::new(&tree!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}))],
            columns => columns.iter().map(Self::new).collect(),
        }
    }

    fn new(column: &Value) -> Self {
        let text = |field: &str| column[field].str();
        Self {
            definition: definition(
                text("name"),
                text("type"),
                text("format"),
                text("description"),
                column["priority"].int(),
            ),
            path: JsonPath::parse(text("jsonPath")),
        }
    }

    /// The first value that the path finds, if it has the column's type. Anything can be shown as a string.
    pub(super) fn cell(&self, object: &Value, now: i64) -> Value {
        let Some(path) = &self.path else { return "<not modelled>".into() };
        let Some(&found) = path.find(object).first() else { return Value::Null };
        match (self.definition["type"].str(), found) {
            ("string", Value::Text(_))
            | ("integer" | "number", Value::Int(_))
            | ("number", Value::Float(_))
            | ("boolean", Value::Bool(_)) => found.clone(),
            ("string", Value::Null) => "<no value>".into(),
            ("string", _) => found.to_string().into(),
            ("integer", Value::Float(number)) => (*number as i64).into(),
            ("date", Value::Text(text)) if !text.is_empty() && seconds(found).is_none() => age::INVALID.into(),
            ("date", Value::Text(_)) => age::since(found, now).into(),
            _ => Value::Null,
        }
    }
}
