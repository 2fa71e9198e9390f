//! The report on writers that were judged by their writes alone.

mod gaps;
mod json;
mod outline;
mod text;
mod writer;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::Path;

use reconcile_sim_live::Summary;
use reconcile_sim_simulator::{CountsByWriter, Finding};

use self::gaps::{Gap, Suspicion};
use self::writer::Writer;
use super::known::{Judged, Known, LeftOut};
use super::{explain, junit, markdown};
use crate::error::Error;
use crate::options::{ReportFormat, Reporting};
use crate::{Outcome, terminal};

/// How many writers an error offers to choose from.
const MOST_OFFERED: usize = 50;

/// What the judge made of some writes.
pub(crate) struct Conduct {
    /// The `trace` of JSON, and of each finding's id.
    pub(crate) name: String,
    pub(crate) findings: Vec<Finding>,
    pub(crate) counts: CountsByWriter,
    /// None for a log.
    pub(crate) live: Option<Live>,
}

/// What more is known of a program that ran against our own server.
#[derive(Clone, Default)]
pub(crate) struct Live {
    pub(crate) reads: usize,
    pub(crate) dry_runs: usize,
    /// What each step was, by its number.
    pub(crate) steps: Vec<String>,
    /// Why the run ended before its last step did, if it did.
    pub(crate) cut_short: Option<String>,
    /// Whether the program was ever stopped, and did not end by itself.
    pub(crate) was_stopped: bool,
    pub(crate) was_compared_with_fresh: bool,
    /// The requests that the server could not serve, and what it did not model.
    pub(crate) unserved: Vec<String>,
    pub(crate) summary: Summary,
}

/// Known findings are out of it and Secrets are masked, so a format may show all that it holds.
struct ConductReport<'a> {
    name: String,
    /// The most wasteful come first.
    writers: Vec<Writer>,
    gaps: Vec<Gap>,
    left_out: LeftOut,
    live: Option<Live>,
    journal: Option<&'a Path>,
}

/// Prints the report and gives the verdict, on the `named` writers or else on all.
pub(crate) fn judge(
    conduct: Conduct,
    named: &[String],
    reporting: &Reporting,
    journal: Option<&Path>,
) -> Result<Outcome, Error> {
    let (name, live) = (conduct.name.clone(), conduct.live.clone());
    let mut writers = narrowed(ranked(conduct, reporting), named, &name)?;
    let runs = writers.iter_mut().map(|Writer { name, findings, ignored, .. }| Judged {
        trace: None,
        player: name,
        findings,
        ignored,
    });
    let left_out = Known::read(reporting)?.leave_out(&mut runs.collect::<Vec<_>>())?;
    let report = ConductReport { name, gaps: gaps::of(&writers, live.as_ref()), writers, left_out, live, journal };
    match reporting.format {
        ReportFormat::Text => terminal::print(&text::render(&report)),
        ReportFormat::Json => terminal::print_json(&json::Document::from(&report)),
        ReportFormat::Junit => terminal::print(&junit::render(&report.outline())),
        ReportFormat::Markdown => terminal::print(&markdown::render(&report.outline())),
    }?;
    let mut findings = report.writers.iter().flat_map(|writer| &writer.findings);
    let fails = findings.any(|finding| finding.code.severity() >= reporting.fail_on.into());
    Ok(if fails || report.cut_short().is_some() { Outcome::Failed } else { Outcome::Passed })
}

fn ranked(Conduct { name, findings, counts, live }: Conduct, reporting: &Reporting) -> Vec<Writer> {
    let mut by_writer: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for finding in findings {
        by_writer.entry(finding.writer.clone()).or_default().push(finding);
    }
    let writers = counts.into_iter().map(|(writer, tally)| {
        let findings = by_writer.remove(&writer).unwrap_or_default();
        Writer::new(&name, &writer, tally, findings, live.as_ref(), reporting.show_secrets)
    });
    let mut writers: Vec<_> = writers.collect();
    writers.sort_by_key(|writer| Reverse((writer.tally.wasted(), writer.findings.len(), writer.tally.writes)));
    writers
}

fn narrowed(mut writers: Vec<Writer>, named: &[String], input: &str) -> Result<Vec<Writer>, Error> {
    if let Some(absent) = named.iter().find(|&name| writers.iter().all(|writer| writer.name != *name)) {
        let mut present: Vec<_> = writers.iter().map(|it| it.name.as_str()).filter(|it| !it.is_empty()).collect();
        present.sort_by_key(|name| !name.contains(absent));
        let present = if present.is_empty() { "none that is known".into() } else { some_of(&present, MOST_OFFERED) };
        return Err(Error::NotFound(format!("{input} has no writes by `{absent}`; its writers are {present}")));
    }
    writers.retain(|writer| named.is_empty() || named.contains(&writer.name));
    Ok(writers)
}

impl ConductReport<'_> {
    fn accused(&self) -> impl Iterator<Item = &Writer> {
        self.writers.iter().filter(|writer| !writer.findings.is_empty())
    }

    fn cut_short(&self) -> Option<&str> {
        self.live.as_ref()?.cut_short.as_deref()
    }

    /// Nothing tells a settled operator from a deploy tool that pauses. A run that was cut short has said enough.
    fn stop_notice(&self) -> Option<&'static str> {
        self.live.as_ref().filter(|live| live.was_stopped && live.cut_short.is_none()).map(|_| {
            "The command was still running, and was stopped. If it is a tool that must run to its end, raise --quiet."
        })
    }

    /// The fastest come first.
    fn suspicions(&self) -> Vec<Suspicion<'_>> {
        let mut suspicions: Vec<_> = self.writers.iter().filter_map(Suspicion::of).collect();
        suspicions.sort_by(|a, b| b.rate().unwrap_or(0.0).total_cmp(&a.rate().unwrap_or(0.0)));
        suspicions
    }

    /// The command for the first finding that is told.
    fn explain(&self) -> Option<String> {
        explain::command(self.accused().next()?.findings[0].id.as_deref(), self.journal)
    }
}

/// `a, b and 3 more`.
fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

/// Writes a minute, in the unit that keeps the number small.
fn pace(per_minute: f64) -> String {
    match per_minute {
        120.0.. => format!("{:.1}/s", per_minute / 60.0),
        1.0.. => format!("{per_minute:.1}/min"),
        _ => format!("{:.1}/h", per_minute * 60.0),
    }
}
