//! Version 1 of the trace format, as it stands in a file.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_simulator::{self as simulator, Code, Timing, strategy};
use reconcile_sim_tree::Value;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

pub(super) const VERSION: i64 = 1;

// It is read with raw events, which are then decoded one by one: serde loses the place of a fault inside a tagged enum.
// The doc comments in this file are what editors show.

/// The history of some Kubernetes objects: what an operator wants over time, and what everyone else does to them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "reconcile-sim trace")]
pub(super) struct Trace<E = Event> {
    /// Where an editor finds this schema.
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub(super) schema: Option<String>,
    #[schemars(range(min = 1, max = 1))]
    pub(super) version: Option<i64>,
    pub(super) name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) description: Option<String>,
    pub(super) kubernetes: Option<String>,
    /// Numbered from 0.
    pub(super) events: Vec<E>,
    /// The finding codes that each of these strategies must show. An empty list means clean.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "expectations")]
    pub(super) expect: Option<BTreeMap<String, Vec<String>>>,
}

#[derive(Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub(super) enum Event {
    /// The operator now wants each of these objects as written.
    Deploy(Deploy),
    /// The operator restarts, and wants the same as before.
    Redeploy(Redeploy),
    /// The operator deletes these, and no longer wants them.
    Undeploy(Undeploy),
    /// Someone else sends one request.
    Write(Write),
    /// A mutating webhook is registered from now on.
    Webhook(Webhook),
    /// The operator changes tools.
    Switch(Switch),
    /// The operator's next read or write of the target fails once.
    Fault(Fault),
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
    Switch,
    Fault,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Deploy {
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>", default)]
    pub(super) objects: Vec<Value>,
    /// Manifest files or folders, from the trace's own folder. Their objects follow those in `objects`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) files: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Redeploy {}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Undeploy {
    pub(super) targets: Vec<Target>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Write {
    pub(super) manager: String,
    #[serde(with = "VerbName")]
    pub(super) verb: Verb,
    pub(super) target: Option<Target>,
    #[serde(default, skip_serializing_if = "Value::is_null")]
    #[schemars(with = "serde_json::Value")]
    pub(super) body: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) subresource: Option<Subresource>,
    #[serde(default, with = "TimingName", skip_serializing_if = "is_default")]
    pub(super) timing: Timing,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Switch {
    /// The tool from now on. Without it, that is the strategy under test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "strategy_name")]
    pub(super) strategy: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
#[schemars(inline)]
pub(super) struct Fault {
    #[serde(with = "FaultName")]
    pub(super) fault: simulator::Fault,
    pub(super) target: Target,
    /// How many requests that could meet it go through first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) skip: usize,
    /// Under `sim run`, it waits from the operator's first start.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) at_start: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "simulator::Fault", rename = "fault", rename_all = "kebab-case")]
enum FaultName {
    StaleRead,
    LostAnswer,
    Crash,
    Conflict,
    ServerError,
}

fn strategy_name(_: &mut SchemaGenerator) -> Schema {
    json_schema!({"enum": strategy::built_in().iter().map(|strategy| strategy.name).collect::<Vec<_>>()})
}

fn expectations(generator: &mut SchemaGenerator) -> Schema {
    let codes: Vec<_> = Code::ALL.iter().map(|code| code.name()).collect();
    let names = json_schema!({"anyOf": [strategy_name(generator), {"pattern": r"^own\.[A-Za-z0-9._-]{1,63}$"}]});
    json_schema!({"type": "object", "propertyNames": names, "additionalProperties": {"type": "array", "items": {"enum": codes}}})
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(super) struct Webhook {
    pub(super) name: String,
    pub(super) kinds: Vec<String>,
    pub(super) operations: Vec<Operation>,
    #[schemars(with = "serde_json::Map<String, serde_json::Value>")]
    pub(super) patch: Value,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub(super) struct Target {
    pub(super) api_version: String,
    pub(super) kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) namespace: Option<String>,
    pub(super) name: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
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

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Timing", rename = "timing", rename_all = "kebab-case")]
enum TimingName {
    Once,
    Race,
    Insist,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename = "subresource", rename_all = "kebab-case")]
pub(super) enum Subresource {
    Status,
    Scale,
    // The server has it, but version 1 of the format does not.
    #[serde(skip_deserializing)]
    Finalize,
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "operation", rename_all = "UPPERCASE")]
pub(super) enum Operation {
    Create,
    Update,
}
