//! Who last set each field. It goes by the writes, since managedFields credit defaults to whoever wrote.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use reconcile_sim_journal::{Reader, Step, WriteFilter};
use reconcile_sim_simulator::Effect;
use reconcile_sim_simulator::inspect;
use reconcile_sim_tree::{self as tree, FieldPath, Value};
use serde::Serialize;
use serde_json::json;

use super::Format;
use crate::error::Error;
use crate::reading::describe_value;
use crate::report::{Column, JSON_VERSION, Page};
use crate::terminal::{self, PLAIN};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Field {
    path: String,
    value: Value,
    seq: usize,
    manager: String,
    /// Whether the request lacked it, so that the server or a webhook put it there.
    filled_in: bool,
}

pub(super) fn print(
    reader: &Reader,
    filter: &WriteFilter,
    mut unexplained: Vec<(FieldPath, Value)>,
    format: Format,
) -> Result<(), Error> {
    let mut fields = BTreeMap::new();
    let mut first_seq = 0;
    reader.walk_back(filter, usize::MAX, |step| {
        first_seq = step.write.seq;
        if matches!(step.write.effect, Effect::NoOp | Effect::Refused) {
            return ControlFlow::Continue(());
        }
        let before = leaves(&step, &step.before);
        let sent = leaves(&step, &step.write.request);
        for (path, value) in unexplained.extract_if(.., |(path, value)| before.get(path) != Some(value)) {
            let filled_in = is_filled_in(&step, &sent, &path);
            let field = Field { path: path.to_string(), value, seq: step.write.seq, manager: setter(&step), filled_in };
            fields.insert(path, field);
        }
        if unexplained.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    // The object was there from the start, and no write has changed these.
    for (path, value) in unexplained {
        let manager = "(before the run)".into();
        let field = Field { path: path.to_string(), value, seq: first_seq, manager, filled_in: false };
        fields.insert(path, field);
    }
    let fields: Vec<_> = fields.into_values().collect();
    match format {
        Format::Json => terminal::print_json(&json!({"version": JSON_VERSION, "fields": fields})),
        Format::Text => terminal::print(&text(&fields)),
    }
}

fn leaves(step: &Step, object: &Value) -> BTreeMap<FieldPath, Value> {
    inspect::leaves(&step.ty, object).into_iter().collect()
}

/// The first that a log shows of an older object is not that write's doing.
fn setter(Step { write, before, .. }: &Step) -> String {
    if before.is_null() && write.status != 201 { "(before the log)".into() } else { write.manager.clone() }
}

/// It can be told only from a request that is shaped like the object.
fn is_filled_in(Step { write, .. }: &Step, sent: &BTreeMap<FieldPath, Value>, path: &FieldPath) -> bool {
    let is_like_object = write.request.is_map() && write.subresource.as_deref() != Some("scale");
    // The fields under a path sort right after it.
    let is_sent = sent.range::<FieldPath, _>(path..).next().is_some_and(|(next, _)| next.starts_with(path));
    let is_string_data = match &**path {
        [tree::Step::Field(data), tree::Step::Field(key)] if write.object.is_secret() && data == "data" => {
            write.request["stringData"][key.as_str()].is_set()
        }
        _ => false,
    };
    is_like_object && write.changed && !is_sent && !is_string_data
}

fn text(fields: &[Field]) -> String {
    let row = |Field { path, value, seq, manager, filled_in }: &Field| {
        let mark = if *filled_in { " *" } else { "" };
        ([seq.to_string(), format!("{manager}{mark}"), format!("{path}: {}", describe_value(value))], PLAIN)
    };
    let mut page = Page::wide();
    let columns = [Column::Number("write"), Column::Text("writer"), Column::Wrapped("field")];
    page.table(&columns, &fields.iter().map(row).collect::<Vec<_>>());
    if fields.iter().any(|field| field.filled_in) {
        page.paragraph("* Not in the request: the server or a webhook filled it in.");
    }
    page.finish()
}
