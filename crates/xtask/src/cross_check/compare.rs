//! What must be the same in two runs of one history.

use std::collections::{BTreeMap, BTreeSet};

use conformance::{Masker, differences};
use reconcile_sim_apiserver::{Object, Target};
use reconcile_sim_simulator::{Cluster, Code, Event, Finding, History, Run, WriteRecord};
use reconcile_sim_tree::Value;

use super::DEFINITION;

const SHOWN_PER_PART: usize = 3;

pub(super) struct Outcome {
    /// Each of the operator's writes, with the message of its refusal, which is shown but not compared.
    writes: Vec<(String, String)>,
    objects: Value,
    findings: BTreeSet<String>,
}

impl Outcome {
    pub(super) fn of(history: &History, run: &Run, cluster: &mut dyn Cluster) -> Self {
        let message = |write: &WriteRecord| write.refusal.as_ref().map(|refusal| refusal.message.clone());
        let written = run.writes.iter().filter(|write| !write.by_server()).map(|write| &write.target);
        let targets: BTreeMap<_, &Target> = written.map(|target| (target.id(), target)).collect();
        let mut masker = Masker::new(&steps(history));
        let objects = targets.into_values().map(|target| {
            let object = cluster.get(target).map(|object| masker.mask(&comparable(&object)));
            (target.to_string(), Value::from(object))
        });
        Self {
            writes: run.operator_writes().map(|write| (describe(write), message(write).unwrap_or_default())).collect(),
            objects: Value::map(objects),
            findings: run.findings.iter().map(summarise).collect(),
        }
    }

    /// What the real server did is wanted. All that follows a differing write is its consequence, and is left out.
    pub(super) fn differences(&self, fake: &Self) -> Vec<String> {
        for index in 0..self.writes.len().max(fake.writes.len()) {
            let [(want, why), (got, fake_why)] =
                [self, fake].map(|side| side.writes.get(index).cloned().unwrap_or(("nothing".into(), String::new())));
            if want != got {
                return vec![format!("write: want {want} {why:.300}"), format!("        got {got} {fake_why:.300}")];
            }
        }
        let objects = differences(&self.objects, &fake.objects).into_iter().take(SHOWN_PER_PART);
        let missing = self.findings.difference(&fake.findings).map(|finding| format!("only real: {finding}"));
        let extra = fake.findings.difference(&self.findings).map(|finding| format!("only fake: {finding}"));
        objects.chain(missing.take(SHOWN_PER_PART)).chain(extra.take(SHOWN_PER_PART)).collect()
    }
}

/// What the history spells out, in the form that a [`Masker`] takes.
fn steps(history: &History) -> Vec<Value> {
    let bodies = history.events.iter().flat_map(|event| match event {
        Event::Deploy(manifests) => manifests.as_slice(),
        Event::Write(request, _) => std::slice::from_ref(&request.body),
        Event::Webhook(webhook) => std::slice::from_ref(&webhook.patch),
        _ => &[],
    });
    bodies.map(|body| Value::map([("body", body.clone())])).collect()
}

fn comparable(object: &Object) -> Value {
    // The real controllers of a CRD race, so that what they own varies.
    if object.body["kind"] == DEFINITION { object.body.clone() } else { object.to_value() }
}

fn describe(write @ WriteRecord { event, reconcile, .. }: &WriteRecord) -> String {
    let (reconcile, effect) = (reconcile.unwrap_or_default(), if write.changed() { "changed" } else { "unchanged" });
    format!("event {event}.{reconcile} {} {} {} {effect}", write.action.name(), write.target, write.status)
}

/// The fields of the other codes are explanations, drawn from stages that a real server does not show.
fn summarise(finding: &Finding) -> String {
    let is_about_fields = matches!(finding.code, Code::Clobbered | Code::MissedUpdate | Code::StaleField);
    let paths = finding.fields.iter().filter(|_| is_about_fields).map(|field| field.path.to_string());
    let paths: BTreeSet<_> = paths.collect();
    format!("event {} {} {} {paths:?}", finding.event, finding.code.name(), finding.object)
}
