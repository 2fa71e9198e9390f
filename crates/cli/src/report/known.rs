//! Taking the findings that a user lives with out of a report, field by field.

use std::collections::BTreeSet;
use std::path::Path;

use reconcile_sim_simulator::{Code, FieldReport};

use super::Report;
use super::remark::Remark;
use super::text::counted;
use crate::error::Error;
use crate::known::{Baseline, Entry, Ignore};
use crate::options::Reporting;

/// What `--ignore` and `--baseline` say.
pub(crate) struct Known<'a> {
    rules: &'a [Ignore],
    baseline: Option<(&'a Path, Baseline)>,
    updates_baseline: bool,
}

/// The findings of one strategy or writer.
pub(super) struct Judged<'a, E> {
    /// None where the input's name does not last.
    pub(super) trace: Option<&'a str>,
    pub(super) player: &'a str,
    pub(super) findings: &'a mut Vec<Remark<Code, E>>,
    /// Gets the code of each finding that goes.
    pub(super) ignored: &'a mut Vec<Code>,
}

#[derive(Default)]
pub(super) struct LeftOut {
    findings: usize,
    /// How many fields the baseline lists for these runs that are no longer found.
    mended: usize,
}

impl<'a> Known<'a> {
    pub(crate) fn read(reporting: &'a Reporting) -> Result<Self, Error> {
        let read = if reporting.update_baseline { Baseline::read_if_present } else { Baseline::read };
        let baseline = reporting.baseline.as_deref().map(|path| read(path).map(|baseline| (path, baseline)));
        Ok(Self {
            rules: &reporting.ignore,
            baseline: baseline.transpose()?,
            updates_baseline: reporting.update_baseline,
        })
    }

    /// What the baseline holds for other runs stays when it is updated.
    pub(super) fn leave_out<E>(self, runs: &mut [Judged<E>]) -> Result<LeftOut, Error> {
        for run in runs.iter_mut() {
            run.drop_fields(|_, finding, field| {
                self.rules.iter().any(|rule| rule.covers(finding.code, &finding.object, &field.path))
            });
        }
        let mut mended = 0;
        if let Some((path, mut baseline)) = self.baseline {
            let played: BTreeSet<_> = runs.iter().map(|run| (run.trace, run.player)).collect();
            let was_played = |entry: &Entry| played.contains(&(entry.trace.as_deref(), entry.strategy.as_str()));
            let found: BTreeSet<_> = runs.iter().flat_map(Judged::entries).collect();
            if self.updates_baseline {
                baseline.findings.retain(|entry| !was_played(entry));
                baseline.findings.extend(found);
                baseline.write(path)?;
            } else {
                mended = baseline.findings.difference(&found).filter(|entry| was_played(entry)).count();
            }
            for run in runs.iter_mut() {
                run.drop_fields(|run, finding, field| baseline.findings.contains(&run.entry(finding, field)));
            }
        }
        Ok(LeftOut { findings: runs.iter().map(|run| run.ignored.len()).sum(), mended })
    }
}

impl<E> Judged<'_, E> {
    fn entries(&self) -> impl Iterator<Item = Entry> {
        self.findings.iter().flat_map(|finding| finding.fields.iter().map(|field| self.entry(finding, field)))
    }

    fn entry(&self, finding: &Remark<Code, E>, field: &FieldReport) -> Entry {
        Entry {
            trace: self.trace.map(Into::into),
            strategy: self.player.into(),
            code: finding.code.name().into(),
            kind: finding.object.kind.to_string(),
            namespace: finding.object.namespace.to_string(),
            name: finding.object.name.to_string(),
            path: field.path.to_string(),
        }
    }

    /// A finding goes once it has no field left.
    fn drop_fields(&mut self, is_known: impl Fn(&Self, &Remark<Code, E>, &FieldReport) -> bool) {
        for mut finding in std::mem::take(self.findings) {
            let mut fields = std::mem::take(&mut finding.fields);
            fields.retain(|field| !is_known(self, &finding, field));
            if fields.is_empty() {
                self.ignored.push(finding.code);
            } else {
                self.findings.push(Remark { fields, ..finding });
            }
        }
    }
}

impl LeftOut {
    pub(super) fn asides(&self) -> impl Iterator<Item = String> {
        let known = (self.findings > 0).then(|| format!("Left out as known: {}.", counted(self.findings, "finding")));
        let mended = (self.mended > 0).then(|| {
            format!("No longer found: {} of the baseline. --update-baseline drops them.", counted(self.mended, "line"))
        });
        known.into_iter().chain(mended)
    }
}

impl Report {
    pub(crate) fn leave_out(&mut self, known: Known) -> Result<(), Error> {
        let mut runs = Vec::new();
        for trace in &mut self.traces {
            let name = self.origins.is_none().then_some(trace.name.as_str());
            runs.extend(trace.runs.iter_mut().map(|run| Judged {
                trace: name,
                player: &run.strategy,
                findings: &mut run.findings,
                ignored: &mut run.ignored,
            }));
        }
        self.left_out = known.leave_out(&mut runs)?;
        Ok(())
    }
}
