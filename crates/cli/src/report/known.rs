//! Taking the findings that a user lives with out of a report, field by field.

use std::collections::BTreeSet;

use reconcile_sim_simulator::{Code, FieldReport};

use super::Report;
use super::remark::Remark;
use crate::known::{Baseline, Entry, Ignore};

impl Report {
    pub(crate) fn leave_out(&mut self, rules: &[Ignore]) {
        self.drop_fields(|_, _, finding, field| {
            rules.iter().any(|rule| rule.covers(finding.code, &finding.object, &field.path))
        });
    }

    pub(crate) fn leave_out_known(&mut self, baseline: &Baseline) {
        let found = self.entries();
        self.mended = baseline.findings.difference(&found).filter(|entry| self.has_run_of(entry)).count();
        self.drop_fields(|trace, strategy, finding, field| {
            baseline.findings.contains(&entry(trace, strategy, finding, field))
        });
    }

    /// What the baseline holds for other traces and strategies stays.
    pub(crate) fn update(&self, baseline: &mut Baseline) {
        baseline.findings.retain(|entry| !self.has_run_of(entry));
        baseline.findings.extend(self.entries());
    }

    fn has_run_of(&self, entry: &Entry) -> bool {
        let mut traces =
            self.traces.iter().filter(|trace| self.origins.is_none().then_some(&trace.name) == entry.trace.as_ref());
        traces.any(|trace| trace.runs.iter().any(|run| run.strategy == entry.strategy))
    }

    fn entries(&self) -> BTreeSet<Entry> {
        let mut entries = BTreeSet::new();
        for trace in &self.traces {
            let name = self.origins.is_none().then_some(trace.name.as_str());
            for (run, finding) in
                trace.runs.iter().flat_map(|run| run.findings.iter().map(move |finding| (run, finding)))
            {
                entries.extend(finding.fields.iter().map(|field| entry(name, &run.strategy, finding, field)));
            }
        }
        entries
    }

    /// A finding goes once it has no field left.
    fn drop_fields(&mut self, is_known: impl Fn(Option<&str>, &str, &Remark<Code>, &FieldReport) -> bool) {
        for trace in &mut self.traces {
            let name = self.origins.is_none().then_some(trace.name.as_str());
            for run in &mut trace.runs {
                for finding in &mut run.findings {
                    let mut fields = std::mem::take(&mut finding.fields);
                    fields.retain(|field| !is_known(name, &run.strategy, finding, field));
                    finding.fields = fields;
                }
                run.ignored.extend(
                    run.findings.extract_if(.., |finding| finding.fields.is_empty()).map(|finding| finding.code),
                );
            }
        }
    }
}

fn entry(trace: Option<&str>, strategy: &str, finding: &Remark<Code>, field: &FieldReport) -> Entry {
    Entry {
        trace: trace.map(Into::into),
        strategy: strategy.into(),
        code: finding.code.name().into(),
        kind: finding.object.kind.to_string(),
        namespace: finding.object.namespace.to_string(),
        name: finding.object.name.to_string(),
        path: field.path.to_string(),
    }
}
