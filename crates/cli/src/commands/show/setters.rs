//! Who last set each field. It goes by the writes, since managedFields credit defaults to whoever wrote.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use reconcile_sim_journal::{Reader, Step, WriteFilter};
use reconcile_sim_simulator::inspect;
use reconcile_sim_tree::{FieldPath, Value};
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
    filter: WriteFilter,
    mut unexplained: Vec<(FieldPath, Value)>,
    format: Format,
) -> Result<(), Error> {
    let mut fields = BTreeMap::new();
    reader.walk_back(&WriteFilter { changed: true, ..filter }, usize::MAX, |step| {
        let before: BTreeMap<_, _> = inspect::leaves(&step.ty, &step.before).into_iter().collect();
        for (path, value) in unexplained.extract_if(.., |(path, value)| before.get(path) != Some(value)) {
            let (seq, manager, spelled) = (step.write.seq, setter(&step), path.to_string());
            fields.insert(path, Field { filled_in: is_filled_in(&step, &spelled), path: spelled, value, seq, manager });
        }
        if unexplained.is_empty() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    let fields: Vec<_> = fields.into_values().collect();
    match format {
        Format::Json => terminal::print_json(&json!({"version": JSON_VERSION, "fields": fields})),
        Format::Text => terminal::print(&text(&fields)),
    }
}

/// The first that a log shows of an older object is not that write's doing.
fn setter(Step { write, before, .. }: &Step) -> String {
    if before.is_null() && write.status != 201 { "(before the log)".into() } else { write.manager.clone() }
}

/// It can be told only from a request that is shaped like the object.
fn is_filled_in(Step { write, ty, .. }: &Step, path: &str) -> bool {
    let is_like_object = write.request.is_map() && write.subresource.as_deref() != Some("scale");
    let is_sent = |path: &str| !inspect::select(ty, &write.request, path).is_empty();
    let is_string_data = write.object.is_secret() && is_sent(&path.replacen(".data", ".stringData", 1));
    is_like_object && write.changed && !is_sent(path) && !is_string_data
}

fn text(fields: &[Field]) -> String {
    let row = |Field { path, value, seq, manager, filled_in }: &Field| {
        let mark = if *filled_in { " *" } else { "" };
        ([seq.to_string(), format!("{manager}{mark}"), format!("{path}: {}", describe_value(value))], PLAIN)
    };
    let mut page = Page::default();
    let columns = [Column::Number("write"), Column::Text("writer"), Column::Wrapped("field")];
    page.table(&columns, &fields.iter().map(row).collect::<Vec<_>>());
    if fields.iter().any(|field| field.filled_in) {
        page.paragraph("* Not in the request: the server or a webhook filled it in.");
    }
    page.finish()
}
