//! Judging an operator while it runs against our own server, which shows all that each write did.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Catalog, Object, ObjectId, Request, Target, Verb};
use reconcile_sim_tree::{Text, Value};

use super::{Action, Case, Effect, Observed, Offence, Sighting, Tallies, Tally, is_judged};
use crate::OPERATOR;

/// The cases of all objects. Only the operator is accused.
#[derive(Default)]
pub struct Docket {
    cases: BTreeMap<ObjectId, Case>,
    tallies: Tallies,
    /// Those of Leases and Events, which are recorded and no more.
    unjudged: Tallies,
    writes: usize,
    step: usize,
    is_at_rest: bool,
    /// The objects whose pod template someone else changed last.
    foreign_templates: BTreeSet<ObjectId>,
}

/// Who made a write, and when.
pub struct Author<'a> {
    /// Anyone else is known by the field manager.
    pub is_operator: bool,
    /// The whole user agent.
    pub agent: &'a str,
    /// When the server answered.
    pub time: Timestamp,
}

impl Docket {
    /// Starts the next step of the run. In one that is at rest, nothing gives the operator a reason to roll pods.
    pub fn begin_step(&mut self, step: usize, is_at_rest: bool) {
        (self.step, self.is_at_rest) = (step, is_at_rest);
    }

    /// Someone has changed what the operator may want.
    pub fn disturb(&mut self) {
        self.is_at_rest = false;
    }

    /// Takes in a write that was no dry run.
    pub fn observe(&mut self, author: &Author, request: &Request, answer: &Answer, catalog: &Catalog) -> Observed {
        let (seq, sighting) = (self.writes, self.sighting(author, request, answer));
        let (target, id) = (sighting.target.clone(), sighting.target.id());
        self.writes += 1;
        if !is_judged(target.group(), &target.kind) {
            return Case::new(&target, catalog).observe(seq, sighting, &mut self.unjudged);
        }
        let case = self.cases.entry(id.clone()).or_insert_with(|| Case::new(&target, catalog));
        let observed = case.observe(seq, sighting, &mut self.tallies);
        if case.changes_template(&observed.seen) {
            if !author.is_operator {
                self.foreign_templates.insert(id.clone());
            } else if !self.foreign_templates.remove(&id) && self.is_at_rest {
                case.charge_rollout(&observed.seen);
            }
        }
        if observed.seen.after.is_null() && observed.seen.effect == Effect::Changed && !case.accuses(OPERATOR) {
            self.cases.remove(&id);
            self.foreign_templates.remove(&id);
        }
        observed
    }

    /// Whether a write to this object shows that the run is still going somewhere.
    pub fn is_open(&self, target: &Target) -> bool {
        is_judged(target.group(), &target.kind) && !self.cases.get(&target.id()).is_some_and(|it| it.accuses(OPERATOR))
    }

    /// The operator's writes to objects that are judged.
    pub fn tally(&self) -> Tally {
        self.tallies.0.get(OPERATOR).cloned().unwrap_or_default()
    }

    /// The findings against the operator so far.
    pub fn offences(&self) -> Vec<Offence> {
        self.cases.values().flat_map(Case::offences).filter(|offence| offence.writer == OPERATOR).collect()
    }

    fn sighting(&self, author: &Author, request: &Request, answer: &Answer) -> Sighting {
        let stored = [&answer.before, &answer.after].map(|it| it.as_ref().map(Object::to_value).unwrap_or_default());
        let mut target = request.target.clone();
        if request.verb == Verb::Create {
            let names = [
                stored[1].at("metadata.name"),
                request.body.at("metadata.name"),
                request.body.at("metadata.generateName"),
            ];
            target.name = names.into_iter().find(|name| !name.is_zero()).map_or("", Value::str).into();
        }
        Sighting {
            time: author.time,
            event: self.step,
            writer: match request.manager.as_str() {
                _ if author.is_operator => OPERATOR.into(),
                "" | OPERATOR => "another writer".into(),
                _ => request.manager.clone(),
            },
            manager: request.manager.clone(),
            agent: author.agent.into(),
            action: Action::Known(request.verb),
            target,
            subresource: request.subresource.map_or_else(Text::default, |it| it.name().into()),
            status: answer.status,
            refusal: answer.result.as_ref().err().cloned(),
            request: request.body.clone(),
            response: answer.result.as_ref().map(|it| it.body.clone()).unwrap_or_default(),
            trail: answer.trail.clone(),
            stored: Some(stored),
            ..Sighting::default()
        }
    }
}
