//! Each fix is played, and its finding goes.
//!
//! A trace in `tests/fixes` shows a finding, does what the fix says, and redeploys. Its `description` is a part of the
//! fix, and its `expect` names the strategy and the code.

use std::fs;

use reconcile_sim_tree::{Value, yaml};

use crate::sandbox::Sandbox;

const FIXES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixes");

/// The event and the fix of each field with the trace's code.
fn fixes_after(trace: &Value, events: &[Value]) -> Vec<(usize, String)> {
    let (strategy, codes) = &trace["expect"].entries()[0];
    let sandbox = Sandbox::with(&Value::map([("events", Value::list(events.to_vec()))]).to_string());
    let report = sandbox.sim(&format!("replay t.yaml --strategy {strategy} --db :memory: --format json")).json();
    let mut fixes = Vec::new();
    for finding in report["runs"][0]["findings"].as_array().unwrap().iter().filter(|it| it["code"] == codes[0].str()) {
        let event = finding["event"].as_u64().unwrap() as usize;
        fixes
            .extend(finding["fields"].as_array().unwrap().iter().map(|it| (event, it["fix"].as_str().unwrap().into())));
    }
    fixes
}

fn play(trace: &Value) -> Result<(), String> {
    let events = trace["events"].items();
    let fixes = fixes_after(trace, events);
    let (shown_in, _) =
        fixes.iter().find(|(_, fix)| fix.contains(trace["description"].str())).ok_or(format!("{fixes:?}"))?;
    if fixes.iter().any(|(event, _)| *event == events.len() - 1) {
        return Err(format!("the finding outlasts the fix: {fixes:?}"));
    }
    let unfixed = [&events[..=*shown_in], &events[events.len() - 1..]].concat();
    let stays = fixes_after(trace, &unfixed).iter().any(|(event, _)| *event == unfixed.len() - 1);
    if stays { Ok(()) } else { Err("the finding goes without the fix".into()) }
}

#[test]
fn a_finding_stays_until_its_fix_is_played() {
    let files: Vec<_> = fs::read_dir(FIXES).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty());
    let mut faults = Vec::new();
    for file in files {
        let trace = yaml::parse(&fs::read_to_string(&file).unwrap()).unwrap().value;
        faults.extend(play(&trace).err().map(|why| format!("{}: {why}", file.display())));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
