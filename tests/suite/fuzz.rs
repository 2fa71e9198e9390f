//! `sim fuzz`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::sandbox::Sandbox;

const CONFIG_MAP: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: shop}, data: {a: b, c: d}}";
const QUICK: &str = "fuzz t.yaml --cases 24 --strategy replace,deep-derivative";

fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap().map(Result::unwrap);
    entries.map(|it| (it.file_name().into_string().unwrap(), fs::read_to_string(it.path()).unwrap())).collect()
}

#[test]
fn the_known_bugs_are_found_unaided_and_shrunk_to_traces_that_replay() {
    let sandbox = Sandbox::with("");
    for (strategy, code, cases) in [
        ("create-or-patch", "needless-write", 30),
        ("strategic-merge", "rejected", 100),
        ("replace", "clobbered", 30),
        ("deep-derivative", "stale-field", 30),
        ("set-fields", "stale-field", 30),
    ] {
        let output = sandbox.sim(&format!("fuzz --seed 1 --cases {cases} --strategy {strategy} --out {strategy}"));
        assert_eq!(output.status, 1, "{output:?}");
        let mut found = files(&sandbox, strategy);
        found.retain(|name, _| name.starts_with(&format!("{strategy}.{code}.")));
        assert!(!found.is_empty(), "{strategy} lacks {code}");
        for text in found.values() {
            let trace: Value = serde_json::from_str(text).unwrap();
            assert!(trace["events"].as_array().unwrap().len() <= 4 && trace.to_string().len() <= 2000, "{trace}");
            assert!(trace["expect"][strategy].as_array().unwrap().contains(&code.into()));
        }
        let replayed = sandbox.sim(&format!("replay {strategy} --strategy {strategy}"));
        assert_eq!((replayed.status, replayed.stderr.as_str()), (0, ""), "{replayed:?}");
    }
}

#[test]
fn the_printed_seed_repeats_a_run_on_any_number_of_threads() {
    let sandbox = Sandbox::with(CONFIG_MAP);
    let first = sandbox.sim(&format!("{QUICK} --jobs 1 --format json"));
    let (seed, written) = (&first.json()["seed"], files(&sandbox, "fuzz-failures"));
    assert_eq!(first.stderr, format!("seed: {seed}\n"));
    assert_eq!(sandbox.sim(&format!("{QUICK} --jobs 3 --format json --seed {seed}")), first);
    assert_eq!(files(&sandbox, "fuzz-failures"), written);
}

#[test]
fn the_lowest_cases_of_the_shards_are_the_whole_run() {
    let sandbox = Sandbox::with(CONFIG_MAP);
    let clean = |arguments: &str| {
        let report = sandbox.sim(&format!("{QUICK} --seed 2 --format json {arguments}")).json();
        report["strategies"][0]["clean"].as_u64().unwrap() + report["strategies"][1]["clean"].as_u64().unwrap()
    };
    let in_shards: u64 = (1..=5).map(|index| clean(&format!("--shard {index}/5 --out shards"))).sum();
    assert_eq!(in_shards, clean("--out whole"));

    let mut cases: BTreeMap<String, BTreeMap<u64, _>> = BTreeMap::new();
    for (name, text) in files(&sandbox, "shards") {
        let (failure, case) = name.strip_suffix(".json").unwrap().split_once(".case-").unwrap();
        cases.entry(failure.into()).or_default().insert(case.parse().unwrap(), (name.clone(), text));
    }
    assert!(cases.values().any(|cases| cases.len() > 1));
    let lowest: BTreeMap<_, _> = cases.into_values().map(|mut cases| cases.pop_first().unwrap().1).collect();
    assert_eq!(lowest, files(&sandbox, "whole"));
}

#[test]
fn each_failure_is_a_run_in_the_report_and_in_the_journal() {
    let sandbox = Sandbox::with(CONFIG_MAP);
    let report = sandbox.sim(&format!("{QUICK} --seed 3 --format json --db j.db")).json();
    let (runs, failures) = (report["runs"].as_array().unwrap(), report["failures"].as_array().unwrap());
    assert_eq!((runs.len(), sandbox.rows("j.db", "run", "runs").len()), (failures.len(), failures.len()));
    assert!(runs.len() >= 2);
    for (run, failure) in runs.iter().zip(failures) {
        assert_eq!((&run["strategy"], &run["asExpected"]), (&failure["strategy"], &true.into()));
        assert_eq!(run["findings"][0]["object"]["namespace"], "shop");
        assert!(sandbox.path(failure["file"].as_str().unwrap()).is_file());
    }
}

#[test]
fn what_is_ignored_is_no_failure() {
    let sandbox = Sandbox::with(CONFIG_MAP);
    let output = sandbox.sim(&format!("{QUICK} --seed 3 --ignore *:ConfigMap"));
    assert_eq!((output.status, files(&sandbox, "fuzz-failures").len()), (0, 0), "{output:?}");
    assert!(output.stdout.starts_with("Seed 3: 0 distinct failures in 24 cases.\n"), "{output:?}");
}

#[test]
fn with_no_strategy_named_one_that_is_clean_is_enough() {
    let output = Sandbox::with(CONFIG_MAP).sim("fuzz t.yaml --seed 1 --cases 1 --events 3 --format json");
    assert_eq!(output.status, 0, "{output:?}");
    assert!(output.json()["failures"][0].is_object());
}

#[test]
fn bad_usage_is_refused() {
    let sandbox = Sandbox::with(CONFIG_MAP);
    sandbox.write("empty.yaml", "");
    for (arguments, message) in [
        ("--seed 1 --shard 3/2", "expected I/N"),
        ("--seed 1 --shard 0/0", "expected I/N"),
        ("--shard 0/2", "--seed"),
        ("--cases 0", "--cases"),
        ("--out t.yaml", "t.yaml: cannot be written"),
        ("absent.yaml", "absent.yaml"),
        ("empty.yaml", "empty.yaml"),
    ] {
        sandbox.sim(&format!("fuzz {arguments}")).assert_refused(message);
    }
}
