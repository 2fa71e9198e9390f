//! The wrappers that providers and tools put around audit events.

use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::parse_stored;

use super::gke;

/// Where a map keeps a list of records: EKS's three exports, Azure's Event Hubs, Google's API, and an `EventList`.
pub(super) const BATCH_KEYS: [&str; 6] = ["events", "logEvents", "results", "records", "entries", "items"];

/// Where a record keeps an event as a string.
const TEXT_KEYS: [&str; 5] = ["message", "@message", "log_s", "log", "properties"];

/// The columns of the tables `AKSAudit` and `AKSAuditAdmin`, and the fields that they came from.
const AKS_COLUMNS: [(&str, &str); 13] = [
    ("AuditId", "auditID"),
    ("Stage", "stage"),
    ("Verb", "verb"),
    ("RequestUri", "requestURI"),
    ("UserAgent", "userAgent"),
    ("TimeGenerated", "stageTimestamp"),
    ("StageReceivedTime", "stageTimestamp"),
    ("User", "user"),
    ("ImpersonatedUser", "impersonatedUser"),
    ("ObjectRef", "objectRef"),
    ("ResponseStatus", "responseStatus"),
    ("RequestObject", "requestObject"),
    ("ResponseObject", "responseObject"),
];

/// What a record turned out to hold.
pub(super) enum Content<'a> {
    /// The text of an audit event, or of another wrapper.
    Text(&'a str),
    /// An object as a watch showed it, and the type of the event if it is given.
    Watched(&'a str, &'a Value),
    Unknown,
}

pub(super) fn unwrap(record: &Value, take: &mut dyn FnMut(Content)) {
    let is_object = |value: &Value| value["kind"].is_set() && value.at("metadata.resourceVersion").is_set();
    let text = TEXT_KEYS.iter().find_map(|key| record.get(key));
    let batch = BATCH_KEYS.iter().find_map(|key| record.get(key).filter(|batch| batch.is_list()));
    // A row of CloudWatch Logs Insights is a list of fields.
    let cell = record.items().iter().find(|cell| cell["field"] == "@message");
    match record {
        Value::Text(text) => take(Content::Text(text)),
        Value::List(_) if let Some(cell) = cell => unwrap(&cell["value"], take),
        Value::List(items) => items.iter().for_each(|item| unwrap(item, take)),
        _ if record["auditID"].is_set() => take(Content::Text(&record.to_string())),
        _ if record["AuditId"].is_set() => take(Content::Text(&from_columns(record).to_string())),
        _ if let Some(event) = gke::event(record) => take(Content::Text(&event.to_string())),
        _ if record["type"].is_set() && record["object"].is_map() => {
            take(Content::Watched(record["type"].str(), &record["object"]));
        }
        _ if let Some(batch) = batch => unwrap(batch, take),
        _ if is_object(record) => take(Content::Watched("", record)),
        _ if let Some(text) = text => unwrap(text, take),
        _ => take(Content::Unknown),
    }
}

fn from_columns(row: &Value) -> Value {
    let mut event = Value::EMPTY_MAP;
    for (column, field) in AKS_COLUMNS {
        let cell = &row[column];
        // A query's result has maps as JSON text. Other text there stands for a body that was too large.
        let holds_map = matches!(field, "user" | "impersonatedUser" | "objectRef") || field.starts_with("response");
        let value = match cell.as_str() {
            Some(text) if holds_map || field == "requestObject" => parse_stored(text).unwrap_or_default(),
            _ => cell.clone(),
        };
        if value.is_set() {
            event.insert(field, value);
        }
    }
    event
}
