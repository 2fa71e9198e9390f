//! A campaign over a player of its own, which is not the replay of one strategy.

use std::sync::atomic::{AtomicBool, Ordering};

use reconcile_sim_fuzz::generate::Generator;
use reconcile_sim_fuzz::{Campaign, Outcome, Player, Shard, Verdict};
use reconcile_sim_replay::names;
use reconcile_sim_simulator::{Code, Event, History, Options, replay};
use reconcile_sim_tree::tree;

/// Gives the findings of `replace` on the histories that it `fails_on`, and none on the others.
struct Scripted<F> {
    fails_on: F,
}

impl<F: Fn(&History) -> Result<bool, String> + Sync> Player for Scripted<F> {
    type Error = String;

    fn name(&self) -> &str {
        "own.scripted"
    }

    fn play(&self, history: &History) -> Result<Verdict, String> {
        if !(self.fails_on)(history)? {
            return Ok(Verdict::default());
        }
        let run = replay(history, &mut *names::strategy("replace")?.build(), &Options::default());
        Ok(Verdict { findings: run.findings, warnings: 0 })
    }

    fn error(&self, cause: String) -> String {
        cause
    }
}

fn run(jobs: usize, fails_on: impl Fn(&History) -> Result<bool, String> + Sync) -> Result<Outcome, String> {
    let start = tree!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "app", "namespace": "default"},
        "data": {"culprit": "a", "other": "b"},
    });
    let campaign = Campaign {
        generator: Generator { starts: vec![start], ..Generator::default() },
        seed: 1,
        cases: 8,
        shard: Shard::WHOLE,
        jobs,
        ignores: &|finding, _| finding.code != Code::NeedlessWrite,
    };
    campaign.run(&[Scripted { fails_on }], || {})
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let has_culprit = |event: &Event| matches!(event, Event::Deploy(all) if all[0].at("data.culprit").is_set());
    let outcome = run(2, |history| Ok(history.events.iter().any(has_culprit))).unwrap();
    let events = &outcome.failures[0].trace.history.events;
    let [Event::Deploy(manifests)] = events.as_slice() else { panic!("{events:?}") };
    assert_eq!(manifests[0]["data"], tree!({"culprit": "a"}));
}

#[test]
fn the_error_of_the_lowest_case_is_given_on_any_number_of_threads() {
    let error = |jobs| run(jobs, |history| Err(format!("{history:?}"))).unwrap_err();
    assert_eq!(error(1), error(4));
}

#[test]
fn a_failure_that_does_not_repeat_is_an_error() {
    let is_first_play = AtomicBool::new(true);
    let error = run(1, |_| Ok(is_first_play.swap(false, Ordering::Relaxed))).unwrap_err();
    assert_eq!(error, "it behaved differently when case 0 was played again");
}
