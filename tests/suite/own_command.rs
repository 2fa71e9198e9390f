//! `--strategy FILE`, with a command that speaks the protocol. Here that is `sh`.
//!
//! A child shares `sim`'s standard error, which these tests read to its end. So one that outlived `sim` would hang them.

use std::fs;
use std::io::{self, BufRead, BufReader};
use std::process::Stdio;

use crate::sandbox::{KEY_REMOVED, Sandbox};

const REPLAY: &str = "replay t.yaml --strategy op/s.yaml --jobs 1 --format json";
const HELLO: &str = r#"read -r line; echo '{"type": "hello", "version": 1}'"#;

/// Applies on the first reconcile that it remembers, and never again.
const APPLIES_ONCE: &str = r#"
echo started >> starts
read -r line; echo '{"type": "hello", "version": 1, "reset": CAN_RESET}'
while read -r line; do
  id=${line##*\"id\":}
  case $line in
    *'"reset"'*) applied= ;;
    *'"reconcile"'*) if [ -z "$applied" ]; then
      applied=yes; desired=${line#*:}
      echo '{"type": "get"}'; read -r answer; echo "$answer" >> answers
      echo '{"type": "write", "verb": "update", "body": {}, "dryRun": true}'; read -r answer; echo "$answer" >> answers
      echo '{"type": "write", "verb": "apply", "force": true, "body": '"${desired%,\"id\"*}}"; read -r answer
    fi ;;
  esac
  echo '{"type": "done", "id": '"${id%%,*}}"
done
"#;

fn sandbox(trace: &str, script: &str, timeout: f64) -> Sandbox {
    let sandbox = Sandbox::with(trace);
    fs::create_dir(sandbox.path("op")).unwrap();
    sandbox.write("op/s.yaml", format!("version: 1\ncommand: [sh, run.sh]\ntimeout: {timeout}"));
    sandbox.write("op/run.sh", script);
    sandbox
}

fn lines(sandbox: &Sandbox, file: &str) -> Vec<String> {
    sandbox.read(file).lines().map(Result::unwrap).collect()
}

#[test]
fn a_redeploy_makes_it_forget_and_only_one_that_resets_is_reused() {
    for (can_reset, starts) in [("true", 1), ("false", 4)] {
        let sandbox = sandbox(KEY_REMOVED, &APPLIES_ONCE.replace("CAN_RESET", can_reset), 60.0);
        sandbox.write("u.yaml", KEY_REMOVED);
        let report = sandbox.sim(&format!("{REPLAY} u.yaml")).json();
        for run in [0, 1].map(|run| &report["runs"][run]) {
            assert_eq!(["changed", "writesOnRedeploy", "dryRuns"].map(|key| &run[key]), [2, 1, 2], "{run}");
        }
        assert_eq!(lines(&sandbox, "op/starts").len(), starts);
        let answers = lines(&sandbox, "op/answers");
        assert_eq!(answers[0], r#"{"object":null,"type":"object"}"#);
        assert!(answers[1].starts_with(r#"{"code":4"#) && answers[2].contains("managedFields"), "{answers:?}");
    }
}

#[test]
fn one_that_misbehaves_gets_a_clear_error() {
    let then = |rest: &str| format!("{HELLO}; read -r line; {rest}");
    let says = |line: &str| then(&format!("while :; do echo '{line}'; read -r line; done"));
    for (script, message) in [
        (then("exit 3"), "strategy own.s: it ended without answering (exit status: 3)"),
        (then("exec >&-; sleep 9999"), "closed its standard output"),
        (HELLO.replace('1', "2"), "its first line must be"),
        (says("hunter2"), "not a JSON object"),
        (then("cat /dev/zero"), "a line of more than 16 MiB"),
        (says(r#"{"type": "get"}"#), "more than 100 requests"),
        (says(r#"{"type": "done", "id": 1}"#), "with the id of the call"),
        (says(r#"{"type": "hunter2"}"#), "must be get, write or done"),
        (says(r#"{"type": "write", "verb": "delete", "body": {}}"#), "\"verb\" must be"),
        (says(r#"{"type": "write", "verb": "apply", "body": {}, "dry_run": true}"#), "only the keys"),
    ] {
        let output = sandbox(KEY_REMOVED, &script, 60.0).sim(REPLAY);
        output.assert_refused(message);
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
}

#[test]
fn one_that_hangs_is_killed_with_its_children() {
    sandbox(KEY_REMOVED, "sleep 9999 & sleep 9999", 0.05).sim(REPLAY).assert_refused("did not answer within 50ms");
}

#[test]
fn one_that_is_missing_is_named() {
    let sandbox = sandbox(KEY_REMOVED, "", 60.0);
    sandbox.write("op/s.yaml", "version: 1\ncommand: [./absent]");
    sandbox.sim(REPLAY).assert_refused("cannot start \"./absent\"");
}

#[test]
fn none_outlives_a_sim_that_is_killed() {
    let sandbox = sandbox(KEY_REMOVED, "echo up >&2; sleep 9999", 3600.0);
    let mut sim = sandbox.command(REPLAY).stderr(Stdio::piped()).spawn().unwrap();
    let mut stderr = BufReader::new(sim.stderr.take().unwrap());
    assert_eq!((&mut stderr).lines().next().unwrap().unwrap(), "up");
    sim.kill().unwrap();
    sim.wait().unwrap();
    assert_eq!(io::read_to_string(stderr).unwrap(), "");
}
