//! Needless writes, loops and refusals.

use jiff::SignedDuration;
use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::{Value, tree};

use crate::writes::{Log, NONE, manifest};

fn stamp(log: &mut Log, number: usize) {
    log.edit("operator", |live| live.set("metadata.annotations.at", number.to_string()));
}

#[test]
fn the_fifth_no_op_is_a_finding() {
    let mut log = Log::new();
    (0..4).for_each(|_| log.patch("operator", tree!({"spec": {"replicas": 1}})));
    assert_eq!(log.findings(), NONE);
    log.patch("operator", tree!({"spec": {"replicas": 1}}));
    assert_eq!(log.findings(), ["operator needless-write 5 .spec.replicas"]);
    log.drop_bodies();
    assert_eq!(log.findings(), NONE);
}

#[test]
fn without_bodies_the_next_update_shows_what_the_last_did() {
    let (mut idle, mut busy) = (Log::new(), Log::new());
    for number in 0..12 {
        idle.edit("operator", |_| {});
        stamp(&mut busy, number);
    }
    [&mut idle, &mut busy].into_iter().for_each(Log::drop_bodies);
    assert_eq!([idle.findings(), busy.findings()], [["operator needless-write 11"], ["operator hot-loop 12"]]);
}

#[test]
fn a_delete_ends_the_count() {
    let mut log = Log::new();
    for _ in 0..3 {
        (0..4).for_each(|_| log.edit("operator", |_| {}));
        log.send("operator", Verb::Delete, None, Value::Null);
        log.send("operator", Verb::Create, None, manifest());
    }
    assert_eq!(log.findings(), NONE);
}

#[test]
fn a_loop_is_quick_and_has_no_other_writer() {
    let findings = |pace, is_interrupted: bool| {
        let mut log = Log::new();
        log.pace = SignedDuration::from_millis(pace);
        for number in 0..12 {
            stamp(&mut log, number);
            if is_interrupted && number == 6 {
                log.patch_status("controller", tree!({"replicas": 1}));
            }
        }
        log.findings()
    };
    assert_eq!(findings(900, false), ["operator hot-loop 13 .metadata.annotations.at"]);
    assert_eq!([findings(1100, false), findings(400, true)], [NONE, NONE]);
}

#[test]
fn status_writes_loop_only_if_they_move_nothing_but_times_or_go_on_for_a_minute() {
    let findings = |count, status: fn(i64) -> Value| {
        let mut log = Log::new();
        (0..count).for_each(|number| log.patch_status("controller", status(number)));
        log.findings()
    };
    let progress = |number| tree!({"replicas": number + 1});
    let clock = |second| tree!({"conditions": [{"type": "A", "status": "True", "lastUpdateTime": format!("2026-01-01T00:00:{second:02}Z")}]});
    assert_eq!(findings(290, progress), NONE);
    assert_eq!(findings(310, progress), ["controller hot-loop 310 .status.replicas"]);
    assert_eq!(findings(12, clock), [r#"controller hot-loop 12 .status.conditions[type="A"].lastUpdateTime"#]);
}

#[test]
fn refusals_count_in_a_row_and_conflicts_never() {
    let mut log = Log::new();
    let refuse =
        |log: &mut Log, count| (0..count).for_each(|_| log.patch("operator", tree!({"spec": {"replicas": -1}})));
    (0..9).for_each(|_| log.edit("operator", |live| live.set("metadata.resourceVersion", "1")));
    refuse(&mut log, 4);
    stamp(&mut log, 0);
    refuse(&mut log, 4);
    assert_eq!(log.findings(), NONE);
    refuse(&mut log, 2);
    assert_eq!(log.findings(), ["operator rejected 6 .spec.replicas"]);
}
