//! Everyone else's writes, as requests that can be sent to another cluster.

use reconcile_sim_apiserver::{Request, Subresource, Verb};
use reconcile_sim_simulator::conduct::{Action, Sighting};
use reconcile_sim_simulator::{Event, OPERATOR, SETUP, Timing};
use reconcile_sim_tree::{Text, Value, tree};

use super::remarks::{AS_PATCHES, PATCH_TYPE};
use super::{Story, has_request, replicas};
use crate::import::patch::Patch;

/// The manager of what others wrote before the log starts.
pub(super) const EARLIER: &str = "earlier-writers";
/// The manager of a change that a watch gives no owner for.
const UNKNOWN: &str = "unknown-writer";

impl Story<'_> {
    pub(super) fn foreign_write(&mut self, sighting: &Sighting, is_creation: bool, before: &Value, sent: &Value) {
        let request = |verb, body| Request::new(verb, self.target.clone(), manager(sighting), body);
        let request = match sighting.action {
            _ if sighting.subresource == "scale" => {
                let body = tree!({"spec": {"replicas": replicas(sighting)}});
                Request { subresource: Some(Subresource::Scale), ..request(Verb::MergePatch, body) }
            }
            Action::Known(Verb::Apply) if sighting.request.is_map() => {
                request(Verb::Apply, self.content(&sighting.request))
            }
            _ if is_creation => request(Verb::Create, self.portable(sent)),
            Action::Known(Verb::Update) | Action::Change => {
                return self.write_change(manager(sighting), before, &self.known.live.clone());
            }
            _ if !has_request(sighting) => {
                return self.write_change(manager(sighting), before, sent);
            }
            _ => {
                let Patch { verb, body } = Patch::sent(sighting, before, self.resource);
                self.told.inferred.extend((verb != Verb::JsonPatch).then_some(PATCH_TYPE));
                request(verb, body)
            }
        };
        self.write(request);
    }

    pub(super) fn write_change(&mut self, manager: Text, before: &Value, after: &Value) {
        if before != after {
            let Patch { verb, body } = Patch::between(before, after, self.resource);
            self.told.inferred.extend((manager != EARLIER).then_some(AS_PATCHES));
            self.write(Request::new(verb, self.target.clone(), manager, body));
        }
    }

    pub(super) fn write(&mut self, request: Request) {
        self.known.is_disturbed = true;
        self.tell(Event::Write(request, Timing::Once));
    }
}

/// Two names are taken in a replay, and must not be mistaken for another writer's.
pub(super) fn manager(sighting: &Sighting) -> Text {
    match sighting.manager.as_str() {
        "" if sighting.writer.is_empty() => UNKNOWN.into(),
        "" => sighting.writer.clone(),
        OPERATOR | SETUP => format!("other-{}", sighting.manager).into(),
        _ => sighting.manager.clone(),
    }
}
