//! What a log or a live run could not show, so that no finding is not taken for no fault.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Code, PatchCount};

use crate::wording::{counted, rate, some_of};
use crate::{JudgedRun, Report, Source};

const MOST_KINDS: usize = 6;

/// Some codes that may be missing from the report.
pub struct Gap {
    /// The codes.
    pub codes: &'static [Code],
    /// The kinds that it concerns, the most written first. Empty for all.
    pub kinds: Vec<String>,
    /// Why, as a phrase.
    pub reason: String,
    /// What would show them, as a sentence without its full stop.
    pub remedy: &'static str,
}

/// A writer that keeps patching the same objects, to an effect that the log does not give.
pub struct Suspicion<'a> {
    /// The writer.
    pub writer: &'a JudgedRun,
    /// Its patches to all those objects.
    pub patches: PatchCount,
    /// How many objects there are.
    pub objects: usize,
    /// The one with the most patches.
    pub busiest: &'a Target,
}

impl Report {
    /// What the input could not show. A replay shows everything.
    pub fn gaps(&self) -> Vec<Gap> {
        match &self.source {
            Source::Log => {
                let writers: Vec<_> = self.runs().collect();
                let of_this_log = [without_bodies(&writers), from_a_watch(&writers), without_writer(&writers)];
                of_this_log.into_iter().flatten().chain(of_any_log()).collect()
            }
            Source::Live(session) if !session.was_compared_with_fresh => vec![without_fresh_install()],
            _ => Vec::new(),
        }
    }

    /// The fastest come first.
    pub fn suspicions(&self) -> Vec<Suspicion<'_>> {
        let mut suspicions: Vec<_> = self.runs().filter_map(Suspicion::of).collect();
        let speed = |suspicion: &Suspicion| suspicion.patches.rate().unwrap_or(0.0);
        suspicions.sort_by(|a, b| speed(b).total_cmp(&speed(a)));
        suspicions
    }
}

fn without_fresh_install() -> Gap {
    Gap {
        codes: &[Code::MissedUpdate, Code::StaleField],
        kinds: Vec::new(),
        reason: "a stale field is not seen, and a missed update only where a nudge or a restart repaired it".into(),
        remedy: "--fresh compares the result with what the command makes on an empty server",
    }
}

fn of_any_log() -> [Gap; 2] {
    let intent = Gap {
        codes: &[Code::MissedUpdate, Code::StaleField, Code::NeedlessRollout],
        kinds: Vec::new(),
        reason: "a write does not say what its sender wanted".into(),
        remedy: "No audit policy helps: replay a trace, which `sim import` makes from a log",
    };
    let wakes = Gap {
        codes: &[Code::HotLoop, Code::Churn],
        kinds: Vec::new(),
        reason:
            "a log does not say what woke a writer, so a slow loop of plain values or times looks like a heartbeat, \
                 and churn shows only as a restamped lastTransitionTime or an object made anew"
                .into(),
        remedy: "`sim run` wakes the operator itself, and tells them apart",
    };
    [intent, wakes]
}

fn without_bodies(writers: &[&JudgedRun]) -> Option<Gap> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (kind, count) in writers.iter().flat_map(|writer| &writer.counts.bodiless) {
        *counts.entry(kind).or_default() += count;
    }
    if counts.is_empty() {
        return None;
    }
    let mut kinds: Vec<_> = counts.keys().map(ToString::to_string).collect();
    kinds.sort_by_key(|kind| Reverse(counts[kind.as_str()]));
    let remedy = if kinds == ["Secret"] {
        "Level RequestResponse would show them, but would put the values of Secrets in the log"
    } else {
        "Log create, update, patch and delete at level RequestResponse, as docs/audit-policy.yaml does for all but Secrets"
    };
    let writes = counted(counts.values().sum(), "write");
    Some(Gap {
        codes: &[Code::Clobbered, Code::Fight, Code::HotLoop, Code::NeedlessWrite],
        kinds,
        reason: format!("{writes} came without a response body, and then only a loop or a no-op by PUT can show"),
        remedy,
    })
}

fn from_a_watch(writers: &[&JudgedRun]) -> Option<Gap> {
    if writers.iter().all(|writer| writer.counts.watched == 0) {
        return None;
    }
    Some(Gap {
        codes: &[Code::Clobbered, Code::Rejected, Code::NeedlessWrite],
        kinds: Vec::new(),
        reason: "a watch sees only changes, and names who removed a field only if the write also set one".into(),
        remedy: "Use an audit log at level RequestResponse, as docs/audit-policy.yaml sets it",
    })
}

fn without_writer(writers: &[&JudgedRun]) -> Option<Gap> {
    let unknown = writers.iter().find(|writer| writer.name.is_empty())?;
    Some(Gap {
        codes: &[Code::Clobbered, Code::Fight, Code::HotLoop],
        kinds: Vec::new(),
        reason: format!("nobody is judged for {} whose writer is not known", counted(unknown.counts.writes, "write")),
        remedy: "A watch needs --show-managed-fields to name writers, and an audit log names them all",
    })
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.codes.iter().map(|code| code.name()).collect::<Vec<_>>().join(", "))?;
        if !self.kinds.is_empty() {
            write!(f, " in {}", some_of(&self.kinds, MOST_KINDS))?;
        }
        write!(f, ": {}. {}.", self.reason, self.remedy)
    }
}

impl<'a> Suspicion<'a> {
    fn of(writer: &'a JudgedRun) -> Option<Self> {
        let repeated: Vec<_> = writer.counts.bodiless_patches.iter().filter(|(_, it)| it.is_repetitive()).collect();
        let &(busiest, _) = repeated.iter().min_by_key(|(_, patches)| Reverse(patches.count))?;
        let patches = repeated.iter().map(|(_, patches)| **patches).reduce(PatchCount::join)?;
        Some(Self { writer, patches, objects: repeated.len(), busiest })
    }
}

impl fmt::Display for Suspicion<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} sent {} patches without bodies", self.writer.title(), self.patches.count)?;
        if let Some(per_minute) = self.patches.rate() {
            write!(f, " at {}", rate(per_minute))?;
        }
        write!(f, " to {}", self.busiest)?;
        if self.objects > 1 {
            write!(f, " and {}", counted(self.objects - 1, "other object"))?;
        }
        Ok(())
    }
}
