//! `--strategy FILE`, with parts.

use crate::sandbox::{KEY_REMOVED, Sandbox};

const FIXTURE: &str = include_str!("../fixtures/strategy-1.yaml");

fn sandbox(trace: &str) -> Sandbox {
    let sandbox = Sandbox::with(trace);
    sandbox.write("s.yaml", FIXTURE);
    sandbox
}

#[test]
fn a_file_plays_as_the_built_in_with_the_same_parts() {
    let output = sandbox(KEY_REMOVED).sim("replay t.yaml --strategy s.yaml,deep-derivative,s.yaml --format json");
    let mut runs = output.json()["runs"].take();
    assert_eq!((output.status, runs.as_array().unwrap().len()), (1, 2));
    assert_eq!([0, 1].map(|run| runs[run]["strategy"].take()), ["deep-derivative", "own.fixture"]);
    for finding in 0..2 {
        assert_ne!(runs[0]["findings"][finding]["id"].take(), runs[1]["findings"][finding]["id"].take());
    }
    assert_eq!(runs[0], runs[1]);
}

#[test]
fn expect_can_name_it() {
    let expecting = |expect: &str| sandbox(&format!("{KEY_REMOVED}expect: {{{expect}}}"));
    assert_eq!(expecting("own.fixture: [stale-field]").sim("replay t.yaml --strategy s.yaml").status, 0);
    assert_eq!(expecting("own.fixture: []").sim("replay t.yaml --strategy s.yaml").status, 1);
    assert!(expecting("own.fixture: []").sim("replay t.yaml").stderr.contains("only with --strategy FILE"));
    expecting("helm: []").sim("replay t.yaml --strategy s.yaml").assert_refused("did you mean \"helm3\"");
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let sandbox = sandbox(KEY_REMOVED);
    for (from, to, message) in [
        ("version: 1", "version: 2", "u.yaml:2: version: this release reads a strategy file of version 1, not 2"),
        ("version: 1", "version: '1'", "u.yaml:2: version: a strategy file has the number 1 here, without quotes"),
        ("version: 1", "version:\u{a0}1", "u.yaml:2: a no-break space (U+00A0) follows the colon"),
        ("# A strategy", "// A strategy", "u.yaml:1: `//` starts no comment"),
        ("method: put", "method: putt", "u.yaml:8: parts.method: unknown method \"putt\"; did you mean \"put\"?"),
        ("when: not-derivative", "when: dry-run-differs", "parts: this condition asks what an apply would change"),
        ("method: put", "method: helm-patch", "use build desired"),
        ("fallback: never", "fallback: on-unsupported-type", "this fallback would never run"),
        ("name: fixture", "name: ../up", "is not 1 to 63 letters"),
        ("name: fixture", "command: [sh]", "either `parts` or `command`"),
        ("name: fixture", "timeout: 1", "only for a `command`"),
        ("name: fixture", "timeout: -1", "u.yaml:3: timeout: expected seconds"),
        ("typed: false", "typed: true", "two strategy files are both own.fixture"),
    ] {
        sandbox.write("u.yaml", FIXTURE.replace(from, to));
        sandbox.sim("replay t.yaml --strategy s.yaml,u.yaml").assert_refused(message);
    }
    sandbox.sim("replay t.yaml --strategy absent.yaml").assert_refused("absent.yaml: cannot be read");
}
