//! When a session goes on, when it ends, and what it says of an operator that got nothing done.

use std::time::Duration;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_live::{Ending, Plan};
use reconcile_sim_tree::tree;

use crate::operator::{Controller, NONE, Reconcile, address, lines, plan};

fn make_child(it: &Reconcile) {
    it.ensure("child", tree!({"a": "b"}));
}

#[tokio::test(start_paused = true)]
async fn a_healthy_operator_goes_through_the_default_steps() {
    let outcome = Controller::new(&["site", "child"], make_child).outcome(&Plan { fresh: true, ..plan() }).await;
    assert_eq!(lines(&outcome), NONE);
    assert_eq!(
        outcome.steps,
        ["the start", "nudge 1", "nudge 2", "nudge 3", "nudge 4", "nudge 5", "restart 1", "a fresh install"]
    );
    assert_eq!(
        (outcome.summary.made.as_slice(), outcome.summary.cautions()),
        ([address("child")].as_slice(), Vec::new())
    );
}

#[tokio::test(start_paused = true)]
async fn an_operator_that_is_slow_to_start_is_waited_for() {
    let mut controller = Controller::new(&["site"], |it| {
        make_child(it);
        it.write(Verb::Update, &it.get("child"));
    });
    controller.warm_up = Duration::from_secs(12);
    assert_eq!(controller.findings(&Plan { restarts: Some(0), ..plan() }).await, ["needless-write child"]);
}

#[tokio::test(start_paused = true)]
async fn nudges_that_wake_nothing_are_told_of() {
    let outcome = Controller::new(&[], make_child).outcome(&plan()).await;
    assert!(outcome.summary.cautions()[0].starts_with("No request followed any nudge"));
}

#[tokio::test(start_paused = true)]
async fn no_step_starts_after_the_timeout() {
    for millis in (3100..9000).step_by(370) {
        let timeout = Duration::from_millis(millis);
        let outcome = Controller::new(&["site"], make_child).outcome(&Plan { timeout, fresh: true, ..plan() }).await;
        assert!(matches!(outcome.ending, Ending::TimedOut(_)) && !outcome.is_fixed_point());
        // The start takes 3 s, and each nudge 1 s.
        assert!((outcome.steps.len() as u64) < millis / 1000, "{:?} in {millis} ms", outcome.steps);
    }
}

#[tokio::test(start_paused = true)]
async fn an_operator_that_gets_nothing_done_or_panics_gives_no_verdict() {
    let failure = async |reconcile: fn(&Reconcile)| match Controller::new(&[], reconcile)
        .outcome(&Plan { restarts: Some(0), ..plan() })
        .await
        .ending
    {
        Ending::Failed(error) => error.to_string(),
        other => panic!("{other:?}"),
    };
    assert!(failure(|_| {}).await.starts_with("the operator wrote nothing that could be judged"));
    assert!(
        failure(|it| it.ensure("child", tree!({"no key": ""}))).await.contains("had every write refused; its write to")
    );
    assert!(failure(|_| panic!("a planted panic")).await.contains("a planted panic"));
}
