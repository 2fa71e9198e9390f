//! What every generated history keeps to.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::{Request, Server, Target, Verb};
use reconcile_sim_fuzz::generate::{EVENTS, history, seed_definition};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Trace, names};
use reconcile_sim_simulator::{Event, History, Options, replay};
use reconcile_sim_tree::Value;

fn manifests(history: &History) -> impl Iterator<Item = &Value> {
    history.events.iter().flat_map(|event| if let Event::Deploy(manifests) = event { &manifests[..] } else { &[] })
}

#[track_caller]
fn assert_valid(manifest: &Value) {
    let mut server = Server::new();
    let mut create = |it: &Value| server.write(&Request::new(Verb::Create, Target::of(it), "test", it.clone()));
    if manifest["kind"] == "Widget" {
        create(seed_definition());
    }
    let answer = create(manifest);
    assert!(answer.result.is_ok() && answer.warnings.is_empty(), "{manifest}: {:?}", answer.result);
}

#[test]
fn histories_are_valid_varied_and_survive_a_trace_file() {
    let mut seen = BTreeSet::new();
    for case in 0..100 {
        let history = history(7, case, &[]);
        assert!(EVENTS.contains(&history.events.len()));
        manifests(&history).for_each(assert_valid);
        let run = replay(&history, names::strategy("dry-run-apply").unwrap().build().as_mut(), &Options::default());
        // A fault waits for a write, which a correct strategy may have no reason to send.
        let mut warnings = run.warnings.iter().filter(|(_, warning)| !warning.contains("never happened"));
        assert_eq!(warnings.next(), None, "case {case}");
        seen.extend(history.events.iter().map(Event::name));

        let trace = Trace { name: "t".into(), description: None, history, expect: Default::default() };
        let source = Source::parse("t.json", trace.to_json().as_bytes()).unwrap();
        assert_eq!(Trace::from_source(&source).unwrap(), trace);
    }
    assert_eq!(seen, ["deploy", "fault", "redeploy", "undeploy", "webhook", "write"].into());
}

#[test]
fn a_crd_alone_is_a_start_for_its_custom_resources() {
    let histories: BTreeSet<Vec<Value>> =
        (0..5).map(|case| manifests(&history(1, case, &[seed_definition().clone()])).cloned().collect()).collect();
    assert_eq!(histories.len(), 5);
    for manifest in histories.iter().flatten() {
        assert_eq!(manifest["kind"], "Widget");
        assert_valid(manifest);
    }
}
