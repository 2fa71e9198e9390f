//! What the operator meets at each fault, and that a passing failure is not held against a strategy that recovers.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Event, Fault};

use crate::scenario::*;

fn upgrade_with(fault: Fault) -> [Event; 3] {
    let (old, new) = (config("data: {a: old}"), config("data: {a: new}"));
    [deploy(&old), Event::Fault(fault, Target::of(&old), Default::default()), deploy(&new)]
}

/// The refusal's code or 0, and whether anything changed, for each write of the operator after its create.
fn writes(name: &str, events: &[Event]) -> Vec<(u16, bool)> {
    let run = play(name, events);
    let outcome = |write: &reconcile_sim_simulator::WriteRecord| {
        (write.refusal.as_ref().map_or(0, |status| status.code), write.changed())
    };
    run.operator_writes().skip(1).map(outcome).collect()
}

#[test]
fn a_passing_refusal_is_tried_again() {
    for (fault, code) in [(Fault::Conflict, 409), (Fault::ServerError, 500)] {
        assert_eq!(writes("converge", &upgrade_with(fault)), [(code, false), (0, true)]);
        assert_eq!(codes("converge", &upgrade_with(fault)), NONE);
    }
}

#[test]
fn a_write_whose_answer_is_lost_is_made_once() {
    for fault in [Fault::LostAnswer, Fault::Crash] {
        assert_eq!(writes("converge", &upgrade_with(fault)), [(0, true)]);
        assert_eq!(codes("converge", &upgrade_with(fault)), NONE);
    }
}

#[test]
fn a_stale_read_of_a_new_object_leads_to_a_second_create() {
    let events = upgrade_with(Fault::StaleRead);
    assert_eq!(writes("converge", &events), [(409, false), (0, true)]);
    assert_eq!(codes("converge", &events), NONE);
}

#[test]
fn a_fault_does_not_excuse_what_outlasts_it() {
    let (old, new) = (config("data: {a: b, c: d}"), config("data: {a: x}"));
    let events = [deploy(&old), Event::Fault(Fault::Conflict, Target::of(&old), Default::default()), deploy(&new)];
    assert_eq!(codes("set-fields", &events), ["stale-field"]);
}
