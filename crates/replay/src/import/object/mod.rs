//! One object's writes as events.

mod caveats;
mod operator;
mod other_writers;

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Catalog, Request, Resource, Target, Verb};
use reconcile_sim_simulator::{Action, Event, Source, WriteRecord};
use reconcile_sim_tree::Value;

use self::caveats::{
    CLEANUP, NO_BODY, NO_OBJECT, OTHER_SUBRESOURCE, PATCH_DOES_NOT_APPLY, PREDATES, RECREATED, REFUSED, STATUS, WATCHED,
};
use self::other_writers::{EARLIER, manager};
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
    let mut translator =
        Translator { target, resource, catalog, managers, known: Known::default(), output: Output::default() };
    for record in history {
        translator.output.seq = record.seq;
        if let Err(reason) = translator.add_write(record, record.writer == operator) {
            *translator.output.left_out.entry(reason).or_default() += 1;
        }
    }
    let Output { mut events, assumptions, left_out, .. } = translator.output;
    let mut caveats: Vec<String> = assumptions.into_iter().map(Into::into).collect();
    caveats.extend(repeats::fold(&mut events));
    for (reason, count) in left_out {
        let writes = if count == 1 { "write" } else { "writes" };
        caveats.push(format!("left out {count} {writes} {reason}"));
    }
    (events, caveats)
}

struct Translator<'a> {
    target: &'a Target,
    resource: &'a Resource,
    catalog: &'a Catalog,
    /// The operator's field managers.
    managers: BTreeSet<&'a str>,
    known: Known,
    output: Output,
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
    is_changed_by_others: bool,
    /// How many deploys have followed each other with no other event between.
    deploys_in_a_row: usize,
    /// Whether it was deleted and not created again. A finalizer may still hold it.
    is_deleted: bool,
}

#[derive(Default)]
struct Output {
    seq: usize,
    events: Vec<(usize, Event)>,
    assumptions: BTreeSet<&'static str>,
    left_out: BTreeMap<&'static str, usize>,
}

impl Translator<'_> {
    /// The error says why the write is left out.
    fn add_write(&mut self, record: &WriteRecord, by_operator: bool) -> Result<(), &'static str> {
        let is_refused = record.status >= 400;
        if is_refused && !(by_operator && record.status == 422) {
            return Err(REFUSED);
        }
        if record.is(Verb::Delete) {
            return if is_refused { Err(REFUSED) } else { self.delete(record, by_operator) };
        }
        if !has_body(record) {
            return Err(NO_BODY);
        }
        if record.source == Source::Watch {
            self.assume(WATCHED);
        }
        let is_new = record.is(Verb::Create) || record.status == 201;
        let is_creation =
            (is_new && record.subresource.is_empty()) || (record.source == Source::Watch && self.known.is_deleted);
        if is_creation {
            self.known.live = Value::Null;
            self.known.is_deleted = false;
        } else if self.known.live.is_null() {
            self.start_from(self.whole(record).ok_or(NO_OBJECT)?);
            // The start holds this write's effect already, and a JSON Patch cannot be applied twice.
            if record.source == Source::Watch || record.request.is_list() {
                return Ok(());
            }
        }
        let before = self.known.live.clone();
        let sent = self.sent(record, &before);
        if !is_refused {
            if record.response["kind"] == *self.target.kind {
                self.known.live = self.content(&record.response);
            } else if let Ok(sent) = &sent {
                self.known.live = sent.clone();
            }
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
            if by_operator {
                self.assume(CLEANUP);
            }
            self.foreign_write(record, is_creation, &before, &sent);
            return Ok(());
        }
        self.own_write(record, is_creation, &before, &sent);
        Ok(())
    }

    /// The object that a write shows in full, if it does.
    fn whole<'s>(&self, record: &'s WriteRecord) -> Option<&'s Value> {
        if record.status >= 400 {
            return None;
        }
        if record.response["kind"] == *self.target.kind {
            return Some(&record.response);
        }
        let sends_whole_object = record.is(Verb::Update) || record.is(Verb::Apply);
        if sends_whole_object && record.request["kind"] == *self.target.kind {
            return Some(&record.request);
        }
        None
    }

    /// The content that the request asks for. A watch shows only the result.
    fn sent(&self, record: &WriteRecord, before: &Value) -> Result<Value, &'static str> {
        let WriteRecord { request, response, action, .. } = record;
        let object = match (record.subresource.as_str(), action) {
            ("scale", _) => {
                let mut scaled = before.clone();
                scaled.set(self.resource.replicas_path().ok_or(OTHER_SUBRESOURCE)?, replicas(record));
                scaled
            }
            ("status", _) => before.clone(),
            ("", _) if !has_request(record) => response.clone(),
            ("", Action::Known(Verb::Create | Verb::Update)) => request.clone(),
            ("", _) if before.is_null() => request.clone(),
            ("", _) => {
                let patched = Patch::sent(record, before, self.resource).applied_to(before, self.resource);
                patched.or_else(|| self.whole(record).cloned()).ok_or(PATCH_DOES_NOT_APPLY)?
            }
            _ => return Err(OTHER_SUBRESOURCE),
        };
        Ok(self.content(&object))
    }

    fn start_from(&mut self, stored: &Value) {
        self.assume(PREDATES);
        self.known.live = self.content(stored);
        let whole = self.portable(&self.known.live);
        let entries = stored.at("metadata.managedFields").items();
        let is_operators = entries.is_empty() || entries.iter().any(|it| self.managers.contains(it["manager"].str()));
        if self.managers.is_empty() || !is_operators {
            return self.write(Request::new(Verb::Create, self.target.clone(), EARLIER, whole));
        }
        let wanted = self.adopted(&self.known.live.clone(), stored);
        self.known.wanted = wanted.clone();
        self.deploy(wanted.clone(), false);
        self.write_change(EARLIER.into(), &wanted, &whole);
        self.known.is_changed_by_others = false;
    }

    fn delete(&mut self, record: &WriteRecord, by_operator: bool) -> Result<(), &'static str> {
        if self.known.live.is_null() {
            return Err(NO_OBJECT);
        }
        if by_operator {
            self.push_event(Event::Undeploy(vec![self.target.clone()]));
            self.known = Known { live: std::mem::take(&mut self.known.live), ..Known::default() };
        } else if !self.known.is_deleted {
            if self.known.deploy.is_some() {
                self.assume(RECREATED);
            }
            self.write(Request::new(Verb::Delete, self.target.clone(), manager(record), Value::Null));
        }
        self.known.is_deleted = true;
        Ok(())
    }

    fn assume(&mut self, assumption: &'static str) {
        self.output.assumptions.insert(assumption);
    }

    fn push_event(&mut self, event: Event) {
        self.output.events.push((self.output.seq, event));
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
    match scale.get("spec") {
        Some(spec) => spec["replicas"].int(),
        // A JSON Patch.
        None => scale[0]["value"].int(),
    }
}
