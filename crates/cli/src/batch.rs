//! Plays traces through strategies on every core, and keeps the results in the order of the input.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use reconcile_sim_apiserver::{Catalog, Target};
use reconcile_sim_journal::{PreparedRun, RunInfo};
use reconcile_sim_replay::{Origins, Trace};
use reconcile_sim_report::{Input, JudgedRun, Report, Source, describe_event};
use reconcile_sim_simulator::{Broken, Candidate, Event, Options, Run, parallel};

use crate::error::Error;
use crate::options::{Playing, Reporting};
use crate::summary::Summary;
use crate::{Outcome, report, terminal};

/// What is left of a run once its objects have been dropped.
struct Played {
    report: JudgedRun,
    record: Option<PreparedRun>,
    warnings: Vec<String>,
}

/// A trace, and the strategies to play it through.
pub(crate) struct Job<'a> {
    pub(crate) trace: &'a Trace,
    pub(crate) file: Option<&'a Path>,
    pub(crate) strategies: &'a [Candidate],
    /// The name of each event's release and where the objects are written, if the trace was made of releases.
    pub(crate) releases: Option<(&'a [String], &'a Origins)>,
}

/// Plays, prints the report, and gives the verdict. `files` has the file of each trace and `releases` the release of
/// each event, where there are any.
pub(crate) fn judge(
    traces: &[Trace],
    files: &[PathBuf],
    releases: &[String],
    source: Source,
    playing: &Playing,
    reporting: &Reporting,
) -> Result<Outcome, Error> {
    let settings = reporting.settings(&playing.recording, playing.choice.is_named())?;
    let strategies = playing.choice.candidates();
    let mut jobs = Vec::new();
    for (index, trace) in traces.iter().enumerate() {
        let (file, releases) = (files.get(index).map(PathBuf::as_path), source.origins().map(|it| (releases, it)));
        jobs.push(Job { trace, file, strategies: &strategies, releases });
    }
    let inputs = play(&jobs, playing)?;
    report::print(&Report::new(source, inputs, &settings)?, reporting.printing)
}

/// Plays each trace through its strategies, and journals the runs.
pub(crate) fn play(jobs: &[Job], playing: &Playing) -> Result<Vec<Input>, Error> {
    let pairs: Vec<_> =
        jobs.iter().flat_map(|job| job.strategies.iter().map(move |strategy| (job, strategy))).collect();
    let journal = playing.recording.open_journal()?;
    let is_recorded = journal.is_some();
    let play_pair = |&(job, strategy): &(&Job, &Candidate)| -> Result<Played, Broken> {
        let (trace, releases) = (job.trace, job.releases.map_or(&[][..], |(names, _)| names));
        let run = strategy.play(&trace.history, &Options { releases: releases.into(), ..playing.options() })?;
        Ok(Played {
            report: JudgedRun::of_replay(&run, trace, releases, strategy),
            record: is_recorded.then(|| prepare_for_journal(&run, job, strategy)),
            warnings: run
                .warnings
                .iter()
                .map(|(object, warning)| format!("{}: {object}: {warning}", trace.name))
                .collect(),
        })
    };

    let (mut reports, mut warned, mut broken) = (Vec::new(), HashSet::new(), None);
    let mut tell = |warnings: Vec<String>| {
        warnings.into_iter().filter(|warning| warned.insert(warning.clone())).for_each(terminal::warning);
    };
    jobs.iter().for_each(|job| tell(unknown_fields(job.trace)));
    parallel::map(&pairs, playing.jobs(), play_pair, |results| {
        let played = results.map_while(|played| played.map_err(|error| broken = Some(error)).ok());
        let records = played.filter_map(|Played { report, record, warnings }| {
            tell(warnings);
            reports.push(report);
            record
        });
        match journal {
            Some(journal) => journal.append(records)?,
            None => records.for_each(drop),
        }
        Ok::<_, Error>(())
    })?;
    broken.map_or(Ok(()), Err)?;

    let mut reports = reports.into_iter();
    let mut inputs = Vec::new();
    for job in jobs {
        inputs.push(Input::of_trace(job.trace, job.file, reports.by_ref().take(job.strategies.len()).collect()));
    }
    Ok(inputs)
}

/// The server cannot warn of a field that a typed client has dropped already.
fn unknown_fields(trace: &Trace) -> Vec<String> {
    let (catalog, mut warnings) = (Catalog::of(trace.history.kubernetes), Vec::new());
    let mut latest = BTreeMap::new();
    for event in &trace.history.events {
        let Event::Deploy(manifests) = event else { continue };
        for manifest in manifests {
            let resource = catalog.find(manifest["apiVersion"].str(), manifest["kind"].str());
            let target = Target::of(manifest);
            let earlier = latest.insert(target.clone(), manifest).unwrap_or_default();
            for warning in resource.iter().flat_map(|resource| resource.unknown_fields(manifest, earlier)) {
                warnings.push(format!("{}: {target}: {}", trace.name, catalog.describe(&target, &warning)));
            }
        }
    }
    warnings
}

fn prepare_for_journal(run: &Run, &Job { trace, releases, .. }: &Job, strategy: &Candidate) -> PreparedRun {
    let summary = releases.map(|(names, origins)| {
        let steps = (0..names.len()).filter_map(|event| describe_event(trace, names, event)).collect();
        Summary::of_releases(steps, origins, &run.findings, &trace.name, &strategy.name).to_json()
    });
    let events = &trace.events_as_json();
    let info = RunInfo::new(reconcile_sim_simulator::Source::Replay, &trace.name, trace.history.kubernetes.label());
    PreparedRun::new(RunInfo { strategy: Some(&strategy.name), events, ..info }, run, summary.as_deref())
}
