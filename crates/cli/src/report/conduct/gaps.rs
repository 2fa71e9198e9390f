//! What the input could not show, so that no finding is not taken for no fault.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::Code;
use reconcile_sim_simulator::PatchCount;

use super::writer::Writer;
use super::{Live, pace, some_of};
use crate::report::text::counted;

const MOST_KINDS: usize = 6;
const UNSAID: &str = "a write does not say what its sender wanted";

/// Some codes that may be missing from the report.
pub(super) struct Gap {
    pub(super) codes: &'static [Code],
    /// The kinds that it concerns, the most written first. Empty for all.
    pub(super) kinds: Vec<String>,
    pub(super) reason: String,
    pub(super) remedy: &'static str,
}

/// A writer that keeps patching the same objects, to an effect that the log does not give.
pub(super) struct Suspicion<'a> {
    pub(super) writer: &'a Writer,
    /// Its patches to all those objects.
    pub(super) patches: PatchCount,
    pub(super) objects: usize,
    pub(super) busiest: &'a Target,
}

pub(super) fn of(writers: &[Writer], live: Option<&Live>) -> Vec<Gap> {
    if let Some(live) = live {
        let remedy = "--fresh compares the result with what the command makes on an empty server";
        let (codes, reason) = (&[Code::MissedUpdate, Code::StaleField], UNSAID.into());
        return (!live.was_compared_with_fresh)
            .then(|| Gap { codes, kinds: Vec::new(), reason, remedy })
            .into_iter()
            .collect();
    }
    let intent = Gap {
        codes: &[Code::MissedUpdate, Code::StaleField, Code::NeedlessRollout],
        kinds: Vec::new(),
        reason: UNSAID.into(),
        remedy: "No audit policy helps: replay a trace, which `sim import` makes from a log",
    };
    [bodiless(writers), watched(writers), nameless(writers), Some(intent)].into_iter().flatten().collect()
}

fn bodiless(writers: &[Writer]) -> Option<Gap> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for (kind, count) in writers.iter().flat_map(|writer| &writer.tally.bodiless) {
        *counts.entry(kind).or_default() += count;
    }
    let mut kinds: Vec<_> = counts.keys().map(ToString::to_string).collect();
    kinds.sort_by_key(|kind| Reverse(counts[kind.as_str()]));
    let remedy = if kinds == ["Secret"] {
        "Level RequestResponse would show them, but would put the values of Secrets in the log"
    } else {
        "Log create, update, patch and delete at level RequestResponse, as docs/audit-policy.yaml does for all but Secrets"
    };
    (!kinds.is_empty()).then(|| Gap {
        codes: &[Code::Clobbered, Code::Fight, Code::HotLoop, Code::NeedlessWrite],
        kinds,
        reason: format!(
            "{} came without a response body, and then only a loop or a no-op by PUT can show",
            counted(counts.values().sum(), "write")
        ),
        remedy,
    })
}

fn watched(writers: &[Writer]) -> Option<Gap> {
    writers.iter().any(|writer| writer.tally.watched > 0).then(|| Gap {
        codes: &[Code::Clobbered, Code::Rejected, Code::NeedlessWrite],
        kinds: Vec::new(),
        reason: "a watch sees only changes, and names who removed a field only if the write also set one".into(),
        remedy: "Use an audit log at level RequestResponse, as docs/audit-policy.yaml sets it",
    })
}

fn nameless(writers: &[Writer]) -> Option<Gap> {
    let tally = &writers.iter().find(|writer| writer.name.is_empty())?.tally;
    Some(Gap {
        codes: &[Code::Clobbered, Code::Fight, Code::HotLoop],
        kinds: Vec::new(),
        reason: format!("nobody is judged for {} whose writer is not known", counted(tally.writes, "write")),
        remedy: "A watch needs --show-managed-fields to name writers, and an audit log names them all",
    })
}

impl Gap {
    pub(super) fn told(&self) -> String {
        let codes = self.codes.iter().map(|code| code.name()).collect::<Vec<_>>().join(", ");
        let kinds =
            if self.kinds.is_empty() { String::new() } else { format!(" in {}", some_of(&self.kinds, MOST_KINDS)) };
        format!("{codes}{kinds}: {}. {}.", self.reason, self.remedy)
    }
}

impl<'a> Suspicion<'a> {
    pub(super) fn of(writer: &'a Writer) -> Option<Self> {
        let streams = || writer.tally.bodiless_patches.iter().filter(|(_, stream)| stream.is_repetitive());
        let (busiest, _) = streams().min_by_key(|(_, stream)| Reverse(stream.count))?;
        let patches = streams().map(|(_, stream)| *stream).reduce(PatchCount::join)?;
        Some(Self { writer, patches, objects: streams().count(), busiest })
    }

    pub(super) fn rate(&self) -> Option<f64> {
        self.patches.rate()
    }

    pub(super) fn told(&self) -> String {
        let rate = self.rate().map(|rate| format!(" at {}", pace(rate))).unwrap_or_default();
        let others = if self.objects > 1 {
            format!(" and {}", counted(self.objects - 1, "other object"))
        } else {
            String::new()
        };
        format!(
            "{} sent {} patches without bodies{rate} to {}{others}",
            self.writer.title(),
            self.patches.count,
            self.busiest
        )
    }
}
