//! A report fits a screen, and `--verbose` has the rest.

use crate::sandbox::Sandbox;

const LOG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/faults.jsonl.gz");

#[track_caller]
fn assert_fits(text: &str, lines: usize) {
    assert!(text.lines().count() <= lines && text.lines().all(|line| line.chars().count() <= 100), "{text}");
}

#[test]
fn the_readmes_replay_takes_24_lines() {
    let (sandbox, replay) = (Sandbox::with_traces(), "replay traces/node-selector-key-removed.json");
    let [brief, verbose] = ["", "--verbose"].map(|flag| sandbox.sim(&format!("{replay} {flag}")).stdout);
    assert_fits(&brief, 24);
    assert!(brief.starts_with("OK ") && brief.contains("--verbose shows 2 more causes"), "{brief}");
    assert!(verbose.contains(".spec.revisionHistoryLimit") && !verbose.contains("--verbose"), "{verbose}");
}

#[test]
fn an_audit_takes_40_lines() {
    let sandbox = Sandbox::with("");
    std::fs::copy(LOG, sandbox.path("audit.log.gz")).unwrap();
    let [brief, verbose] = ["", "--verbose"].map(|flag| sandbox.sim(&format!("audit audit.log.gz {flag}")).stdout);
    assert_fits(&brief, 40);
    assert!(brief.starts_with("FAILED ") && brief.contains("cannot show"), "{brief}");
    for finding in sandbox.rows(".sim/journal.db", "id", "findings") {
        assert!(verbose.contains(finding.trim_matches(['[', '"', ']'])), "{finding} is not in {verbose}");
    }
}
