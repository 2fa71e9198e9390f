//! What an operator does only once it is woken, and the writes that get it nowhere.

use std::sync::Mutex;
use std::time::Duration;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_live::Plan;
use reconcile_sim_simulator::{Event, Reason};
use reconcile_sim_tree::{Value, tree};

use crate::operator::{Controller, NONE, Reconcile, by_user, config_map, first_cause, lines, plan};

fn copy_settings(it: &Reconcile) {
    it.ensure("child", it.get("settings")["data"].clone());
}

fn with(event: Event) -> Plan {
    Plan { events: vec![event], ..plan() }
}

fn new_settings() -> Plan {
    with(Event::Deploy(vec![config_map("settings", tree!({"level": "debug"}))]))
}

#[tokio::test(start_paused = true)]
async fn what_a_nudge_or_a_restart_repairs_was_missed() {
    for (nudges, woken) in [(5, "nudged"), (0, "restarted")] {
        let outcome = Controller::new(&["site"], copy_settings).outcome(&Plan { nudges, ..new_settings() }).await;
        assert_eq!(lines(&outcome), ["missed-update child .data.level"]);
        let cause = first_cause(&outcome);
        assert!(cause.contains("`user` changed ConfigMap default/settings") && cause.ends_with(woken), "{cause}");
    }
    assert_eq!(Controller::new(&["site", "settings"], copy_settings).findings(&new_settings()).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_child_that_is_deleted_or_edited_must_be_restored() {
    let deletion = with(by_user(Verb::Delete, "child", Value::Null));
    let edit = with(by_user(Verb::MergePatch, "child", tree!({"data": {"level": "off"}})));
    for (plan, line, deed) in
        [(deletion, "missed-update child", "deleted"), (edit, "missed-update child .data.level", "changed")]
    {
        let outcome = Controller::new(&["site"], copy_settings).outcome(&plan).await;
        assert_eq!(lines(&outcome), [line]);
        assert!(
            first_cause(&outcome)
                .starts_with(&format!("`admin` {deed} this object, and the operator did not restore it"))
        );
        assert_eq!(Controller::new(&["site", "child"], copy_settings).findings(&plan).await, NONE);
    }
}

#[tokio::test(start_paused = true)]
async fn an_operator_that_polls_has_missed_nothing() {
    for seconds in [10, 30] {
        let outcome =
            Controller::new(&["site"], copy_settings).with_requeue(seconds * 1000).outcome(&new_settings()).await;
        assert_eq!(lines(&outcome), NONE);
        assert!(outcome.summary.cautions()[0].contains("by a timer and not by a watch"));
    }
    let resyncs = Controller::new(&["site"], copy_settings).with_requeue(600_000);
    assert_eq!(resyncs.findings(&new_settings()).await, ["missed-update child .data.level"]);
}

#[tokio::test(start_paused = true)]
async fn work_that_goes_on_only_when_woken_is_missed_and_no_churn() {
    let one_step = |it: &Reconcile| {
        let done: usize = it.get("child").at("data.done").str().parse().unwrap_or(0);
        it.ensure("child", tree!({"done": 3.min(done + 1).to_string()}));
    };
    let outcome = Controller::new(&["site"], one_step).outcome(&plan()).await;
    assert_eq!(lines(&outcome), ["missed-update child .data.done"]);
    assert!(first_cause(&outcome).starts_with("the operator came to rest with its work undone"));
}

#[tokio::test(start_paused = true)]
async fn a_needless_write_does_not_hang_on_a_count() {
    let always_writes = |it: &Reconcile| {
        it.ensure("child", tree!({"a": "b"}));
        it.write(Verb::Update, &it.get("child"));
    };
    for (nudges, restarts) in [(0, 1), (1, 0), (3, 1), (7, 2)] {
        let plan = Plan { nudges, restarts: Some(restarts), ..plan() };
        assert_eq!(Controller::new(&["site"], always_writes).findings(&plan).await, ["needless-write child"]);
    }
    // As from a cache that lags behind the create.
    let stumbles = move |it: &Reconcile| {
        if it.get("child").is_null() {
            (0..8).for_each(|_| always_writes(it));
        }
    };
    assert_eq!(Controller::new(&["site"], stumbles).findings(&plan()).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_retry_after_a_conflict_is_no_needless_write() {
    let never_woken = Plan { nudges: 0, restarts: Some(0), ..plan() };
    for (meets_conflicts, expected) in [(true, &[][..]), (false, &["needless-write child"])] {
        let repeats = move |it: &Reconcile| {
            it.ensure("child", tree!({"a": "b"}));
            let cached = it.get("child");
            it.ensure("child", tree!({"a": "c"}));
            for _ in 0..8 {
                if meets_conflicts {
                    it.write(Verb::Update, &cached);
                }
                it.write(Verb::Update, &it.get("child"));
            }
        };
        assert_eq!(Controller::new(&["site"], repeats).findings(&never_woken).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn only_a_refusal_that_the_operator_never_gets_past_is_a_finding() {
    let refused_for = |seconds| {
        let tries = move |it: &Reconcile| {
            it.ensure("other", tree!({"a": "b"}));
            let is_early = it.started.elapsed() < Duration::from_secs(seconds) && it.get("child").is_null();
            it.ensure("child", if is_early { tree!({"no key": ""}) } else { tree!({"key": ""}) });
        };
        Controller::new(&["site"], tries).with_requeue(100)
    };
    assert_eq!(refused_for(2).findings(&plan()).await, NONE);
    assert_eq!(refused_for(1000).findings(&plan()).await, ["rejected child .data.no key"]);

    let once = Controller::new(&["site"], |it| {
        if it.get("other").is_null() {
            it.ensure("other", tree!({"a": "b"}));
            it.ensure("child", tree!({"no key": ""}));
        }
    });
    let outcome = once.outcome(&plan()).await;
    assert_eq!(lines(&outcome), NONE);
    assert!(outcome.summary.cautions()[0].starts_with("A write to ConfigMap default/child was refused with 422"));
}

#[tokio::test(start_paused = true)]
async fn a_delete_of_what_is_not_there_is_no_finding() {
    let tidies = Controller::new(&["site"], |it| {
        copy_settings(it);
        it.delete("optional");
    });
    assert_eq!(tidies.findings(&plan()).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn wiping_a_label_when_woken_is_a_loss_and_no_repair() {
    let operator = Controller::new(&["site"], |it| {
        let (live, wanted) = (it.get("child"), config_map("child", tree!({"a": "b"})));
        if live.is_null() || live.at("metadata.labels").is_set() {
            it.write(if live.is_null() { Verb::Create } else { Verb::Update }, &wanted);
        }
    });
    let label = by_user(Verb::MergePatch, "child", tree!({"metadata": {"labels": {"backup": "daily"}}}));
    assert_eq!(operator.findings(&with(label)).await, ["clobbered child .metadata.labels.backup"]);
}

#[tokio::test(start_paused = true)]
async fn what_only_a_restart_repairs_in_an_object_that_nudges_reach_was_kept_in_memory() {
    let first_level = Mutex::new(Value::Null);
    let remembers = Controller::new(&["site", "settings"], move |it| {
        let mut level = first_level.lock().unwrap();
        if it.number == 0 {
            *level = it.get("settings")["data"].clone();
        }
        let mut child = config_map("child", level.clone());
        child.set("metadata.annotations.written", it.random());
        it.write(Verb::Apply, &child);
    });
    let outcome = remembers.outcome(&new_settings()).await;
    assert_eq!(lines(&outcome), ["churn child .metadata.annotations.written", "missed-update child .data.level"]);
    let field = &outcome.findings[1].fields[0];
    assert!(field.reason == Reason::KeptInMemory && field.cause.ends_with("when it was restarted"), "{field:?}");
}
