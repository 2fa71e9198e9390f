//! One writer, and what is held against it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use jiff::Timestamp;
use reconcile_sim_simulator::Code;
use reconcile_sim_simulator::conduct::{Offence, Tally, is_fixed_point};

use super::{Live, pace};
use crate::report::remark::Remark;
use crate::report::text::counted;

pub(super) type Charge = Remark<Code, Extent>;

pub(super) struct Writer {
    /// Empty for all those that are not known.
    pub(super) name: String,
    pub(super) tally: Tally,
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
        tally: Tally,
        mut offences: Vec<Offence>,
        live: Option<&Live>,
        show_secrets: bool,
    ) -> Self {
        offences.sort_by_cached_key(|it| (it.finding.code, Reverse(it.count), it.finding.object.clone()));
        let charge = |offence: Offence| {
            let step = live.and_then(|live| live.steps.get(offence.finding.event)).cloned();
            let mut remark =
                Remark::of_finding(&offence.finding, input, name).with(Extent { step, ..Extent::from(&offence) });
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

impl From<&Offence> for Extent {
    fn from(offence: &Offence) -> Self {
        let Offence { count, first, last, rival, reference, .. } = offence;
        Self {
            count: *count,
            per_minute: offence.rate(),
            first: *first,
            last: *last,
            rival: rival.as_ref().filter(|rival| !rival.is_empty()).map(ToString::to_string),
            audit_id: (!reference.is_empty()).then(|| reference.to_string()),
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
