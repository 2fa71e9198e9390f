//! One event of `audit.k8s.io/v1`.

use reconcile_sim_apiserver::{Status, Target, Verb};
use reconcile_sim_simulator::{Action, WriteRecord};
use reconcile_sim_tree::json::parse_stored;
use reconcile_sim_tree::{Text, Value};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// JSON never holds this as it is.
const SEPARATOR: char = '\0';

/// Bodies stay text until the second pass, since most lines are not wanted at all.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Event<'a> {
    #[serde(rename = "auditID")]
    pub(super) audit_id: Text,
    stage: Text,
    verb: Text,
    #[serde(default)]
    pub(super) stage_timestamp: Text,
    #[serde(default, rename = "requestURI")]
    request_uri: String,
    #[serde(default)]
    user: User,
    impersonated_user: Option<User>,
    #[serde(default)]
    user_agent: Text,
    #[serde(default)]
    pub(super) object_ref: ObjectRef,
    #[serde(borrow, skip_serializing)]
    response_status: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing)]
    request_object: Option<&'a RawValue>,
    #[serde(borrow, skip_serializing)]
    response_object: Option<&'a RawValue>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct User {
    username: Text,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ObjectRef {
    pub(super) api_group: Text,
    pub(super) api_version: Text,
    pub(super) resource: Text,
    pub(super) namespace: Text,
    pub(super) name: Text,
    subresource: Text,
    resource_version: Text,
}

/// What the first pass needs of a body.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Head {
    kind: Text,
    metadata: Names,
    dry_run: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Names {
    name: Text,
    generate_name: Text,
}

fn head(body: Option<&RawValue>) -> Head {
    body.and_then(|body| serde_json::from_str(body.get()).ok()).unwrap_or_default()
}

impl Event<'_> {
    /// Whether it is the end of a request that could have changed one stored object.
    pub(super) fn is_write(&self) -> bool {
        let ObjectRef { api_group, resource, subresource, .. } = &self.object_ref;
        let is_review = matches!(api_group.as_str(), "authentication.k8s.io" | "authorization.k8s.io");
        let is_action = matches!(subresource.as_str(), "attach" | "exec" | "portforward" | "proxy" | "token");
        self.stage == "ResponseComplete"
            && matches!(self.verb.as_str(), "create" | "update" | "patch" | "delete")
            && !(resource.is_empty() || is_review || is_action || self.is_dry_run())
    }

    fn is_dry_run(&self) -> bool {
        self.parameter("dryRun").is_some() || (self.verb == "delete" && !head(self.request_object).dry_run.is_empty())
    }

    fn parameter(&self, name: &str) -> Option<Text> {
        let (_, query) = self.request_uri.split_once('?')?;
        let (_, value) =
            form_urlencoded::parse(query.as_bytes()).find(|(key, value)| key == name && !value.is_empty())?;
        Some(value.into())
    }

    /// The kind of its resource, if a body gives it.
    pub(super) fn kind(&self) -> Option<Text> {
        if !matches!(&*self.object_ref.subresource, "" | "status") {
            return None;
        }
        let mut kinds = [self.response_object, self.request_object].into_iter().map(|body| head(body).kind);
        let is_other_kind = |kind: &str| matches!(kind, "" | "Status" | "DeleteOptions" | "Table");
        let kind = kinds.find(|kind| !is_other_kind(kind) && !kind.starts_with("PartialObjectMetadata"))?;
        if self.verb == "list" { kind.strip_suffix("List").map(Text::from) } else { Some(kind) }
    }

    /// A create may leave the name to the server. Then all refusals with one prefix count as one object's.
    pub(super) fn name(&self) -> Text {
        if !self.object_ref.name.is_empty() {
            return self.object_ref.name.clone();
        }
        let Names { name, generate_name } = head(self.request_object).metadata;
        [head(self.response_object).metadata.name, name, generate_name]
            .into_iter()
            .find(|it| !it.is_empty())
            .unwrap_or_default()
    }

    /// Its text in the spool, where each body stands apart so that it is not scanned twice.
    pub(super) fn pack(&self) -> String {
        let head = serde_json::to_string(self).expect("every key is a string");
        let bodies =
            [self.response_status, self.request_object, self.response_object].map(|it| it.map_or("", RawValue::get));
        [head.as_str(), bodies[0], bodies[1], bodies[2]].join(&SEPARATOR.to_string())
    }

    /// `target` takes the API version. The time is left to the caller.
    pub(super) fn unpack(packed: &str, target: impl FnOnce(&str) -> Target) -> serde_json::Result<WriteRecord> {
        let mut parts = packed.split(SEPARATOR);
        let event: Event = serde_json::from_str(parts.next().unwrap_or_default())?;
        // A body past the limit of nesting counts as not logged, as does a provider's note in place of one.
        let body =
            |_| parts.next().filter(|text| text.starts_with(['{', '['])).and_then(|text| parse_stored(text).ok());
        let bodies = std::array::from_fn(body).map(Option::unwrap_or_default);
        let target = target(&event.object_ref.api_version);
        Ok(event.into_record(target, bodies))
    }

    fn into_record(self, target: Target, [status, request, mut response]: [Value; 3]) -> WriteRecord {
        let code = status["code"].as_int().and_then(|code| u16::try_from(code).ok()).unwrap_or(200);
        // A client that asks for metadata alone is answered with less than the object.
        if code >= 400 || !response["metadata"]["name"].is_set() || response["kind"] == "PartialObjectMetadata" {
            response = Value::Null;
        }
        let agent = self.user_agent.split('/').next().unwrap_or_default();
        let manager = self.parameter("fieldManager").unwrap_or_else(|| agent.into());
        let user = &self.impersonated_user.as_ref().unwrap_or(&self.user).username;
        let sent_version = if self.verb != "update" {
            ""
        } else if self.object_ref.resource_version.is_empty() {
            request.at("metadata.resourceVersion").str()
        } else {
            &self.object_ref.resource_version
        };
        WriteRecord {
            writer: if user.starts_with("system:") { user.clone() } else { format!("{user}/{manager}").into() },
            action: self.action(&request, &response, &manager),
            manager,
            target,
            status: code,
            refusal: (code >= 400).then(|| Status::from_value(code, &status)),
            sent_version: sent_version.into(),
            subresource: self.object_ref.subresource,
            request,
            response,
            audit_id: self.audit_id,
            ..WriteRecord::default()
        }
    }

    fn action(&self, request: &Value, response: &Value, manager: &str) -> Action {
        let applies = |entry: &Value| entry["manager"] == manager && entry["operation"] == "Apply";
        let is_applier = || response.at("metadata.managedFields").items().iter().any(applies);
        match Verb::named(&self.verb) {
            Some(verb) => Action::Known(verb),
            None if request.is_list() => Action::Known(Verb::JsonPatch),
            // Only an apply may carry `force`.
            None if self.parameter("force").is_some() || (request["kind"].is_set() && is_applier()) => {
                Action::Known(Verb::Apply)
            }
            None => Action::Patch,
        }
    }
}
