//! Files of each stored format, which every later release must read whole. A released fixture never changes.

use std::fs;

use crate::sandbox::Sandbox;

const VIEWS: [(&str, &str); 3] = [
    ("runs", "run, trace, strategy, writer, kubernetes, fixed_point, finished"),
    (
        "writes",
        "run, seq, event, reconcile, manager, verb, api_version, kind, namespace, name, status, changed, \
         length(request), length(patch), time, writer, audit_id",
    ),
    ("findings", "run, id, code, event, api_version, kind, namespace, name, path, length(cause), length(fix)"),
];

fn fixtures() -> Sandbox {
    let sandbox = Sandbox::with("");
    for entry in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures")).unwrap().map(Result::unwrap) {
        sandbox.write(entry.file_name().to_str().unwrap(), fs::read(entry.path()).unwrap());
    }
    sandbox
}

/// The rows of the fixture's runs, as `journal-1.txt` lists them.
fn views(sandbox: &Sandbox, db: &str) -> String {
    let view = |(view, columns)| sandbox.rows(db, columns, &format!("{view} WHERE run <= 6")).join("\n") + "\n";
    VIEWS.map(view).join("\n")
}

#[test]
fn a_journal_of_format_1_stays_whole_when_it_is_added_to_or_merged() {
    let sandbox = fixtures();
    assert_eq!(sandbox.sim("journal merge journal-1.db --db merged.db").status, 0);
    assert_eq!(sandbox.sim("replay trace-1.yaml --db journal-1.db --strategy deep-derivative").status, 0);
    for db in ["journal-1.db", "merged.db"] {
        assert_eq!(views(&sandbox, db), include_str!("../fixtures/journal-1.txt"), "{db}");
    }
    assert_eq!(sandbox.rows("journal-1.db", "run", "runs WHERE run > 6"), ["[7]"]);
}

/// It has a replay, an audit with its writers' runs, a release under a tool, and a live run.
#[test]
fn a_journal_of_format_2_stays_whole_and_is_read_by_every_command() {
    let sandbox = fixtures();
    assert_eq!(sandbox.sim("journal merge journal-2.db --db merged.db").status, 0);
    assert_eq!(sandbox.sim("replay trace-1.yaml --db journal-2.db --strategy deep-derivative").status, 0);
    for db in ["journal-2.db", "merged.db"] {
        assert_eq!(views(&sandbox, db), include_str!("../fixtures/journal-2.txt"), "{db}");
    }
    read_every_run(&fixtures(), "journal-2.db");
}

/// Each of the fixtures has six runs.
fn read_every_run(sandbox: &Sandbox, db: &str) {
    let read = |command: &str| {
        let output = sandbox.sim(&format!("{command} --db {db}"));
        assert_eq!(output.status, 0, "{command}: {output:?}");
        output
    };
    let runs = read("log --format json").json()["runs"].take();
    assert_eq!(runs.as_array().unwrap().len(), 6);
    for run in runs.as_array().unwrap() {
        let writes = read(&format!("log --run {} --format json", run["run"])).json()["writes"].take();
        assert_eq!(run["writes"], writes.as_array().unwrap().len());
        for finding in run["findings"].as_array().unwrap() {
            let story = read(&format!("explain {}", finding["id"].as_str().unwrap())).stdout;
            assert!(story.contains(finding["code"].as_str().unwrap()), "{story}");
        }
    }
    read("report --out page.html");
}

#[test]
fn every_command_reads_a_journal_of_format_1() {
    let sandbox = fixtures();
    read_every_run(&sandbox, "journal-1.db");
    for (object, key, value) in
        [("app --at 0", "old", "x"), ("settings", "mode", "safe"), ("made", "a", "b"), ("served --run 5", "a", "c")]
    {
        assert_eq!(
            sandbox.sim(&format!("show configmap/{object} --format json --db journal-1.db")).json()["data"][key],
            value
        );
    }
}

#[test]
fn a_trace_and_a_strategy_file_of_version_1_meet_their_expectations() {
    let output =
        fixtures().sim("replay trace-1.yaml --strategy strategy-1.yaml,deep-derivative --db j.db --format json");
    assert_eq!(output.status, 0, "{output:?}");
    // It has every sort of fault, and these strategies send too few writes to meet them all.
    assert!(output.stderr.lines().all(|line| line.contains("never happened")), "{output:?}");
    assert_eq!(output.json()["runs"][1]["findings"][0]["fields"][0]["path"], ".data.old");
}

#[cfg(unix)]
#[test]
fn a_command_of_version_1_is_played() {
    let output = fixtures().sim("replay trace-1.yaml --strategy strategy-1-command.yaml --format json");
    let run = &output.json()["runs"][0];
    assert_eq!((&run["strategy"], &run["findings"][0]["code"]), (&"own.idle".into(), &"missed-update".into()));
}

#[test]
fn baselines_of_version_1_cover_their_findings() {
    let sandbox = fixtures();
    sandbox.write("v1.yaml", include_str!("../../examples/releases/v1.yaml"));
    sandbox.write("v2.yaml", include_str!("../../examples/releases/v2.yaml"));
    sandbox.write("v3.yaml", include_str!("../../examples/releases/v2.yaml").replace("app: shop", "app: store"));
    sandbox.write("t.yaml", crate::sandbox::KEY_REMOVED);
    for (command, baseline) in [
        ("check v1.yaml v2.yaml --strategy helm3", "baseline-1.json"),
        ("replay t.yaml --strategy deep-derivative", "baseline-1-replay.json"),
        ("check v1.yaml v3.yaml --tool kubectl", "baseline-1-tool.json"),
    ] {
        assert_eq!(sandbox.sim(command).status, 1);
        assert_eq!(sandbox.sim(&format!("{command} --baseline {baseline}")).status, 0);
    }
}
