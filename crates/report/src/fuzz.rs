//! The report on generated histories: a run for each strategy, with a finding for each of its distinct failures.

use reconcile_sim_fuzz::{Campaign, Failure, Outcome};
use reconcile_sim_simulator::Candidate;

use crate::run::describe_event;
use crate::{Error, Input, JudgedRun, Report, ReportedFinding, Search, Settings, ShrunkTrace, Source};

/// It does not hold the seed, so that CI can follow a test from one run to the next.
pub(crate) const NAME: &str = "generated histories";

impl Report {
    /// `replays` has each failure's shrunk trace, with its file, as it was played once more for the journal.
    pub fn of_fuzz(
        campaign: &Campaign,
        strategies: &[Candidate],
        outcome: &Outcome,
        replays: Vec<Input>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let replays = Self::new(Source::Traces, replays, settings)?.inputs;
        let mut runs = Vec::new();
        for (strategy, &clean_cases) in strategies.iter().zip(&outcome.clean) {
            let mut run = JudgedRun { name: strategy.name.clone(), clean_cases, ..JudgedRun::default() };
            for (failure, replay) in outcome.failures.iter().zip(&replays) {
                if failure.strategy == strategy.name {
                    run.findings.push(finding_of(failure, replay));
                }
            }
            runs.push(run);
        }
        let search = Search {
            seed: campaign.seed,
            cases: campaign.cases,
            shard: campaign.shard,
            cases_played: campaign.share(),
            replays,
        };
        Self::new(Source::Fuzz(search), vec![Input { name: NAME.into(), runs, ..Input::default() }], settings)
    }
}

/// With only the fields that have the failure's mechanism.
fn finding_of(failure: &Failure, replay: &Input) -> ReportedFinding {
    let step = describe_event(&failure.trace, &[], failure.finding.event);
    let mut finding = ReportedFinding::new(&failure.finding, &failure.trace.name, &failure.strategy, step);
    finding.fields.retain(|field| field.reason == failure.reason);

    // The journal has the replay's findings. A strategy that is not steady may not have shown this one again.
    let mut replayed = replay.runs.iter().flat_map(|run| &run.findings);
    let same = replayed.find(|it| it.code == finding.code && it.event == finding.event && it.object == finding.object);
    finding.id = same.and_then(|same| same.id.clone());

    let file = replay.file.clone().unwrap_or_default();
    finding.shrunk = Some(ShrunkTrace { file, case: failure.case, events: failure.trace.history.events.len() });
    finding
}
