//! The report on releases under a deploy tool.

use std::collections::BTreeSet;

use reconcile_sim_release::{Changes, Outcome, ToolChoice};
use reconcile_sim_replay::Origins;
use reconcile_sim_simulator::{Code, FieldReport, Finding};
use sha2::{Digest, Sha256};

use crate::{Error, Input, JudgedRun, Report, ReportedFinding, Settings, Source};

/// What is known of an upgrade beside its findings.
pub struct Upgrade {
    /// The tool, with its version if it was run.
    pub tool: String,
    /// What each event was.
    pub steps: Vec<String>,
    /// What the last release did.
    pub changes: Changes,
    /// What the verdict does not cover, each as a phrase.
    pub not_checked: Vec<String>,
    /// How many findings are left out because the base has them by itself.
    pub(crate) inherited: usize,
    pub(crate) origins: Origins,
}

impl Report {
    /// Only what the change brings is in it.
    pub fn of_upgrade(outcome: &Outcome, choice: ToolChoice, settings: &Settings) -> Result<Self, Error> {
        let Outcome { name, steps, last_release, run, inherited, .. } = outcome;
        let (fixed_point, reads, dry_runs) = (run.fixed_point, run.reads, run.dry_runs);
        let mut judged = JudgedRun { name: choice.name().into(), fixed_point, reads, dry_runs, ..JudgedRun::default() };
        for write in run.operator_writes() {
            judged.counts.writes += 1;
            judged.counts.changed += usize::from(write.changed());
            judged.writes_on_redeploy += usize::from(write.event > *last_release);
        }

        let key = |finding: &Finding, field: &FieldReport| {
            ((finding.code, finding.object.id(), field.path.clone()), change_digest(finding, field))
        };
        let in_base: BTreeSet<_> =
            inherited.iter().flat_map(|it| it.fields.iter().map(|field| key(it, field))).collect();
        for finding in &run.findings {
            let mut reported = ReportedFinding::new(finding, name, choice.name(), steps.get(finding.event).cloned());
            reported.fields.retain(|field| !in_base.contains(&key(finding, field)));
            let keys = reported.fields.iter().map(|field| key(finding, field));
            judged.changes.extend(keys.filter_map(|(place, digest)| Some((place, digest?))));
            if !reported.fields.is_empty() {
                judged.findings.push(reported);
            }
        }
        let upgrade = Upgrade {
            tool: outcome.tool.clone(),
            steps: steps.clone(),
            changes: outcome.changes.clone(),
            not_checked: outcome.not_checked.clone(),
            inherited: run.findings.len() - judged.findings.len(),
            origins: outcome.origins.clone(),
        };
        let input = Input { name: name.clone(), runs: vec![judged], ..Input::default() };
        Self::new(Source::Tool(Box::new(upgrade)), vec![input], settings)
    }

    /// The upgrade, if a tool deployed one.
    pub fn upgrade(&self) -> Option<&Upgrade> {
        if let Source::Tool(upgrade) = &self.source { Some(upgrade) } else { None }
    }
}

/// It tells one change to a field from another. A Secret has none, since a short password can be found from its digest.
fn change_digest(finding: &Finding, field: &FieldReport) -> Option<String> {
    let is_of_a_value = matches!(finding.code, Code::Rejected | Code::DestructiveChange | Code::MissedUpdate);
    if !is_of_a_value || finding.object.is_secret() {
        return None;
    }
    let wanted = finding.evidence.course(field.path_in_manifest()).wanted;
    Some(Sha256::digest(wanted.to_string())[..6].iter().map(|byte| format!("{byte:02x}")).collect())
}
