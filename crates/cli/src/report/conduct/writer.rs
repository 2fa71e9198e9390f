//! One writer, and what is held against it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use reconcile_sim_simulator::{Code, Finding, WriteCounts, is_fixed_point};

use super::{Live, pace};
use crate::report::remark::Remark;
use crate::report::text::counted;

pub(super) type Charge = Remark<Code, Extent>;

pub(super) struct Writer {
    /// Empty for all those that are not known.
    pub(super) name: String,
    pub(super) tally: WriteCounts,
    pub(super) fixed_point: bool,
    /// The most serious come first, and of those the most frequent.
    pub(super) findings: Vec<Charge>,
    pub(super) ignored: Vec<Code>,
}

/// How often a fault showed, when, and against whom.
pub(super) struct Extent {
    pub(super) count: usize,
    pub(super) per_minute: Option<f64>,
    pub(super) first: Timestamp,
    pub(super) last: Timestamp,
    pub(super) rival: Option<String>,
    pub(super) audit_id: Option<String>,
    /// The step of `sim run` in which it became a finding.
    pub(super) step: Option<String>,
}

impl Writer {
    pub(super) fn new(
        input: &str,
        name: &str,
        tally: WriteCounts,
        mut offences: Vec<Finding>,
        live: Option<&Live>,
        show_secrets: bool,
    ) -> Self {
        offences.sort_by_cached_key(|it| (it.code, Reverse(it.extent.as_ref().map(|it| it.count)), it.object.clone()));
        let charge = |offence: Finding| {
            let step = live.and_then(|live| live.steps.get(offence.event)).cloned();
            let mut remark = Remark::of_finding(&offence, input, name).with(Extent { step, ..Extent::from(&offence) });
            if !show_secrets {
                remark.mask();
            }
            remark
        };
        let fixed_point = is_fixed_point(&offences) && live.is_none_or(|live| live.cut_short.is_none());
        let findings = offences.into_iter().map(charge).collect();
        Self { name: name.into(), tally, fixed_point, findings, ignored: Vec::new() }
    }

    /// Its name for people.
    pub(super) fn title(&self) -> &str {
        if self.name.is_empty() { "(unknown)" } else { &self.name }
    }

    pub(super) fn codes(&self) -> BTreeSet<Code> {
        self.findings.iter().map(|finding| finding.code).collect()
    }
}

impl From<&Finding> for Extent {
    fn from(finding: &Finding) -> Self {
        let extent = finding.extent.clone().unwrap_or_default();
        Self {
            count: extent.count,
            per_minute: extent.rate(),
            first: extent.first,
            last: extent.last,
            rival: (!extent.other_writer.is_empty()).then(|| extent.other_writer.to_string()),
            audit_id: (!extent.audit_id.is_empty()).then(|| extent.audit_id.to_string()),
            step: None,
        }
    }
}

impl Extent {
    /// `12 writes at 30.0/min, from … to …, against hpa, audit ID …`.
    pub(super) fn told(&self) -> String {
        let rate = self.per_minute.map(|rate| format!(" at {}", pace(rate))).unwrap_or_default();
        let parts = [
            (self.count > 0).then(|| format!("{}{rate}", counted(self.count, "write"))),
            (self.count > 0).then(|| period(self.first, self.last)),
            self.step.as_ref().map(|step| format!("found after {step}")),
            self.rival.as_ref().map(|rival| format!("against {rival}")),
            self.audit_id.as_ref().map(|id| format!("audit ID {id}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

/// To the second, as `--since` and `--until` take it.
pub(super) fn period(first: Timestamp, last: Timestamp) -> String {
    let [first, last] = [first, last].map(|time| format!("{time:.0}"));
    if first == last { format!("at {first}") } else { format!("from {first} to {last}") }
}
