//! Taking the findings that a user lives with out of a report, field by field.

mod baseline;
mod ignore;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use reconcile_sim_simulator::FieldReport;

use self::baseline::{Baseline, Entry};
pub use self::ignore::Ignore;
use crate::run::ChangeDigests;
use crate::{Error, Input, JudgedRun, ReportedFinding};

/// What `--ignore` and `--baseline` say.
pub struct Known {
    rules: Vec<Ignore>,
    baseline: Option<BaselineFile>,
}

struct BaselineFile {
    path: PathBuf,
    baseline: Baseline,
    is_to_be_updated: bool,
}

pub(crate) struct LeftOut {
    pub(crate) findings: usize,
    /// How many fields the baseline lists for these runs that are no longer found.
    pub(crate) no_longer_found: usize,
}

/// What a baseline knows a run by.
struct RunKey {
    trace: Option<String>,
    name: String,
    changes: ChangeDigests,
}

impl Known {
    /// With no baseline.
    pub fn new(rules: Vec<Ignore>) -> Self {
        Self { rules, baseline: None }
    }

    /// Adds a baseline. One that `is_to_be_updated` may be absent, but must not be some other file.
    pub fn with_baseline(self, path: &Path, is_to_be_updated: bool) -> Result<Self, Error> {
        let baseline = if is_to_be_updated && !path.exists() { Baseline::default() } else { Baseline::read(path)? };
        Ok(Self { baseline: Some(BaselineFile { path: path.into(), baseline, is_to_be_updated }), ..self })
    }

    /// `names_last` says whether the inputs will have the same names next time, so that a baseline may hold them.
    pub(crate) fn leave_out(&self, inputs: &mut [Input], names_last: bool) -> Result<LeftOut, Error> {
        let mut runs = Vec::new();
        for input in inputs {
            for run in &mut input.runs {
                let trace = names_last.then(|| input.name.clone());
                runs.push((RunKey { trace, name: run.name.clone(), changes: std::mem::take(&mut run.changes) }, run));
            }
        }
        for (_, run) in &mut runs {
            drop_fields(run, |finding, field| {
                self.rules.iter().any(|rule| rule.covers(finding.code, &finding.object, &field.path))
            });
        }
        let no_longer_found = match &self.baseline {
            Some(file) => file.leave_out(&mut runs)?,
            None => 0,
        };
        Ok(LeftOut { findings: runs.iter().map(|(_, run)| run.ignored.len()).sum(), no_longer_found })
    }
}

impl BaselineFile {
    /// Returns how many of its entries for these runs are no longer found. Its entries for other runs stay as they are.
    fn leave_out(&self, runs: &mut [(RunKey, &mut JudgedRun)]) -> Result<usize, Error> {
        let mut found = BTreeSet::new();
        for (key, run) in runs.iter() {
            for finding in &run.findings {
                found.extend(finding.fields.iter().map(|field| key.entry(finding, field)));
            }
        }
        let judged: BTreeSet<_> = runs.iter().map(|(key, _)| (key.trace.as_deref(), key.name.as_str())).collect();
        let was_judged = |entry: &Entry| judged.contains(&(entry.trace.as_deref(), entry.strategy.as_str()));

        let mut baseline = self.baseline.clone();
        if self.is_to_be_updated {
            baseline.findings.retain(|entry| !was_judged(entry));
            baseline.findings.extend(found.iter().cloned());
            baseline.write(&self.path)?;
        }
        let no_longer_found = baseline.findings.difference(&found).filter(|entry| was_judged(entry)).count();
        for (key, run) in runs {
            drop_fields(run, |finding, field| baseline.findings.contains(&key.entry(finding, field)));
        }
        Ok(no_longer_found)
    }
}

impl RunKey {
    fn entry(&self, finding: &ReportedFinding, field: &FieldReport) -> Entry {
        Entry {
            trace: self.trace.clone(),
            strategy: self.name.clone(),
            code: finding.code.name().into(),
            kind: finding.object.kind.to_string(),
            namespace: finding.object.namespace.to_string(),
            name: finding.object.name.to_string(),
            path: field.path.to_string(),
            change: self.changes.get(&(finding.code, finding.object.id(), field.path.clone())).cloned(),
        }
    }
}

/// A finding goes once it has no field left.
fn drop_fields(run: &mut JudgedRun, is_known: impl Fn(&ReportedFinding, &FieldReport) -> bool) {
    for mut finding in std::mem::take(&mut run.findings) {
        let mut fields = std::mem::take(&mut finding.fields);
        fields.retain(|field| !is_known(&finding, field));
        if fields.is_empty() {
            run.ignored.push(finding.code);
        } else {
            run.findings.push(ReportedFinding { fields, ..finding });
        }
    }
}
