//! Version 1 of the trace format, as it stands in a file.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_simulator::Timing;
use reconcile_sim_tree::Value;
use serde::{Deserialize, Serialize};

pub(super) const VERSION: i64 = 1;

/// It is read with raw events, which are then decoded one by one: serde loses the place of a fault inside a tagged enum.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Trace<E = Event> {
    pub(super) version: Option<i64>,
    pub(super) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<String>,
    pub(super) kubernetes: Option<String>,
    pub(super) events: Vec<E>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) expect: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(super) enum Event {
    Deploy(Deploy),
    Redeploy(Redeploy),
    Undeploy(Undeploy),
    Write(Write),
    Webhook(Webhook),
}

#[derive(Deserialize)]
pub(super) struct Tag {
    pub(super) r#type: EventType,
}

#[derive(Deserialize)]
#[serde(rename = "event type", rename_all = "kebab-case")]
pub(super) enum EventType {
    Deploy,
    Redeploy,
    Undeploy,
    Write,
    Webhook,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Deploy {
    pub(super) objects: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Redeploy {}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Undeploy {
    pub(super) targets: Vec<Target>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Write {
    pub(super) manager: String,
    #[serde(with = "VerbName")]
    pub(super) verb: Verb,
    pub(super) target: Option<Target>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub(super) body: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subresource: Option<Subresource>,
    #[serde(default, with = "TimingName", skip_serializing_if = "is_once")]
    pub(super) timing: Timing,
}

fn is_once(timing: &Timing) -> bool {
    *timing == Timing::Once
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Webhook {
    pub(super) name: String,
    pub(super) kinds: Vec<String>,
    pub(super) operations: Vec<Operation>,
    pub(super) patch: Value,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Target {
    pub(super) api_version: String,
    pub(super) kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Verb", rename = "verb", rename_all = "kebab-case")]
enum VerbName {
    Create,
    Update,
    MergePatch,
    StrategicPatch,
    JsonPatch,
    Apply,
    Delete,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Timing", rename = "timing", rename_all = "kebab-case")]
enum TimingName {
    Once,
    Race,
    Insist,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "subresource", rename_all = "kebab-case")]
pub(super) enum Subresource {
    Status,
    Scale,
    /// The server has it, but version 1 of the format does not.
    #[serde(skip_deserializing)]
    Finalize,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename = "operation", rename_all = "UPPERCASE")]
pub(super) enum Operation {
    Create,
    Update,
}
