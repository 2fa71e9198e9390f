//! Fights, and fields that are lost.

use reconcile_sim_apiserver::{Subresource, Verb};
use reconcile_sim_tree::{Value, tree};

use crate::writes::{Log, NONE, manifest};

fn label(log: &mut Log) {
    log.patch("backup", tree!({"metadata": {"labels": {"backup": "daily"}}}));
}

#[test]
fn both_sides_of_a_fight_get_the_finding_even_through_scale() {
    let mut log = Log::new();
    for round in 0..5 {
        assert_eq!(log.findings(), NONE, "round {round}");
        log.send("scaler", Verb::MergePatch, Some(Subresource::Scale), tree!({"spec": {"replicas": 3}}));
        log.patch("operator", tree!({"spec": {"replicas": 1}}));
    }
    assert_eq!(log.findings(), ["operator fight 5 .spec.replicas", "scaler fight 5 .spec.replicas"]);
}

#[test]
fn taking_turns_with_new_values_is_no_fight() {
    let mut log = Log::new();
    for (count, writer) in (2..20).zip(["scaler", "operator"].into_iter().cycle()) {
        log.patch(writer, tree!({"spec": {"replicas": count}}));
    }
    assert_eq!(log.findings(), NONE);
}

#[test]
fn a_loss_is_clobbered_until_it_turns_out_to_be_a_fight() {
    let mut log = Log::new();
    for round in 0..5 {
        label(&mut log);
        log.send("operator", Verb::Update, None, manifest());
        if round == 0 {
            assert_eq!(log.findings(), ["operator clobbered 1 .metadata.labels.backup"]);
        }
    }
    assert_eq!(log.findings(), ["backup fight 5 .metadata.labels", "operator fight 5 .metadata.labels"]);
}

#[test]
fn a_field_from_before_the_log_belongs_to_its_manager() {
    let mut log = Log::new();
    label(&mut log);
    log.patch("operator", tree!({"metadata": {"labels": {"own": "x"}}}));
    log.rotate();
    log.send("operator", Verb::Update, None, manifest());
    assert_eq!(log.findings(), NONE, "there is no earlier image");

    label(&mut log);
    log.patch("operator", tree!({"metadata": {"labels": {"own": "x"}}}));
    log.rotate();
    log.patch_status("controller", tree!({"replicas": 1}));
    log.send("operator", Verb::Update, None, manifest());
    assert_eq!(log.findings(), ["operator clobbered 1 .metadata.labels.backup"]);
}

#[test]
fn a_finalizer_may_be_removed_only_from_an_object_that_is_being_deleted() {
    let findings = |is_deleted| {
        let mut log = Log::new();
        log.patch("backup", tree!({"metadata": {"finalizers": ["a.example/x", "a.example/y"]}}));
        if is_deleted {
            log.send("user", Verb::Delete, None, Value::Null);
        }
        log.edit("operator", |live| live.set("metadata.finalizers", tree!(["a.example/y"])));
        log.findings()
    };
    assert_eq!(findings(true), NONE);
    assert_eq!(findings(false), [r#"operator clobbered 1 .metadata.finalizers[="a.example/x"]"#]);
}

#[test]
fn a_default_a_flag_set_to_false_and_a_count_in_the_status_are_no_loss() {
    let mut log = Log::new();
    log.patch("user", tree!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}, "paused": true}}));
    log.patch("operator", tree!({"spec": {"paused": false}}));
    log.patch_status("controller", tree!({"replicas": 2}));
    log.patch_status("operator", tree!({"replicas": null}));
    assert_eq!(log.findings(), NONE);
}

#[test]
fn nobody_is_blamed_for_what_a_write_outside_the_log_did() {
    let mut log = Log::new();
    label(&mut log);
    log.patch("backup", tree!({"metadata": {"labels": null}}));
    log.lose_last();
    log.edit("operator", |live| live.set("spec.replicas", 2_i64));
    assert_eq!(log.findings(), NONE);
}

#[test]
fn a_user_may_take_back_with_kubectl_what_they_set_with_it() {
    for (setter, is_put, is_loss) in
        [("kubectl-label", false, false), ("kubectl-label", true, true), ("mesh", false, true)]
    {
        let mut log = Log::new();
        log.patch(setter, tree!({"metadata": {"labels": {"team": "a"}}}));
        if is_put {
            log.edit("kubectl", |live| {
                live.unset("metadata.labels");
            });
        } else {
            log.patch("kubectl", tree!({"metadata": {"labels": null}}));
        }
        assert_eq!(log.findings().iter().any(|it| it.starts_with("kubectl clobbered")), is_loss, "{setter} {is_put}");
    }
}

#[test]
fn what_the_server_books_in_a_status_is_no_fight() {
    for (booker, findings) in [("system:apiserver", 0), ("second-controller", 2)] {
        let mut log = Log::new();
        for _ in 0..8 {
            log.patch_status(booker, tree!({"replicas": 2}));
            log.patch_status("controller", tree!({"replicas": 1}));
        }
        assert_eq!(log.findings().len(), findings, "{booker}");
    }
}
