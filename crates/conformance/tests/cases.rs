//! Holds the fake server to every recorded case. `ONLY=TEXT` takes just those whose name contains TEXT.

use std::path::Path;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_tree::json::{self, Repeats};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases");

#[test]
fn the_fake_answers_as_the_real_server_did() {
    let only = std::env::var("ONLY").unwrap_or_default();
    let (mut played, mut failures) = (0, Vec::new());
    for kubernetes in Kubernetes::all() {
        // The default version's cases lie at the top, and every other has a folder.
        let folder = if kubernetes == Kubernetes::default() { "" } else { kubernetes.name() };
        let files = Path::new(CASES).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        for file in files.filter(|path| path.is_file()) {
            for line in std::fs::read_to_string(file).unwrap().lines() {
                let case = json::parse(line, Repeats::Replace).unwrap().value;
                let name = case["name"].str();
                if name.contains(&only) {
                    played += 1;
                    let difference = conformance::check(kubernetes, &case);
                    failures.extend(difference.map(|difference| format!("FAIL {kubernetes} {name}\n  {difference}")));
                }
            }
        }
    }
    failures.sort();
    assert!(played > 0 && failures.is_empty(), "{} of {played} cases failed:\n{}", failures.len(), failures.join("\n"));
}
