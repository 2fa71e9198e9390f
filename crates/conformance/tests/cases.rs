//! Holds the fake server to every recorded case. `ONLY=TEXT` takes just those whose name contains TEXT.

use reconcile_sim_tree::json::{self, Repeats};

#[test]
fn the_fake_answers_as_the_real_server_did() {
    let only = std::env::var("ONLY").unwrap_or_default();
    let (mut played, mut failures) = (0, Vec::new());
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap() {
        for line in std::fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            let case = json::parse(line, Repeats::Replace).unwrap().value;
            if case["name"].str().contains(&only) {
                played += 1;
                failures.extend(
                    conformance::check(&case).map(|difference| format!("FAIL {}\n  {difference}", case["name"].str())),
                );
            }
        }
    }
    failures.sort();
    assert!(played > 0 && failures.is_empty(), "{} of {played} cases failed:\n{}", failures.len(), failures.join("\n"));
}
