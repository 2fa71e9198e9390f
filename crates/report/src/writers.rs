//! The reports on real writers: those in a log, and the program in a live session.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use reconcile_sim_live::{Ending, Outcome};
use reconcile_sim_simulator::{CountsByWriter, Finding, OPERATOR, WriteCounts, is_fixed_point};

use crate::wording::some_of;
use crate::{Error, Input, JudgedRun, LiveSession, Report, ReportedFinding, Settings, Source};

/// How many writers an error offers to choose from.
const MOST_OFFERED: usize = 50;

/// What the judge made of a log.
pub struct JudgedLog {
    /// The log's name.
    pub name: String,
    /// Those against any writer.
    pub findings: Vec<Finding>,
    /// Every writer's writes.
    pub counts: CountsByWriter,
}

impl Report {
    /// The report on the `named` writers, or on all if none is named.
    pub fn of_log(log: JudgedLog, named: &[String], settings: &Settings) -> Result<Self, Error> {
        if let Some(absent) = named.iter().find(|name| !log.counts.contains_key(name.as_str())) {
            return Err(unknown_writer(&log, absent));
        }
        let mut findings_by_writer: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for finding in log.findings {
            findings_by_writer.entry(finding.writer.clone()).or_default().push(finding);
        }
        let mut runs = Vec::new();
        for (writer, counts) in log.counts {
            if named.is_empty() || named.iter().any(|name| *name == writer) {
                let findings = findings_by_writer.remove(&writer).unwrap_or_default();
                runs.push(run_of_writer(&log.name, &writer, counts, &findings, &[]));
            }
        }
        runs.sort_by_key(|run| Reverse((run.counts.wasted(), run.findings.len(), run.counts.writes)));
        Self::new(Source::Log, vec![Input { name: log.name, runs, ..Input::default() }], settings)
    }

    /// The report on a session that was given `timeout`.
    pub fn of_session(name: &str, outcome: Outcome, timeout: Duration, settings: &Settings) -> Result<Self, Error> {
        let run = run_of_session(name, &outcome);
        let last_step = outcome.steps.last().map_or("", String::as_str);
        let cut_short = match outcome.ending {
            Ending::Finished => None,
            Ending::Failed(error) => return Err(error.into()),
            Ending::Forbidden => {
                Some(format!("The command failed after {last_step}, and a request of its was forbidden"))
            }
            Ending::Interrupted => Some(format!("A signal ended the run after {last_step}")),
            Ending::TimedOut(why) => Some(format!("The --timeout of {timeout:?} ran out after {last_step}: {why}")),
        };
        let session = LiveSession {
            steps: outcome.steps,
            cut_short,
            was_stopped: outcome.was_stopped,
            was_compared_with_fresh: outcome.was_compared_with_fresh,
            unserved: outcome.unserved.iter().map(ToString::to_string).collect(),
            summary: outcome.summary,
        };
        let input = Input { name: name.into(), runs: vec![run], ..Input::default() };
        Self::new(Source::Live(Box::new(session)), vec![input], settings)
    }
}

pub(crate) fn run_of_session(name: &str, outcome: &Outcome) -> JudgedRun {
    JudgedRun {
        fixed_point: outcome.is_fixed_point(),
        reads: outcome.reads,
        dry_runs: outcome.dry_runs,
        ..run_of_writer(name, OPERATOR, outcome.counts.clone(), &outcome.findings, &outcome.steps)
    }
}

fn run_of_writer(input: &str, writer: &str, counts: WriteCounts, findings: &[Finding], steps: &[String]) -> JudgedRun {
    let mut reported = Vec::new();
    for finding in findings {
        reported.push(ReportedFinding::new(finding, input, writer, steps.get(finding.event).cloned()));
    }
    reported.sort_by_cached_key(|finding| (finding.code, Reverse(finding.writes()), finding.object.clone()));
    let fixed_point = is_fixed_point(findings);
    JudgedRun { name: writer.into(), fixed_point, counts, findings: reported, ..JudgedRun::default() }
}

/// The writers whose names hold what was asked for are offered first.
fn unknown_writer(log: &JudgedLog, asked_for: &str) -> Error {
    let mut present: Vec<_> = log.counts.iter().filter(|(name, _)| !name.is_empty()).collect();
    present.sort_by_key(|(name, counts)| (!name.contains(asked_for), Reverse((counts.wasted(), counts.writes))));
    let names: Vec<_> = present.into_iter().map(|(name, _)| name.as_str()).collect();
    let present = if names.is_empty() { "none that is known".into() } else { some_of(&names, MOST_OFFERED) };
    Error::UnknownWriter { log: log.name.clone(), writer: asked_for.into(), present }
}
