//! Generated histories as a proptest strategy, through the library.

use std::cell::RefCell;
use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestError, TestRunner};
use reconcile_sim::{Trace, Traces};
use serde_json::Value;

use crate::sandbox::Sandbox;

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn events(trace: &Trace) -> Vec<Value> {
    serde_json::from_str::<Value>(&trace.to_json()).unwrap()["events"].as_array().unwrap().clone()
}

fn leaves_a_stale_field(trace: &Trace) -> bool {
    trace.replay("deep-derivative").unwrap().findings().iter().any(|finding| finding.code() == "stale-field")
}

/// Every trace that showed the bug, and the one that proptest reports.
fn search(traces: &Traces, config: ProptestConfig) -> (Vec<Trace>, Trace) {
    let failed = RefCell::new(Vec::new());
    let outcome = TestRunner::new(config).run(traces, |trace| {
        if leaves_a_stale_field(&trace) {
            failed.borrow_mut().push(trace);
            return Err(TestCaseError::fail("stale"));
        }
        Ok(())
    });
    let Err(TestError::Fail(_, reported)) = outcome else { panic!("the bug was not found") };
    (failed.into_inner(), reported)
}

#[test]
fn a_failure_is_shrunk_and_reproduces_from_what_proptest_prints() {
    let sandbox = Sandbox::with("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: b, c: d, e: f}}");
    let (failed, reported) = search(&Traces::new().starting_from(sandbox.path("t.yaml")).unwrap(), config());
    assert!(events(&failed[0]).len() > 2);
    assert_eq!(events(&reported).len(), 2, "{reported:?}");
    assert!(reported.to_json().matches(r#"": ""#).count() < failed[0].to_json().matches(r#"": ""#).count() / 2);
    assert!(leaves_a_stale_field(&format!("{reported:#?}").parse().unwrap()));
}

#[test]
fn shrinking_that_is_cut_short_reports_the_last_trace_that_failed() {
    for max_shrink_iters in [1, 5, 20] {
        let (failed, reported) = search(&any::<Trace>(), ProptestConfig { max_shrink_iters, ..config() });
        assert_eq!(reported.to_json(), failed.last().unwrap().to_json());
    }
}

#[test]
fn every_step_of_shrinking_is_a_smaller_trace_that_can_be_read() {
    let mut runner = TestRunner::new(config());
    let mut generated = BTreeSet::new();
    for _ in 0..12 {
        let mut tree = Traces::new().new_tree(&mut runner).unwrap();
        let mut text = tree.current().to_json();
        assert!(generated.insert(text.clone()));
        assert!(!tree.complicate());
        while tree.simplify() {
            let smaller = tree.current().to_json();
            assert!(smaller.len() < text.len());
            assert!(smaller.parse::<Trace>().is_ok(), "{smaller}");
            text = smaller;
        }
        assert_eq!(events(&tree.current()), [] as [Value; 0]);
        assert!(!tree.simplify() && !tree.complicate());
    }
}

#[test]
fn the_version_is_chosen_and_a_secret_is_not_printed() {
    let sandbox = Sandbox::with("{apiVersion: v1, kind: Secret, metadata: {name: mine}, data: {key: aHVudGVy}}");
    let traces = Traces::new().starting_from(sandbox.path("t.yaml")).unwrap().on_kubernetes("1.33").unwrap();
    let tree = traces.new_tree(&mut TestRunner::new(config())).unwrap();
    assert!(tree.current().to_json().contains("aHVudGVy"));
    let printed = format!("{traces:?} {tree:?} {:#?}", tree.current());
    assert!(printed.contains(r#""kubernetes": "1.33""#) && !printed.contains("aHVudGVy"), "{printed}");
    assert!(Traces::new().on_kubernetes("1.2").unwrap_err().to_string().contains("is not modelled"));
}
