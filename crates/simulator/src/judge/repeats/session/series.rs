//! A live operator's changes, in series: those to one object, or its creations of objects whose names differ only at the end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{ObjectId, Target};

use super::StepKind;
use super::repair::Repair;
use super::streak::{Recurrence, Streak, Suspect};
use super::wakes::{ChangesAtRest, Wakes};
use crate::judge::findings::Findings;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::{Change, is_helms_own};
use crate::{Finding, WriteRecord};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SeriesId {
    Object(ObjectId),
    /// The address has the part that the names share.
    Family(ObjectId),
}

#[derive(Default)]
pub(super) struct AllSeries {
    series: BTreeMap<SeriesId, Series>,
    /// The family of each object that the operator has made.
    families: BTreeMap<ObjectId, SeriesId>,
    /// Those that have changed in this step, and whose cause is not known.
    undecided: BTreeSet<SeriesId>,
}

struct Series {
    kind: Kind,
    streak: Streak,
    at_rest: Option<ChangesAtRest>,
    /// The last delete, by the operator or the garbage collector.
    deletion: Option<Arc<WriteRecord>>,
    /// The operator's last change that was not made at rest, by `seq`.
    last_prompt_change: Option<usize>,
}

impl AllSeries {
    /// Takes in a change of the operator's. If it is at rest, `foreign_changes` are those that it may have missed. Returns
    /// whether the change is news, and no part of a loop or a heartbeat.
    pub(super) fn observe(
        &mut self,
        kind: &Kind,
        write: &Arc<WriteRecord>,
        foreign_changes: Option<&BTreeMap<ObjectId, Arc<WriteRecord>>>,
    ) -> bool {
        let is_whole = write.is_creation() || write.is_removal();
        let change = if is_whole { Change::default() } else { Change::of(kind, write) };
        if is_helms_own(write) || (change.copies_nudge && change.fields.is_empty()) {
            return true;
        }
        let id = write.target.id();
        let is_new_name = write.is_creation() && !self.families.contains_key(&id);
        if is_new_name {
            self.families.insert(id.clone(), SeriesId::Family(family_of(write)));
        }
        let mut ids = vec![SeriesId::Object(id.clone())];
        if let Some(family) = self.families.get(&id) {
            if write.is_removal() {
                self.series.entry(family.clone()).and_modify(|it| it.deletion = Some(Arc::clone(write)));
            }
            if self.series.get(family).is_some_and(|it| it.streak.is_decided()) {
                ids.clear();
            }
            if is_new_name {
                ids.push(family.clone());
            }
        }
        let mut is_news = false;
        for id in ids {
            let series = self.series.entry(id.clone()).or_insert_with(|| Series::new(kind));
            let is_family = matches!(id, SeriesId::Family(_));
            if series.observe(write, &change, is_family, foreign_changes) {
                is_news = true;
                self.undecided.insert(id);
            }
        }
        is_news
    }

    /// The garbage collector has removed an object.
    pub(super) fn observe_collection(&mut self, deletion: &Arc<WriteRecord>) {
        let id = deletion.target.id();
        let family = self.families.get(&id).cloned();
        for id in [SeriesId::Object(id)].into_iter().chain(family) {
            self.series.entry(id).and_modify(|series| series.deletion = Some(Arc::clone(deletion)));
        }
    }

    pub(super) fn review_loops(&mut self, now: Timestamp, is_last_chance: bool) {
        self.series.values_mut().for_each(|series| series.streak.review_loop(now, is_last_chance));
    }

    /// Someone has given the operator a reason to write.
    pub(super) fn interrupt(&mut self) {
        for id in std::mem::take(&mut self.undecided) {
            self.series.entry(id).and_modify(|series| series.streak.interrupt());
        }
    }

    pub(super) fn suspects(&self, quiet: Duration) -> Vec<Suspect> {
        let streaks = self.undecided.iter().map(|id| (id, &self.series[id].streak));
        streaks.filter(|(_, streak)| streak.is_suspect(quiet)).map(|(id, streak)| streak.suspect(id)).collect()
    }

    pub(super) fn changed_at_rest(&self, wakes: &Wakes) -> Vec<Suspect> {
        let mut suspects = Vec::new();
        for (id, series) in &self.series {
            if series.at_rest.is_some() && !series.streak.is_decided() && !self.is_in_regular_family(id, wakes) {
                suspects.push(series.streak.suspect(id));
            }
        }
        suspects
    }

    pub(super) fn follow(&self, suspect: &Suspect) -> Suspect {
        self.series[&suspect.id].streak.suspect(&suspect.id)
    }

    pub(super) fn conclude(&mut self, suspect: &Suspect, mut recurrence: Recurrence) {
        // A change that a heartbeat's event leads to stops with the events too, but comes no more often than the heartbeat.
        let leads = |series: &Series| series.streak.heartbeat_gap().is_some_and(|gap| suspect.gap >= gap.mul_f64(0.8));
        if recurrence == Recurrence::OwnWrites && self.series.values().any(leads) {
            recurrence = Recurrence::Timer;
        }
        if let Some(Series { streak, at_rest, .. }) = self.series.get_mut(&suspect.id) {
            streak.conclude(recurrence);
            if let Some(at_rest) = at_rest {
                at_rest.forget(|path| streak.beats_at(path));
            }
        }
        self.undecided.remove(&suspect.id);
    }

    pub(super) fn needs_second(&self, kind: StepKind, wakes: &Wakes) -> bool {
        let mut at_rest =
            self.series.iter().filter(|(id, series)| !series.streak.is_loop() && !self.is_in_regular_family(id, wakes));
        at_rest.any(|(_, series)| series.at_rest.as_ref().is_some_and(|it| it.needs_second(&series.kind, kind, wakes)))
    }

    pub(super) fn has_loop(&self) -> bool {
        self.series.values().any(|series| series.streak.is_loop())
    }

    pub(super) fn heartbeats(&self) -> Vec<Target> {
        self.series.values().filter_map(|series| series.streak.heartbeat_target()).collect()
    }

    pub(super) fn loop_findings(&self) -> Vec<Finding> {
        self.series.values().flat_map(|it| it.streak.findings(&it.kind, it.deletion.as_deref())).collect()
    }

    pub(super) fn close_period(&mut self, wakes: &Wakes, findings: &mut Findings, repairs: &mut Vec<Repair>) {
        for (id, series) in &self.series {
            let Some(at_rest) = &series.at_rest else { continue };
            if series.streak.is_loop() || self.is_in_regular_family(id, wakes) {
                continue;
            }
            at_rest
                .findings(&series.kind, series.deletion.as_deref(), wakes)
                .into_iter()
                .for_each(|it| findings.add(it));
            if matches!(id, SeriesId::Object(_)) {
                repairs.extend(at_rest.repair(&series.kind, wakes));
            }
        }
        self.series.values_mut().for_each(|series| series.at_rest = None);
    }

    /// Whether this object is one of many that are made on each wake or on a timer, so that its own series says nothing.
    fn is_in_regular_family(&self, id: &SeriesId, wakes: &Wakes) -> bool {
        let SeriesId::Object(object) = id else { return false };
        let Some(family) = self.families.get(object).and_then(|family| self.series.get(family)) else { return false };
        family.streak.is_decided() || family.at_rest.as_ref().is_some_and(|it| it.recurs(wakes))
    }
}

impl Series {
    fn new(kind: &Kind) -> Self {
        Self { kind: kind.clone(), streak: Streak::default(), at_rest: None, deletion: None, last_prompt_change: None }
    }

    fn observe(
        &mut self,
        write: &Arc<WriteRecord>,
        change: &Change,
        is_family: bool,
        foreign_changes: Option<&BTreeMap<ObjectId, Arc<WriteRecord>>>,
    ) -> bool {
        if write.is_removal() {
            self.deletion = Some(Arc::clone(write));
        }
        let is_heartbeat = self.streak.is_heartbeat(write, change);
        self.streak.add(&self.kind, write, change, is_family);
        match foreign_changes {
            _ if is_heartbeat => {}
            Some(foreign_changes) => {
                let is_later = |other: &&Arc<WriteRecord>| Some(other.seq) > self.last_prompt_change;
                let unnoticed = || foreign_changes.values().filter(is_later).cloned().collect();
                self.at_rest
                    .get_or_insert_with(|| ChangesAtRest::new(write, unnoticed()))
                    .add(&self.kind, write, change);
            }
            None => self.last_prompt_change = Some(write.seq),
        }
        !self.streak.explains(change)
    }
}

/// A client may generate names by itself, and then they too have one beginning.
fn family_of(creation: &WriteRecord) -> ObjectId {
    let name = &creation.target.name;
    let prefix = creation.request.at("metadata.generateName").as_str();
    let prefix = prefix.unwrap_or_else(|| name.rsplit_once('-').map_or(name, |(prefix, _)| prefix));
    Target { name: prefix.into(), ..creation.target.clone() }.id()
}
