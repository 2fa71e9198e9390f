//! Holds the fake server to every recorded case, on every version. `ONLY=TEXT` takes those whose name contains TEXT.

use std::collections::BTreeMap;
use std::path::Path;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/cases");

/// The default version's cases lie at the top. Another's folder holds what differs from the next one toward the default.
fn cases_of(kubernetes: Kubernetes) -> BTreeMap<String, Value> {
    let (default, own) = (Kubernetes::default().name(), kubernetes.name());
    let between = Kubernetes::default().newer().map(Kubernetes::name).filter(|name| *name < own);
    let folders = [""].into_iter().chain(between).chain((own != default).then_some(own));
    let mut cases = BTreeMap::new();
    for folder in folders {
        let files = Path::new(CASES).join(folder).read_dir().unwrap().map(|entry| entry.unwrap().path());
        let mut found = BTreeMap::new();
        for file in files.filter(|path| path.is_file()) {
            for line in std::fs::read_to_string(file).unwrap().lines() {
                let case = json::parse(line, Repeats::Replace).unwrap().value;
                let name = case["name"].str().to_owned();
                assert!(found.insert(name.clone(), case).is_none(), "two cases are called {name:?}");
            }
        }
        cases.append(&mut found);
    }
    cases
}

#[test]
fn the_fake_answers_as_the_real_server_did() {
    let only = &std::env::var("ONLY").unwrap_or_default();
    let play = |kubernetes: Kubernetes| -> Vec<_> {
        let chosen = cases_of(kubernetes).into_iter().filter(|(name, _)| name.contains(only));
        let failure =
            |(name, case)| conformance::check(kubernetes, &case).map(|it| format!("FAIL {kubernetes} {name}\n  {it}"));
        chosen.map(failure).collect()
    };
    let outcomes: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = Kubernetes::all().map(|version| scope.spawn(move || play(version))).collect();
        threads.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    let (played, failures) = (outcomes.len(), outcomes.into_iter().flatten().collect::<Vec<_>>());
    assert!(played > 0 && failures.is_empty(), "{} of {played} cases failed:\n{}", failures.len(), failures.join("\n"));
}
