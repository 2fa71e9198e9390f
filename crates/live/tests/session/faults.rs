//! A trace's faults, and what only a fresh install shows of them. Each faulty operator has a healthy twin.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_live::Plan;
use reconcile_sim_simulator::{Event, Fault, FaultTiming};
use reconcile_sim_tree::{Value, tree};

use crate::operator::{Controller, NONE, address, by_user, config_map, plan};

fn with(event: Event) -> Plan {
    Plan { events: vec![event], nudges: 0, restarts: Some(0), fresh: true, ..plan() }
}

fn at_start(fault: Fault, name: &str, skip: usize) -> Event {
    Event::Fault(fault, address(name), FaultTiming { skip, at_start: true })
}

#[tokio::test(start_paused = true)]
async fn a_crash_between_two_writes_loses_the_second() {
    let marks_first = Controller::new(&["site"], |it| {
        if it.get("done").is_null() {
            it.ensure("done", tree!({"a": "b"}));
            it.ensure("child", tree!({"a": "b"}));
        }
    });
    let checks_both = Controller::new(&["site"], |it| {
        it.ensure("done", tree!({"a": "b"}));
        it.ensure("child", tree!({"a": "b"}));
    });
    let plan = with(at_start(Fault::Crash, "done", 0));
    assert_eq!(marks_first.findings(&plan).await, ["missed-update child"]);
    assert_eq!(checks_both.findings(&plan).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_fault_waits_for_its_write_and_says_if_that_never_came() {
    let writes_twice = Controller::new(&["site"], |it| {
        it.ensure("child", tree!({"step": "1"}));
        it.ensure("child", tree!({"step": "2"}));
    });
    let second = with(at_start(Fault::ServerError, "child", 1));
    assert_eq!(writes_twice.findings(&second).await, ["missed-update child .data.step"]);

    let outcome = writes_twice.outcome(&with(at_start(Fault::ServerError, "child", 2))).await;
    assert!(outcome.findings.is_empty() && outcome.faults_met.is_empty());
    assert!(matches!(&outcome.warnings[..], [only] if only.contains("never happened")), "{:?}", outcome.warnings);
}

#[tokio::test(start_paused = true)]
async fn a_lost_answer_makes_a_generated_name_twice() {
    let retries = Controller::new(&["site"], |it| {
        let mut child = config_map("", tree!({"a": "b"}));
        child.set("metadata.generateName", "child-");
        while it.client.send(Verb::Create, &Target::of(&child), "", &child).is_err() {}
    });
    assert_eq!(retries.findings(&with(at_start(Fault::LostAnswer, "child-*", 0))).await, ["stale-field child-"]);
    assert_eq!(retries.findings(&with(at_start(Fault::ServerError, "child-*", 0))).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_second_value_in_a_secret_is_churn_only_if_it_is_random() {
    for (is_random, wanted) in [(true, &["churn auth .data.password"][..]), (false, &[])] {
        let draws = Arc::new(AtomicUsize::new(0));
        let writes_twice = Controller::new(&["site"], move |it| {
            for (verb, fixed) in [(Verb::Create, 1), (Verb::MergePatch, 2)] {
                let value = if is_random { draws.fetch_add(1, Ordering::Relaxed) } else { fixed };
                let secret = tree!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "auth", "namespace": "default"},
                    "stringData": {"password": value.to_string()}});
                it.write(verb, &secret);
            }
        });
        assert_eq!(writes_twice.findings(&Plan { events: Vec::new(), ..with(Event::Redeploy) }).await, wanted);
    }
}

#[tokio::test(start_paused = true)]
async fn an_edit_by_hand_must_be_put_back() {
    let trusts_itself = Controller::new(&["site", "child"], |it| {
        if it.get("child").is_null() {
            it.ensure("child", tree!({"a": "b"}));
        }
    });
    let compares = Controller::new(&["site", "child"], |it| it.ensure("child", tree!({"a": "b"})));
    let edit = with(by_user(Verb::MergePatch, "child", tree!({"data": {"a": "edited"}})));
    assert_eq!(trusts_itself.findings(&edit).await, ["missed-update child .data.a"]);
    assert_eq!(compares.findings(&edit).await, NONE);

    let addition = with(by_user(Verb::MergePatch, "child", tree!({"data": {"other": "x"}})));
    assert_eq!(trusts_itself.findings(&addition).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_digest_is_told_only_if_nothing_else_differs() {
    for (copies_data, wanted) in
        [(true, "missed-update child .data.host"), (false, "missed-update child .metadata.annotations.hash")]
    {
        let only_creates = Controller::new(&["site"], move |it| {
            let data = it.get("site")["data"].clone();
            let mut child = config_map("child", if copies_data { data.clone() } else { Value::Null });
            child.set("metadata.annotations.hash", data["host"].str().repeat(10));
            if it.get("child").is_null() {
                it.write(Verb::Create, &child);
            }
        });
        let change = with(Event::Deploy(vec![config_map("site", tree!({"host": "b"}))]));
        assert_eq!(only_creates.findings(&change).await, [wanted]);
    }
}
