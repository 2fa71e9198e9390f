//! `sim fuzz` on modelled strategies.

use std::path::PathBuf;
use std::slice;
use std::time::Duration;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_fuzz::generate::{EVENTS, Generator};
use reconcile_sim_fuzz::{self as fuzz, Campaign, StrategyPlayer};
use reconcile_sim_replay::{Release, Rollout};
use reconcile_sim_report::{Input, Report};
use reconcile_sim_simulator::Candidate;
use reconcile_sim_tree::Value;

use super::{Arguments, CASES, write};
use crate::batch::Job;
use crate::error::Error;
use crate::options::Playing;
use crate::{Outcome, batch, report, terminal};

pub(super) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let Arguments { playing, out, .. } = arguments;
    let kubernetes = playing.recording.kubernetes()?.unwrap_or_default();
    let events = arguments.events.map_or(EVENTS, |events| events.into()..=events.into());
    // With no `--apply`, `--` only ends the flags.
    let paths: Vec<_> = arguments.paths.iter().cloned().chain(arguments.command.iter().map(PathBuf::from)).collect();
    let campaign = Campaign {
        generator: Generator { kubernetes, events, starts: starts(kubernetes, &paths)? },
        seed: arguments.begin()?,
        cases: arguments.cases.unwrap_or(CASES),
        shard: arguments.shard(),
        jobs: playing.jobs(),
        ignores: &arguments.ignores(),
    };
    let candidates = playing.choice.candidates();
    let outcome = search(&campaign, &candidates, playing)?;
    let files = outcome.failures.iter().map(|failure| write(&failure.trace, out)).collect::<Result<Vec<_>, _>>()?;
    let replays = replay(&outcome, &files, &candidates, playing)?;
    let settings = arguments.settings(playing.choice.is_named());
    report::print(&Report::of_fuzz(&campaign, &candidates, &outcome, replays, &settings)?, arguments.printing)
}

fn starts(kubernetes: Kubernetes, paths: &[PathBuf]) -> Result<Vec<Value>, Error> {
    let releases = paths.iter().map(|path| Release::read(path)).collect::<Result<Vec<_>, _>>()?;
    let rollout = Rollout::on(kubernetes, &releases, None)?;
    rollout.warnings.iter().for_each(terminal::warning);
    Ok(rollout.into_manifests())
}

fn search(campaign: &Campaign, candidates: &[Candidate], playing: &Playing) -> Result<fuzz::Outcome, Error> {
    let player = |candidate: &Candidate| StrategyPlayer { candidate: candidate.clone(), options: playing.options() };
    let players: Vec<_> = candidates.iter().map(player).collect();
    let bar = terminal::progress("playing", campaign.share());
    let progress = || {
        bar.inc(1);
        if bar.position() == campaign.share() {
            bar.set_message("shrinking");
            bar.enable_steady_tick(Duration::from_secs(1));
        }
    };
    Ok(campaign.run(&players, progress)?)
}

/// Plays each shrunk trace under its own strategy, as `sim replay` would, for the journal and the report.
fn replay(
    outcome: &fuzz::Outcome,
    files: &[PathBuf],
    candidates: &[Candidate],
    playing: &Playing,
) -> Result<Vec<Input>, Error> {
    let mut jobs = Vec::new();
    for (failure, file) in outcome.failures.iter().zip(files) {
        let strategy = candidates.iter().find(|candidate| candidate.name == failure.strategy);
        jobs.push(Job {
            trace: &failure.trace,
            file: Some(file),
            strategies: strategy.map_or(&[], slice::from_ref),
            releases: None,
        });
    }
    batch::play(&jobs, playing)
}
