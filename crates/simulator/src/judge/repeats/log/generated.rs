//! A loop through generated names, in which no single object shows anything.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Target, Verb};
use reconcile_sim_tree::Text;

use super::streak::{LOOP_LENGTH, SLOW};
use crate::judge::findings::MOST_PROOFS;
use crate::judge::kind::Kind;
use crate::judge::repeats::change::is_garbage_collector;
use crate::judge::repeats::count::{RepeatCount, between};
use crate::judge::rules::hot_loop;
use crate::{Code, Finding, WriteRecord};

#[derive(Default)]
pub(super) struct GeneratedNames {
    /// The creation of the object at hand, if its name was generated.
    creation: Option<Arc<WriteRecord>>,
    /// By writer, and by address with the prefix as its name.
    families: BTreeMap<(Text, Target), Family>,
}

/// The objects of one prefix that were deleted soon after they were made.
struct Family {
    lives: Vec<Life>,
    creation: Arc<WriteRecord>,
    deletion: Arc<WriteRecord>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Life {
    created: Timestamp,
    deleted: Timestamp,
    seq: usize,
}

impl GeneratedNames {
    pub(super) fn observe(&mut self, write: &Arc<WriteRecord>) {
        if write.is_creation() {
            self.creation = prefix(write).is_some().then(|| Arc::clone(write));
        }
        if !write.is(Verb::Delete) || write.refusal.is_some() {
            return;
        }
        let Some(creation) = self.creation.take_if(|creation| creation.target.id() == write.target.id()) else {
            return;
        };
        let is_own_doing = write.writer == creation.writer || is_garbage_collector(write);
        if !is_own_doing || between(creation.time, write.time) > SLOW {
            return;
        }
        let name = prefix(&creation).unwrap_or_default().into();
        let key = (creation.writer.clone(), Target { name, ..creation.target.clone() });
        let life = Life { created: creation.time, deleted: write.time, seq: creation.seq };
        let family = Family { lives: Vec::new(), creation, deletion: Arc::clone(write) };
        self.families.entry(key).or_insert(family).lives.push(life);
    }

    pub(super) fn findings(self, catalog: &Catalog) -> Vec<Finding> {
        let mut findings = Vec::new();
        for ((_, target), Family { mut lives, creation, deletion }) in self.families {
            lives.sort();
            let chain = longest_chain(&lives);
            if chain.len() < LOOP_LENGTH {
                continue;
            }
            let kind = Kind::new(&target, creation.source, catalog);
            let fields = hot_loop::explain(&kind, &creation, Some(&deletion));
            let mut finding = RepeatCount::of(&creation).finding(Code::HotLoop, &kind, &creation, fields);
            finding.writes = chain.iter().take(MOST_PROOFS).map(|life| life.seq).collect();
            if let (Some(extent), [first, .., last]) = (&mut finding.extent, chain) {
                extent.count = chain.len();
                extent.first = first.created;
                extent.last = last.created;
            }
            findings.push(finding);
        }
        findings
    }
}

fn prefix(creation: &WriteRecord) -> Option<&str> {
    creation.request.at("metadata.generateName").as_str().filter(|prefix| !prefix.is_empty())
}

/// The most lives in a row of which each replaces the last. The replicas of a workload live side by side instead.
fn longest_chain(lives: &[Life]) -> &[Life] {
    let (mut longest, mut start) = (&lives[..0], 0);
    for end in 0..lives.len() {
        let follows = end > 0 && between(lives[end - 1].deleted, lives[end].created) <= SLOW;
        let is_third_alive = end > 1 && lives[end - 2].deleted > lives[end].created;
        if !follows || is_third_alive {
            start = end;
        }
        if end + 1 - start > longest.len() {
            longest = &lives[start..=end];
        }
    }
    longest
}
