//! What right operators do, and could be taken for a bug.

use std::time::Duration;

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_live::Plan;
use reconcile_sim_simulator::{Event, LEADER_ANNOTATION};
use reconcile_sim_tree::{Value, tree};

use crate::operator::{Controller, NONE, Reconcile, by_user, config_map, first_cause, lines, plan};

fn fresh_after(data: Value) -> Plan {
    Plan { events: vec![Event::Deploy(vec![config_map("site", data)])], fresh: true, ..plan() }
}

fn stateful_set(size: &Value) -> Value {
    let claim = tree!({"metadata": {"name": "data"}, "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}}});
    tree!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "db", "namespace": "default"},
        "spec": {"selector": {"matchLabels": {"app": "db"}}, "volumeClaimTemplates": [claim],
            "template": {"metadata": {"labels": {"app": "db"}}, "spec": {"containers": [{"name": "db", "image": "db:1"}]}}}})
}

fn create_if_missing(it: &Reconcile, object: &Value) {
    if it.client.get(&Target::of(object)).is_none() {
        it.write(Verb::Create, object);
    }
}

#[tokio::test(start_paused = true)]
async fn the_nudge_may_be_copied_to_a_new_child_alone() {
    let copies_once = Controller::new(&["site"], |it| {
        let mut child = config_map("child", tree!({"a": "b"}));
        child.copy_from(&it.get("site"), "metadata.annotations");
        create_if_missing(it, &child);
    });
    assert_eq!(copies_once.findings(&Plan { fresh: true, ..plan() }).await, NONE);

    let mut annotated = config_map("site", tree!({"host": "a"}));
    annotated.set("metadata.annotations.team", "shop");
    let plan = Plan { events: vec![Event::Deploy(vec![annotated])], fresh: true, ..plan() };
    assert_eq!(copies_once.findings(&plan).await, ["missed-update child .metadata.annotations.team"]);
}

#[tokio::test(start_paused = true)]
async fn a_child_may_carry_the_resource_version_of_its_input() {
    let stamps = Controller::new(&[], |it| {
        let mut child = config_map("child", tree!({"a": "b"}));
        child.set("metadata.labels.seen", it.get("site").at("metadata.resourceVersion"));
        if it.get("child").at("metadata.labels") != child.at("metadata.labels") {
            it.write(Verb::Apply, &child);
        }
    });
    assert_eq!(stamps.findings(&Plan { fresh: true, ..plan() }).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_config_map_that_elects_a_leader_is_not_judged_and_is_released() {
    let elects = Controller::new(&["site"], |it| {
        let record = it.get("lock").at("metadata.annotations")[LEADER_ANNOTATION].clone();
        if it.number == 0 && record.str().contains("someone") {
            return it.ensure("locked-out", tree!({"a": "b"}));
        }
        let mut lock = config_map("lock", Value::Null);
        lock.make("metadata.annotations").insert(LEADER_ANNOTATION, format!("someone {}", it.random()));
        it.write(Verb::Apply, &lock);
        it.ensure("child", tree!({"a": "b"}));
    });
    let outcome = elects.outcome(&Plan { fresh: true, ..plan() }).await;
    assert_eq!((lines(&outcome).len(), outcome.counts.writes), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn nothing_is_left_over_if_the_fresh_install_stops_short() {
    let waits_for_secret = Controller::new(&["site"], |it| {
        if it.get("site").at("data.secret").is_null() {
            create_if_missing(it, &stateful_set(&"1Gi".into()));
        }
    });
    let is_refused_first = Controller::new(&["site"], |it| {
        let first = config_map("first", Value::map([(it.get("site").at("data.host").str(), "b".into())]));
        if it.get("first")["data"] != first["data"] {
            it.write(Verb::Apply, &first);
        }
        if it.get("first")["data"] == first["data"] {
            it.ensure("second", tree!({"a": "b"}));
        }
    });
    for (controller, data, why) in [
        (waits_for_secret, tree!({"secret": "absent"}), "made no workload"),
        (is_refused_first, tree!({"host": "no key"}), "had its write to ConfigMap default/first refused"),
    ] {
        let outcome = controller.outcome(&fresh_after(data)).await;
        assert!(lines(&outcome).iter().all(|line| line.starts_with("rejected")), "{:?}", lines(&outcome));
        assert!(outcome.summary.cautions().iter().any(|it| it.contains(why)), "{:?}", outcome.summary.cautions());
    }
}

#[tokio::test(start_paused = true)]
async fn what_only_a_later_reconcile_adds_is_not_stale() {
    let adds_late = Controller::new(&["site"], |it| {
        let is_new = it.get("child").is_null();
        it.ensure("child", if is_new { tree!({"a": "b"}) } else { tree!({"a": "b", "checked": "yes"}) });
    });
    assert_eq!(adds_late.findings(&fresh_after(tree!({"host": "b"}))).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn the_time_of_the_last_change_may_be_recorded() {
    let records = Controller::new(&["site"], |it| {
        let (mut child, live) = (config_map("child", it.get("site")["data"].clone()), it.get("child"));
        if live.is_set() {
            child.set("metadata.annotations.changed", it.now());
        }
        if live["data"] != child["data"] {
            it.write(Verb::Apply, &child);
        }
    });
    assert_eq!(records.findings(&fresh_after(tree!({"host": "b"}))).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn a_typed_client_may_write_a_users_spec_back_with_its_zeros() {
    let limits = tree!({"type": "object", "additionalProperties": {"type": "string"}});
    let fields = tree!({"limits": limits, "options": {"type": "object"}, "zone": {"type": "string"}});
    let schema = tree!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let definition = tree!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "shops.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Shop", "plural": "shops"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}]}});
    let shop = |spec: Value| tree!({"apiVersion": "example.com/v1", "kind": "Shop", "metadata": {"name": "a", "namespace": "default"}, "spec": spec});
    let adds_finalizer = Controller::new(&["site"], move |it| {
        let mut live = it.client.get(&Target::of(&shop(Value::Null))).unwrap().body;
        if live.at("metadata.finalizers").is_null() {
            live.set("metadata.finalizers", tree!(["example.com/keep"]));
            live.make("spec.limits").make_map();
            live.set("spec.options", Some(Value::EMPTY_MAP).filter(|_| live.at("spec.zone") == "b"));
            it.write(Verb::Update, &live);
        }
    });
    let events = [tree!({"zone": "b", "limits": {"cpu": "1"}}), tree!({"zone": "b"})]
        .map(|spec| Event::Deploy(vec![shop(spec)]));
    let mut plan = Plan { events: events.into(), fresh: true, ..plan() };
    plan.inputs.extend([definition, shop(tree!({"zone": "a"}))]);
    assert_eq!(adds_finalizer.findings(&plan).await, NONE);
}

#[tokio::test(start_paused = true)]
async fn an_empty_map_in_an_apply_leaves_room_for_others() {
    let applies = Controller::new(&["site"], |it| {
        let mut child = config_map("child", tree!({"a": "b"}));
        child.set("metadata.annotations", Value::EMPTY_MAP);
        if it.get("child").is_null() {
            it.write(Verb::Apply, &child);
        }
    });
    let annotation = by_user(Verb::MergePatch, "child", tree!({"metadata": {"annotations": {"team": "shop"}}}));
    assert_eq!(applies.findings(&Plan { events: vec![annotation], fresh: true, ..plan() }).await, NONE);
}

#[derive(Clone, Copy, PartialEq)]
enum Resizing {
    Nothing,
    Claims,
    Template,
}

async fn resize(resizing: Resizing) -> reconcile_sim_live::Outcome {
    let controller = Controller::new(&["site"], move |it| {
        let size = Value::from(it.get("site").at("data.size").as_str().unwrap_or("1Gi"));
        let wanted = stateful_set(&size);
        let live = it.client.get(&Target::of(&wanted)).unwrap_or_default().body;
        let is_outdated =
            live.is_set() && *live.at("spec.volumeClaimTemplates")[0].at("spec.resources.requests.storage") != size;
        if is_outdated && resizing == Resizing::Template {
            it.client.send(Verb::Delete, &Target::of(&wanted), "", &Value::Null).unwrap();
        }
        create_if_missing(it, &wanted);
        let claim = tree!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data-db-0", "namespace": "default"},
            "spec": {"resources": {"requests": {"storage": size}}}});
        let held = it.client.get(&Target::of(&claim)).unwrap_or_default().body;
        if resizing == Resizing::Claims && held.is_set() && held.at("spec.resources") != claim.at("spec.resources") {
            it.write(Verb::MergePatch, &claim);
        }
    });
    controller.outcome(&Plan { timeout: Duration::from_secs(300), ..fresh_after(tree!({"size": "2Gi"})) }).await
}

#[tokio::test(start_paused = true)]
async fn a_stateful_sets_claims_can_grow_and_it_is_they_that_must() {
    assert_eq!(lines(&resize(Resizing::Claims).await), NONE);

    let ignored = resize(Resizing::Nothing).await;
    assert_eq!(lines(&ignored), ["missed-update db .spec.volumeClaimTemplates"]);
    assert!(
        first_cause(&ignored).contains(r#"requests.storage "2Gi", and here it left "1Gi""#),
        "{}",
        first_cause(&ignored)
    );

    assert_eq!(lines(&resize(Resizing::Template).await), ["missed-update data-db- .spec.resources.requests.storage"]);
}

#[tokio::test(start_paused = true)]
async fn a_refused_event_does_not_stop_the_fresh_install_short() {
    let names_child_after_host = Controller::new(&["site"], |it| {
        it.ensure(it.get("site").at("data.host").str(), tree!({"a": "b"}));
        let event =
            tree!({"apiVersion": "v1", "kind": "Event", "metadata": {"name": "no/name", "namespace": "default"}});
        it.write(Verb::Create, &event);
    });
    let outcome = names_child_after_host.outcome(&fresh_after(tree!({"host": "b"}))).await;
    assert!(lines(&outcome).contains(&"stale-field a".into()), "{:?}", lines(&outcome));
}
