//! Plays traces through strategies on every core, and keeps the results in the order of the input.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use reconcile_sim_apiserver::{Catalog, Target};
use reconcile_sim_journal::{Origin, Record};
use reconcile_sim_replay::{Origins, Trace};
use reconcile_sim_simulator::strategy::{Broken, Candidate};
use reconcile_sim_simulator::{Event, Run, parallel};

use crate::error::Error;
use crate::options::{Playing, Reporting};
use crate::report::{Known, Report, RunReport, TraceReport};
use crate::{Outcome, terminal};

/// What is left of a run once its objects have been dropped.
struct Played {
    report: RunReport,
    record: Option<Record>,
    warnings: Vec<String>,
}

/// Plays, prints the report, and gives the verdict. Traces come with their `files`, and manifests with their `origins`.
pub(crate) fn judge(
    traces: &[Trace],
    files: &[PathBuf],
    origins: Option<Origins>,
    playing: &Playing,
    reporting: &Reporting,
) -> Result<Outcome, Error> {
    let known = Known::read(reporting)?;
    let strategies = playing.choice.candidates();
    let lineups: Vec<_> = traces.iter().map(|trace| (trace, strategies.as_slice())).collect();
    let played = play(&lineups, playing, reporting)?;
    let mut report = Report::new(played, origins, playing.choice.is_named(), playing.recording.journal_path());
    report.read_from(files);
    report.leave_out(known)?;
    report.print(reporting.format)?;
    Ok(if report.failures().next().is_none() { Outcome::Passed } else { Outcome::Failed })
}

/// Plays each trace through its strategies, and journals the runs.
pub(crate) fn play(
    lineups: &[(&Trace, &[Candidate])],
    playing: &Playing,
    reporting: &Reporting,
) -> Result<Vec<TraceReport>, Error> {
    let pairs: Vec<_> = lineups
        .iter()
        .flat_map(|&(trace, strategies)| strategies.iter().map(move |strategy| (trace, strategy)))
        .collect();
    let mut journal = playing.recording.open_journal()?;
    let is_recorded = journal.is_some();
    let play_pair = |&(trace, strategy): &(&Trace, &Candidate)| -> Result<Played, Broken> {
        let run = strategy.play(&trace.history, &playing.options())?;
        Ok(Played {
            report: RunReport::new(&run, trace, strategy, reporting),
            record: is_recorded.then(|| record(&run, trace, strategy)),
            warnings: run
                .warnings
                .iter()
                .map(|(object, warning)| format!("{}: {object}: {warning}", trace.name))
                .collect(),
        })
    };

    let (mut reports, mut told, mut broken) = (Vec::new(), HashSet::new(), None);
    let mut tell = |warnings: Vec<String>| {
        warnings.into_iter().filter(|warning| told.insert(warning.clone())).for_each(terminal::warning);
    };
    lineups.iter().for_each(|(trace, _)| tell(unknown_fields(trace)));
    parallel::map(&pairs, playing.jobs(), play_pair, |results| {
        let played = results.map_while(|played| played.map_err(|error| broken = Some(error)).ok());
        let records = played.filter_map(|Played { report, record, warnings }| {
            tell(warnings);
            reports.push(report);
            record
        });
        match &mut journal {
            Some(journal) => journal.append(records)?,
            None => records.for_each(drop),
        }
        Ok::<_, Error>(())
    })?;
    broken.map_or(Ok(()), Err)?;

    let mut reports = reports.into_iter();
    let traces = lineups
        .iter()
        .map(|(trace, strategies)| TraceReport::new(trace, reports.by_ref().take(strategies.len()).collect()));
    Ok(traces.collect())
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

fn record(run: &Run, trace: &Trace, strategy: &Candidate) -> Record {
    let events = &trace.events_as_json();
    Record::new(
        Origin {
            trace: &trace.name,
            strategy: Some(&strategy.name),
            writer: None,
            kubernetes: trace.history.kubernetes.label(),
            events,
        },
        run,
    )
}
