//! `sim audit` on a recorded log, and the journal that it leaves.

use crate::sandbox::Sandbox;

const JOURNAL: &str = ".sim/journal.db";

fn with_log() -> Sandbox {
    let sandbox = Sandbox::with("");
    sandbox.write("faults.jsonl.gz", include_bytes!("../fixtures/faults.jsonl.gz"));
    sandbox
}

/// Each as `writer code name`, with a service account's prefix left out.
fn findings(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let report = sandbox.sim(&format!("audit faults.jsonl.gz --format json {flags}")).json();
    let mut found = Vec::new();
    for run in report["runs"].as_array().unwrap() {
        let writer = run["writer"].as_str().unwrap().rsplit(':').next().unwrap();
        let line =
            |it: &serde_json::Value| format!("{writer} {} {}", it["code"], it["object"]["name"]).replace('"', "");
        found.extend(run["findings"].as_array().unwrap().iter().map(line));
    }
    found.sort();
    found
}

#[test]
fn each_faulty_writer_is_found_in_the_report_and_the_journal() {
    let sandbox = with_log();
    let expected = [
        "admin/kubectl-patch rejected blog",
        "horizontal-pod-autoscaler fight worker",
        "pinner fight worker",
        "stamper hot-loop routes",
        "stubborn rejected cache",
        "ticker needless-write blog",
        "wiper clobbered settings",
    ];
    assert_eq!(findings(&sandbox, ""), expected);
    assert_eq!(sandbox.rows(JOURNAL, "count(DISTINCT writer)", "runs JOIN findings USING (run)"), ["[7]"]);
    let ticks = "writes WHERE run = 1 AND writer LIKE '%ticker' AND NOT changed AND patch = '[]' AND audit_id <> ''";
    assert_eq!(sandbox.rows(JOURNAL, "count(*)", ticks), ["[14]"]);
    let is_in_time_order = "writes a JOIN writes b USING (run) WHERE b.seq = a.seq + 1 AND b.time < a.time";
    assert_eq!(sandbox.rows(JOURNAL, "count(*)", is_in_time_order), ["[0]"]);
}

#[test]
fn filters_narrow_it_and_a_named_writer_still_has_its_fight() {
    let sandbox = with_log();
    assert_eq!(findings(&sandbox, "--writer system:serviceaccount:operators:pinner"), ["pinner fight worker"]);
    let late = findings(&sandbox, "--namespace mall --since 2026-12-25T12:25:49Z");
    assert!(
        late.contains(&"pinner fight worker".into()) && !late.contains(&"wiper clobbered settings".into()),
        "{late:?}"
    );
    assert_eq!(sandbox.sim("audit faults.jsonl.gz --namespace nowhere").status, 2);
}

#[test]
fn an_explanation_shows_the_write_that_the_report_cites() {
    let sandbox = with_log();
    let report = sandbox.sim("audit faults.jsonl.gz --format json").json();
    let findings = report["runs"].as_array().unwrap().iter().flat_map(|run| run["findings"].as_array().unwrap());
    let mut explained = 0;
    for finding in findings {
        let explanation = sandbox.sim(&format!("explain {} --format json", finding["id"].as_str().unwrap())).json();
        assert_eq!(explanation["finding"]["write"]["auditId"], finding["auditID"], "{finding}");
        explained += 1;
    }
    assert_eq!(explained, 7);
}

#[test]
fn the_journal_explains_a_real_writers_findings() {
    let sandbox = with_log();
    sandbox.sim("audit faults.jsonl.gz");
    let ids = sandbox.rows(
        JOURNAL,
        "id",
        "findings JOIN runs USING (run) WHERE writer GLOB '*:[pstw]*er' GROUP BY id ORDER BY code",
    );
    let explanations =
        ids.iter().map(|id| sandbox.sim(&format!("explain {}", id.trim_matches(['[', '"', ']']))).stdout);
    insta::with_settings!({snapshot_path => "../../snapshots/explain", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!("audit", explanations.collect::<Vec<_>>().join("\n---\n"));
    });
    assert_eq!(sandbox.sim("show configmap/settings --format json").json()["data"]["mode"], "safe");
}
