//! How much of an operator a search has tried.

use std::collections::BTreeSet;
use std::sync::Arc;

use reconcile_sim_apiserver::{Permission, Target};
use reconcile_sim_live::{Ending, Outcome, Summary};
use reconcile_sim_simulator::{Event, WriteRecord};

use super::cases::Cases;
use super::faults::FaultPoint;
use super::play::Played;

/// Generated names can make any number of them.
const MOST_UNSERVED: usize = 20;

/// What the cases tried. Learning, shrinking and confirming are not counted.
#[derive(Debug, Clone, Default)]
pub struct Coverage {
    /// How many were played.
    pub cases: u64,
    /// How many of those gave no verdict, as when an input was refused or the time ran out.
    pub inconclusive: u64,
    /// Why the first of them gave none.
    pub first_inconclusive: Option<String>,
    /// How many had no finding.
    pub clean: u64,
    /// How many times the operator was waited for, apart from fresh installs.
    pub steps: usize,
    /// How many fields the custom resources have.
    pub fields: usize,
    /// How many of those were changed.
    pub fields_changed: usize,
    /// Those after whose changes the operator never changed anything but the resource itself, as `Kind .path`.
    pub fields_without_effect: Vec<String>,
    /// How many writes faults can be aimed at.
    pub writes: usize,
    /// How many of those met one.
    pub writes_with_fault: usize,
    /// The changes that the operator did not take, each with why.
    pub not_taken: Vec<String>,
    /// What hasty runs showed, and the full wait did not.
    pub unconfirmed: Vec<String>,
    /// The requests that the server could not serve, and what it did not model.
    pub unserved: BTreeSet<String>,
    /// What the operator's roles grant and no case needed, if they were enforced.
    pub unused_permissions: Option<BTreeSet<Permission>>,
    /// What may mean that the run on the inputs as they are showed less than it seems to.
    pub cautions: Vec<String>,
}

#[derive(Default)]
pub(super) struct Covered {
    counts: Coverage,
    /// By the places of the resource and of its field.
    changed: BTreeSet<(usize, usize)>,
    /// Those that were changed in a step that had no effect at all.
    without_effect: BTreeSet<(usize, usize)>,
    /// Those that were changed alone in a step that had one.
    with_effect: BTreeSet<(usize, usize)>,
    faults: BTreeSet<FaultPoint>,
}

impl Covered {
    /// `plain` is the run on the inputs as they are.
    pub(super) fn after(plain: &Outcome) -> Self {
        // A search has many other ways to wake an operator.
        let cautions = Summary { ignored_nudges: false, ..plain.summary.clone() }.cautions();
        let unused_permissions = plain.summary.unused_permissions.clone();
        Self { counts: Coverage { cautions, unused_permissions, ..Coverage::default() }, ..Self::default() }
    }

    pub(super) fn cases(&self) -> u64 {
        self.counts.cases
    }

    pub(super) fn add(&mut self, cases: &Cases, events: &[Event], played: &Played) {
        let outcome = &played.outcome;
        let has_ended = matches!(outcome.ending, Ending::Finished);
        self.counts.cases += 1;
        self.counts.clean += u64::from(has_ended && outcome.findings.is_empty());
        let no_verdict = match &outcome.ending {
            Ending::Failed(error) => Some(error.to_string()),
            Ending::TimedOut(why) => Some(format!("the time ran out: {why}")),
            Ending::Finished | Ending::Interrupted | Ending::Forbidden => None,
        };
        if let Some(why) = no_verdict.filter(|_| outcome.findings.is_empty()) {
            self.counts.inconclusive += 1;
            self.counts.first_inconclusive.get_or_insert(why);
        }
        if let Some((unused, here)) =
            self.counts.unused_permissions.as_mut().zip(outcome.summary.unused_permissions.as_ref())
        {
            unused.retain(|permission| here.contains(permission));
        }
        self.counts.steps += outcome.waits;
        for gap in &outcome.unserved {
            // What follows may be a port, which differs from run to run.
            let subject = gap.what.split(" leads to ").next().unwrap_or_default();
            let known = &mut self.counts.unserved;
            if known.len() < MOST_UNSERVED && !known.iter().any(|it| it.starts_with(subject)) {
                known.insert(gap.what.clone());
            }
        }
        self.faults.extend(outcome.faults_met.iter().filter_map(|index| FaultPoint::of(&events[*index])));
        if has_ended {
            self.add_fields(cases, events, played);
        }
    }

    fn add_fields(&mut self, cases: &Cases, events: &[Event], played: &Played) {
        for (place, resource) in cases.resources.iter().enumerate() {
            let (target, mut latest) = (Target::of(&resource.sample), &resource.sample);
            for (index, event) in events.iter().enumerate() {
                let Event::Deploy(manifests) = event else { continue };
                let Some(version) = manifests.iter().find(|manifest| Target::of(manifest) == target) else { continue };
                let fields = resource.changes.differences(latest, version);
                latest = version;
                let fields: Vec<_> = fields.into_iter().map(|field| (place, field)).collect();
                // The start is step 0.
                let mut in_step = played.writes.iter().filter(|write| write.event == index + 1);
                let is_stored = |write: &Arc<WriteRecord>| {
                    write.target.id() == target.id() && write.before.body()["spec"] != write.after.body()["spec"]
                };
                self.changed.extend(&fields);
                // A default that is spelled out changes nothing that the operator could see.
                if !in_step.clone().any(is_stored) {
                    continue;
                }
                if !in_step.any(|write| write.by_operator() && write.changed() && write.target.id() != target.id()) {
                    self.without_effect.extend(&fields);
                } else if fields.len() == 1 {
                    self.with_effect.extend(&fields);
                }
            }
        }
    }

    pub(super) fn finish(self, cases: &Cases, unconfirmed: Vec<String>) -> Coverage {
        let name = |(place, field): &(usize, usize)| {
            let resource = &cases.resources[*place];
            format!("{} {}", resource.sample["kind"].str(), resource.changes.fields()[*field])
        };
        Coverage {
            fields: cases.resources.iter().map(|resource| resource.changes.fields().len()).sum(),
            fields_changed: self.changed.len(),
            fields_without_effect: self.without_effect.difference(&self.with_effect).map(name).collect(),
            writes: cases.fault_points.len(),
            writes_with_fault: cases.fault_points.iter().filter(|point| self.faults.contains(point)).count(),
            unconfirmed,
            ..self.counts
        }
    }
}
