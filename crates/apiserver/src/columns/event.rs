//! An Event's columns, which are the same in both of its groups.

use reconcile_sim_tree::Value;

use super::{Column, NAME, Row, Source, age};

pub(super) const COLUMNS: &[Column] = &[
    Column::computed("Last Seen", |row| {
        let last = first_set(row, &["series.lastObservedTime", "lastTimestamp", "deprecatedLastTimestamp"]);
        age::since(if last.is_set() { last } else { first_seen(row) }, row.now)
    }),
    Column::text("Type", "type", ""),
    Column::text("Reason", "reason", ""),
    Column::computed("Object", |row| {
        let kind = subject(row)["kind"].str().to_lowercase();
        subject(row)["name"].as_str().map_or(kind.clone(), |name| format!("{kind}/{name}"))
    }),
    Column::computed("Subobject", |row| subject(row)["fieldPath"].str().into()).wide(),
    Column::computed("Source", source).wide(),
    Column::computed("Message", |row| first_set(row, &["message", "note"]).str().trim().into()),
    Column::computed("First Seen", |row| age::since(first_seen(row), row.now)).wide(),
    Column::new("Count", "string", Source::Counted(count)).wide(),
    NAME.wide(),
];

fn first_set<'a>(row: &'a Row, paths: &[&str]) -> &'a Value {
    paths.iter().map(|path| row.at(path)).find(|value| !value.is_zero()).unwrap_or_default()
}

fn first_seen<'a>(row: &'a Row) -> &'a Value {
    first_set(row, &["firstTimestamp", "deprecatedFirstTimestamp", "eventTime"])
}

fn subject<'a>(row: &'a Row) -> &'a Value {
    first_set(row, &["involvedObject", "regarding"])
}

fn count(row: &Row) -> i64 {
    first_set(row, &["series.count", "count", "deprecatedCount"]).as_int().unwrap_or(1)
}

fn source(row: &Row) -> String {
    let components = ["source.component", "deprecatedSource.component", "reportingComponent", "reportingController"];
    let component = first_set(row, &components).str();
    let instance = first_set(row, &["source.host", "deprecatedSource.host", "reportingInstance"]).as_str();
    instance.map_or(component.into(), |instance| format!("{component}, {instance}"))
}
