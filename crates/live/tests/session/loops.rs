//! Loops and churn, each beside a healthy operator that looks like it.

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_live::Plan;
use reconcile_sim_tree::{Value, tree};

use crate::operator::{Controller, NONE, Reconcile, config_map, first_cause, lines, plan};

fn stamp(it: &Reconcile) {
    it.ensure("child", tree!({"at": it.now()}));
}

fn recreate(it: &Reconcile) {
    it.delete("child");
    it.ensure("child", tree!({"host": "a"}));
}

/// Makes a child under a new name, and deletes the earlier ones if `tidies`.
fn generate(it: &Reconcile, tidies: bool) {
    let resource = it.client.resource(&Target::of(&it.get("site"))).unwrap();
    for earlier in it.client.0.inspect(|server| server.list(&resource, "default")) {
        if tidies && earlier.body.at("metadata.generateName").is_set() {
            it.delete(earlier.body.at("metadata.name").str());
        }
    }
    let metadata = tree!({"generateName": "child-", "namespace": "default"});
    it.write(Verb::Create, &tree!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
}

#[tokio::test(start_paused = true)]
async fn a_write_that_leads_to_the_next_is_a_loop_at_any_pace() {
    for millis in [20, 150, 400, 1200, 2500, 3500, 5000] {
        let stamps = Controller::new(&["site", "child"], stamp).with_delay(millis);
        assert_eq!(stamps.findings(&plan()).await, ["hot-loop child .data.at"], "every {millis} ms");
        let draws = Controller::new(&["site", "child"], |it| it.ensure("child", tree!({"id": it.random()})));
        assert_eq!(draws.with_delay(millis).findings(&plan()).await, ["hot-loop child .data.id"], "every {millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_heartbeat_is_no_loop_and_lets_the_run_end() {
    for millis in [500, 1000, 2000, 2900, 3500, 5000, 10_000, 30_000] {
        let outcome = Controller::new(&[], stamp).with_requeue(millis).outcome(&plan()).await;
        assert_eq!(lines(&outcome), NONE, "every {millis} ms");
        assert!(millis > 3000 || outcome.summary.heartbeats.len() == 1);
    }
    let counts = Controller::new(&[], |it| it.ensure("child", tree!({"beats": it.number.to_string()})));
    assert_eq!(counts.with_requeue(2000).findings(&plan()).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn what_follows_a_heartbeat_is_no_loop_either() {
    let copies = |it: &Reconcile| {
        let beat = (it.started.elapsed().as_secs() / 2).to_string();
        it.ensure("copy", it.get("child")["data"].clone());
        if it.get("child").at("data.beat") != beat.as_str() {
            it.ensure("child", tree!({"beat": beat}));
        }
    };
    assert_eq!(Controller::new(&["child"], copies).with_requeue(2000).findings(&plan()).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn work_that_makes_progress_and_stops_is_no_loop() {
    for (steps, millis) in [(30, 5), (300, 5), (8, 1200), (40, 500)] {
        let counts_up = move |it: &Reconcile| {
            let done: usize = it.get("child").at("data.done").str().parse().unwrap_or(0);
            it.ensure("child", tree!({"done": steps.min(done + 1).to_string()}));
        };
        let controller = Controller::new(&["site", "child"], counts_up).with_delay(millis);
        assert_eq!(controller.findings(&plan()).await, NONE, "{steps} steps of {millis} ms");
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_may_go_through_a_delete_a_generated_name_or_a_second_object() {
    for millis in [40, 1200] {
        let outcome = Controller::new(&["site", "child"], recreate).with_delay(millis).outcome(&plan()).await;
        assert_eq!(lines(&outcome), ["hot-loop child"]);
        assert!(first_cause(&outcome).contains("deletes the object and creates it anew"));

        let renames = Controller::new(&["site", "child"], |it| generate(it, true)).with_delay(millis);
        assert_eq!(renames.findings(&plan()).await, ["hot-loop child-"]);

        let both =
            |it: &Reconcile| ["child", "other"].into_iter().for_each(|name| it.ensure(name, tree!({"at": it.now()})));
        let through_other = Controller::new(&["site", "other"], both).with_delay(millis);
        assert_eq!(through_other.findings(&plan()).await, ["hot-loop child .data.at", "hot-loop other .data.at"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_loop_may_go_through_the_garbage_collector() {
    let owned_by = |uid: Option<&'static str>| {
        Controller::new(&["site", "child"], move |it| {
            let uid = uid.map_or(it.get("site").at("metadata.uid").clone(), Value::from);
            let mut child = config_map("child", Value::Null);
            child.set(
                "metadata.ownerReferences",
                tree!([{"apiVersion": "v1", "kind": "ConfigMap", "name": "site", "uid": uid}]),
            );
            if it.get("child").is_null() {
                it.write(Verb::Create, &child);
            }
        })
    };
    let outcome = owned_by(Some("gone")).outcome(&plan()).await;
    assert_eq!(lines(&outcome), ["hot-loop child"]);
    assert!(first_cause(&outcome).starts_with("the garbage collector does not find the owner ConfigMap site"));
    assert_eq!(owned_by(None).findings(&plan()).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_change_on_each_wake_is_churn_however_many_nudges_there_are() {
    for nudges in [1, 2, 5, 8] {
        let plan = Plan { nudges, ..plan() };
        assert_eq!(Controller::new(&["site"], stamp).findings(&plan).await, ["churn child .data.at"], "{nudges}");
        let draws = Controller::new(&["site"], |it| it.ensure("child", tree!({"id": it.random()})));
        assert_eq!(draws.findings(&plan).await, ["churn child .data.id"], "{nudges}");
        assert_eq!(Controller::new(&["site"], recreate).findings(&plan).await, ["churn child"], "{nudges}");
        assert_eq!(
            Controller::new(&["site"], |it| generate(it, false)).findings(&plan).await,
            ["churn child-"],
            "{nudges}"
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_value_that_each_process_draws_anew_is_churn() {
    let draws = Controller::new(&["site"], |it| {
        if it.number == 0 {
            it.ensure("child", tree!({"password": it.random()}));
        }
    });
    let outcome = draws.outcome(&plan()).await;
    assert_eq!(lines(&outcome), ["churn child .data.password"]);
    assert_eq!(outcome.steps.last().unwrap(), "restart 2");
}

#[tokio::test(start_paused = true)]
async fn a_copy_or_a_hash_of_the_nudge_is_no_churn() {
    let copies =
        |it: &Reconcile| it.ensure("child", tree!({"seen": it.get("site").at("metadata.annotations").to_string()}));
    let hashes = |it: &Reconcile| {
        let sum: usize = it.get("site").at("metadata.annotations").to_string().bytes().map(usize::from).sum();
        it.ensure("child", tree!({"sum": sum.to_string()}));
    };
    for nudges in [1, 5] {
        assert_eq!(Controller::new(&["site"], copies).findings(&Plan { nudges, ..plan() }).await, NONE);
        assert_eq!(Controller::new(&["site"], hashes).findings(&Plan { nudges, ..plan() }).await, NONE);
    }
}
