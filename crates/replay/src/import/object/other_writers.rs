//! Everyone else's writes, as requests that can be sent to another cluster.

use reconcile_sim_apiserver::{Request, Subresource, Verb};
use reconcile_sim_simulator::{Action, Event, OPERATOR, SETUP, Timing, WriteRecord};
use reconcile_sim_tree::{Text, Value, tree};

use super::caveats::{AS_PATCHES, PATCH_TYPE};
use super::{Translator, has_request, replicas};
use crate::import::patch::Patch;

/// The manager of what others wrote before the log starts.
pub(super) const EARLIER: &str = "earlier-writers";
/// The manager of a change that a watch gives no owner for.
const UNKNOWN: &str = "unknown-writer";

impl Translator<'_> {
    pub(super) fn foreign_write(&mut self, record: &WriteRecord, is_creation: bool, before: &Value, sent: &Value) {
        let request = |verb, body| Request::new(verb, self.target.clone(), manager(record), body);
        let request = match record.action {
            _ if record.subresource == "scale" => {
                let body = tree!({"spec": {"replicas": replicas(record)}});
                Request { subresource: Some(Subresource::Scale), ..request(Verb::MergePatch, body) }
            }
            Action::Known(Verb::Apply) if record.request.is_map() => {
                request(Verb::Apply, self.content(&record.request))
            }
            _ if is_creation => request(Verb::Create, self.portable(sent)),
            Action::Known(Verb::Update) | Action::Change => {
                return self.write_change(manager(record), before, &self.known.live.clone());
            }
            _ if !has_request(record) => {
                return self.write_change(manager(record), before, sent);
            }
            _ => {
                let Patch { verb, body } = Patch::sent(record, before, self.resource);
                if verb != Verb::JsonPatch {
                    self.assume(PATCH_TYPE);
                }
                request(verb, body)
            }
        };
        self.write(request);
    }

    pub(super) fn write_change(&mut self, manager: Text, before: &Value, after: &Value) {
        if before != after {
            let Patch { verb, body } = Patch::between(before, after, self.resource);
            if manager != EARLIER {
                self.assume(AS_PATCHES);
            }
            self.write(Request::new(verb, self.target.clone(), manager, body));
        }
    }

    pub(super) fn write(&mut self, request: Request) {
        self.known.is_changed_by_others = true;
        self.push_event(Event::Write(request, Timing::Once));
    }
}

/// Two names are taken in a replay, and must not be mistaken for another writer's.
pub(super) fn manager(record: &WriteRecord) -> Text {
    match record.manager.as_str() {
        "" if record.writer.is_empty() => UNKNOWN.into(),
        "" => record.writer.clone(),
        OPERATOR | SETUP => format!("other-{}", record.manager).into(),
        _ => record.manager.clone(),
    }
}
