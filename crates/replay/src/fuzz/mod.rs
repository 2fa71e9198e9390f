//! Plays generated histories through strategies, and shrinks each distinct failure to a small trace.

mod failure;
mod shrink;
mod threads;

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::strategy::{Broken, Candidate};
use reconcile_sim_simulator::{FieldReport, Finding, History, Options, Run};
use reconcile_sim_tree::Value;

pub use self::failure::Failure;
use self::failure::Symptom;
use crate::generate;

/// Which histories are played, and how.
#[derive(Debug, Clone)]
pub struct Campaign {
    /// With a case's number, it decides the history.
    pub seed: u64,
    /// How many cases all shards have together. They are numbered from 0.
    pub cases: u64,
    /// An index from 0, and the number of shards. A shard has the cases that leave its index as their remainder.
    pub shard: (u64, u64),
    /// Placed manifests to start from, with their CRDs, or none.
    pub starts: Vec<Value>,
    /// How each history is played.
    pub options: Options,
}

/// What only some campaigns care to set.
pub struct Tuning<'a> {
    /// The version that histories are made for and played on.
    pub kubernetes: Kubernetes,
    /// How many threads play. The outcome does not depend on it.
    pub jobs: usize,
    /// How many events a history has. It must not be empty.
    pub events: RangeInclusive<usize>,
    /// The fields that do not count as failures.
    pub ignores: &'a (dyn Fn(&Finding, &FieldReport) -> bool + Sync),
}

impl Default for Tuning<'_> {
    fn default() -> Self {
        let jobs = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self { kubernetes: Kubernetes::default(), jobs, events: generate::EVENTS, ignores: &|_, _| false }
    }
}

impl Tuning<'_> {
    fn symptoms<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = (Symptom, &'a Finding)> {
        run.findings.iter().flat_map(move |finding| {
            let fields = finding.fields.iter().filter(move |field| !(self.ignores)(finding, field));
            fields.map(move |field| (Symptom { code: finding.code, reason: field.reason }, finding))
        })
    }
}

/// What a campaign found.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// In the order of the candidates, and for each the most serious first.
    pub failures: Vec<Failure>,
    /// For each candidate, on how many cases it had no finding.
    pub clean: Vec<u64>,
}

/// All that is kept of the cases played, so that memory does not grow with their number.
#[derive(Default)]
struct Tally {
    /// The lowest case for each candidate's index and symptom.
    first: BTreeMap<(usize, Symptom), u64>,
    clean: BTreeMap<usize, u64>,
}

impl Campaign {
    /// How many cases this shard has.
    pub fn share(&self) -> u64 {
        self.cases.saturating_sub(self.shard.0).div_ceil(self.shard.1.max(1))
    }

    /// Plays the shard. `progress` is called after each case.
    pub fn run(
        &self,
        tuning: &Tuning,
        candidates: &[Candidate],
        progress: &(dyn Fn() + Sync),
    ) -> Result<Outcome, Broken> {
        let play = |position| {
            let case = self.shard.0 + position * self.shard.1.max(1);
            let history = self.history(case, tuning);
            let symptoms_under = |candidate: &Candidate| {
                let run = candidate.play(&history, &self.options)?;
                Ok(tuning.symptoms(&run).map(|(symptom, _)| symptom).collect())
            };
            let symptoms = candidates.iter().map(symptoms_under).collect::<Result<Vec<_>, Broken>>()?;
            progress();
            Ok((case, symptoms))
        };
        let tally = threads::fold(self.share(), tuning.jobs, play, Tally::add)?;

        let found: Vec<_> = tally.first.into_iter().collect();
        let shrink = |position| {
            let ((candidate, symptom), case) = found[position as usize];
            Ok((position, self.failure(&candidates[candidate], symptom, case, tuning)?))
        };
        let keep = |failures: &mut BTreeMap<_, _>, (position, failure)| drop(failures.insert(position, failure));
        let failures = threads::fold(found.len() as u64, tuning.jobs, shrink, keep)?;
        Ok(Outcome {
            failures: failures.into_values().collect(),
            clean: (0..candidates.len()).map(|index| tally.clean.get(&index).copied().unwrap_or(0)).collect(),
        })
    }

    fn history(&self, case: u64, tuning: &Tuning) -> History {
        generate::history_within(tuning.kubernetes, tuning.events.clone(), self.seed, case, &self.starts)
    }

    fn failure(&self, candidate: &Candidate, symptom: Symptom, case: u64, tuning: &Tuning) -> Result<Failure, Broken> {
        let show = |history: &History| {
            let run = candidate.play(history, &self.options)?;
            let finding = tuning.symptoms(&run).find(|(shown, _)| *shown == symptom).map(|(_, it)| it.clone());
            Ok(finding.map(|finding| shrink::Shown { finding, run }))
        };
        let unsteady = || candidate.broken(format!("it behaved differently when case {case} was played again"));
        let (history, shown) = shrink::shrink(self.history(case, tuning), show)?.ok_or_else(unsteady)?;
        Ok(Failure::new(&candidate.name, symptom, (self.seed, case), history, shown))
    }
}

impl Tally {
    fn add(&mut self, (case, symptoms): (u64, Vec<Vec<Symptom>>)) {
        for (candidate, symptoms) in symptoms.into_iter().enumerate() {
            *self.clean.entry(candidate).or_default() += u64::from(symptoms.is_empty());
            for symptom in symptoms {
                let first = self.first.entry((candidate, symptom)).or_insert(case);
                *first = case.min(*first);
            }
        }
    }
}
