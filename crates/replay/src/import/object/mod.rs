//! One object's writes as events.

mod operator;
mod others;
mod remarks;

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Catalog, Request, Resource, Target, Verb};
use reconcile_sim_simulator::Event;
use reconcile_sim_simulator::{Action, Source, WriteRecord};
use reconcile_sim_tree::Value;

use self::others::{EARLIER, manager};
use self::remarks::{CLEANUP, MISFIT, NO_BODY, NO_OBJECT, OTHER_PART, PREDATES, RECREATED, REFUSED, STATUS, WATCHED};
use super::manifest::{content, without_allocations, without_defaults};
use super::patch::Patch;
use super::repeats;

/// Gives each event with the `seq` of its write, and what was inferred or left out.
pub(super) fn translate(
    history: &[WriteRecord],
    target: &Target,
    operator: &str,
    resource: &Resource,
    catalog: &Catalog,
) -> (Vec<(usize, Event)>, Vec<String>) {
    let own = history.iter().filter(|record| record.writer == operator);
    let managers = own.map(|record| record.manager.as_str()).collect();
    let mut story = Story { target, resource, catalog, managers, known: Known::default(), told: Told::default() };
    for record in history {
        story.told.seq = record.seq;
        if let Err(reason) = story.follow(record, record.writer == operator) {
            *story.told.left_out.entry(reason).or_default() += 1;
        }
    }
    let Told { mut events, inferred, left_out, .. } = story.told;
    let mut remarks: Vec<String> = inferred.into_iter().map(Into::into).collect();
    remarks.extend(repeats::fold(&mut events));
    remarks.extend(
        left_out
            .into_iter()
            .map(|(reason, count)| format!("left out {count} write{} {reason}", if count == 1 { "" } else { "s" })),
    );
    (events, remarks)
}

struct Story<'a> {
    target: &'a Target,
    resource: &'a Resource,
    catalog: &'a Catalog,
    /// The operator's field managers.
    managers: BTreeSet<&'a str>,
    known: Known,
    told: Told,
}

/// What the writes so far have shown. Null is not known.
#[derive(Default)]
struct Known {
    /// The content of the stored object.
    live: Value,
    /// The operator's manifest, as of its last accepted write.
    wanted: Value,
    /// The place of the last deploy among the events.
    deploy: Option<usize>,
    /// Whether someone else has written since the operator last did.
    is_disturbed: bool,
    /// How many deploys have followed each other with no other event between.
    deploys_in_a_row: usize,
    /// Whether it was deleted and not created again. A finalizer may still hold it.
    is_deleted: bool,
}

#[derive(Default)]
struct Told {
    seq: usize,
    events: Vec<(usize, Event)>,
    inferred: BTreeSet<&'static str>,
    left_out: BTreeMap<&'static str, usize>,
}

impl Story<'_> {
    /// The error says why the write is left out.
    fn follow(&mut self, record: &WriteRecord, by_operator: bool) -> Result<(), &'static str> {
        let is_refused = record.status >= 400;
        if is_refused && !(by_operator && record.status == 422) {
            return Err(REFUSED);
        }
        if record.action == Action::Known(Verb::Delete) {
            return if is_refused { Err(REFUSED) } else { self.delete(record, by_operator) };
        }
        if !has_body(record) {
            return Err(NO_BODY);
        }
        self.told.inferred.extend((record.source == Source::Watch).then_some(WATCHED));
        let is_new = record.action == Action::Known(Verb::Create) || record.status == 201;
        let is_creation =
            (is_new && record.subresource.is_empty()) || (record.source == Source::Watch && self.known.is_deleted);
        if is_creation {
            (self.known.live, self.known.is_deleted) = (Value::Null, false);
        } else if self.known.live.is_null() {
            self.start_from(self.whole(record).ok_or(NO_OBJECT)?);
            // The start holds this write's effect already, and a JSON Patch cannot be applied twice.
            if record.source == Source::Watch || record.request.is_list() {
                return Ok(());
            }
        }
        let before = self.known.live.clone();
        let sent = self.sent(record, &before);
        let answered = Some(&record.response).filter(|response| !is_refused && response["kind"] == *self.target.kind);
        let answered = answered.map(|response| self.content(response));
        if let Some(after) = answered.as_ref().or(sent.as_ref().ok()).filter(|_| !is_refused) {
            self.known.live = after.clone();
        }

        if record.subresource == "status" || (record.source == Source::Watch && before == self.known.live) {
            // The Deployment controller sets an annotation this way.
            if by_operator || before == self.known.live {
                return Err(STATUS);
            }
            self.write_change(manager(record), &before, &self.known.live.clone());
            return Ok(());
        }
        let sent = sent?;
        if !by_operator || self.known.is_deleted {
            if is_refused {
                return Err(REFUSED);
            }
            self.told.inferred.extend(by_operator.then_some(CLEANUP));
            self.foreign_write(record, is_creation, &before, &sent);
            return Ok(());
        }
        self.own_write(record, is_creation, &before, &sent);
        Ok(())
    }

    /// The object that a write shows in full, if it does.
    fn whole<'s>(&self, record: &'s WriteRecord) -> Option<&'s Value> {
        let sent = (record.action == Action::Known(Verb::Update)).then_some(&record.request);
        let applied = (record.action == Action::Known(Verb::Apply)).then_some(&record.request);
        let mut bodies = [Some(&record.response), sent, applied].into_iter().flatten();
        bodies.find(|body| record.status < 400 && body["kind"] == *self.target.kind)
    }

    /// The content that the request asks for. A watch shows only the result.
    fn sent(&self, record: &WriteRecord, before: &Value) -> Result<Value, &'static str> {
        let WriteRecord { request, response, action, .. } = record;
        let object = match (record.subresource.as_str(), action) {
            ("scale", _) => {
                let mut scaled = before.clone();
                scaled.set(self.resource.replicas_path().ok_or(OTHER_PART)?, replicas(record));
                scaled
            }
            ("status", _) => before.clone(),
            ("", _) if !has_request(record) => response.clone(),
            ("", Action::Known(Verb::Create | Verb::Update)) => request.clone(),
            ("", _) if before.is_null() => request.clone(),
            ("", _) => {
                let patched = Patch::sent(record, before, self.resource).applied_to(before, self.resource);
                patched.or_else(|| self.whole(record).cloned()).ok_or(MISFIT)?
            }
            _ => return Err(OTHER_PART),
        };
        Ok(self.content(&object))
    }

    fn start_from(&mut self, stored: &Value) {
        self.told.inferred.insert(PREDATES);
        self.known.live = self.content(stored);
        let (whole, entries) = (self.portable(&self.known.live), stored.at("metadata.managedFields").items());
        let is_operators = entries.is_empty() || entries.iter().any(|it| self.managers.contains(it["manager"].str()));
        if self.managers.is_empty() || !is_operators {
            return self.write(Request::new(Verb::Create, self.target.clone(), EARLIER, whole));
        }
        let wanted = self.adopted(&self.known.live.clone(), stored);
        self.known.wanted = wanted.clone();
        self.deploy(wanted.clone(), false);
        self.write_change(EARLIER.into(), &wanted, &whole);
        self.known.is_disturbed = false;
    }

    fn delete(&mut self, record: &WriteRecord, by_operator: bool) -> Result<(), &'static str> {
        if self.known.live.is_null() {
            return Err(NO_OBJECT);
        }
        if by_operator {
            self.tell(Event::Undeploy(vec![self.target.clone()]));
            self.known = Known { live: std::mem::take(&mut self.known.live), ..Known::default() };
        } else if !self.known.is_deleted {
            self.told.inferred.extend(self.known.deploy.map(|_| RECREATED));
            self.write(Request::new(Verb::Delete, self.target.clone(), manager(record), Value::Null));
        }
        self.known.is_deleted = true;
        Ok(())
    }

    fn tell(&mut self, event: Event) {
        self.told.events.push((self.told.seq, event));
    }

    /// In the version that the trace uses for this object.
    fn content(&self, object: &Value) -> Value {
        let is_other_version = object["apiVersion"].is_set() && object["apiVersion"] != *self.target.api_version;
        if is_other_version {
            content(&self.resource.convert(object), self.target)
        } else {
            content(object, self.target)
        }
    }

    /// The least manifest that gives this content on any cluster.
    fn portable(&self, content: &Value) -> Value {
        without_defaults(&without_allocations(content.clone(), self.resource), &Value::Null, self.resource)
    }
}

/// Whether the log holds the request's body.
fn has_request(record: &WriteRecord) -> bool {
    record.request.is_map() || record.request.is_list()
}

/// Whether the log holds either body.
pub(super) fn has_body(record: &WriteRecord) -> bool {
    has_request(record) || record.response.is_map()
}

/// A `Scale` leaves out a count of zero.
fn replicas(record: &WriteRecord) -> i64 {
    let scale = if record.response["kind"] == "Scale" { &record.response } else { &record.request };
    scale.get("spec").map_or_else(|| scale[0]["value"].int(), |spec| spec["replicas"].int())
}
