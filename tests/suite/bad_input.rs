//! Bad usage and bad input exit 2 with the place and the cause, before any work.

use crate::sandbox::{KEY_REMOVED, Sandbox};

#[test]
fn bad_usage_names_the_flag_and_the_nearest_name() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    let cases = [
        ("--strategy helm", r#"unknown strategy "helm"; did you mean "helm3"?"#),
        ("--strategy helm4", r#"Helm 4 updates as "apply-unforced" does"#),
        ("--ignore stale-fields", r#"did you mean "stale-field"?"#),
        ("--ignore fight:/web", "expected CODE, CODE:KIND or CODE:KIND/NAME"),
        ("--kubernetes 1.20", r#"Kubernetes "1.20" is not modelled"#),
        ("--jobs 0", "--jobs"),
        ("--max-reconciles 1", "--max-reconciles"),
        ("--format xml", "--format"),
        ("absent.json", "absent.json: cannot be read"),
    ];
    for (flags, message) in cases {
        sandbox.sim(&format!("replay t.yaml {flags}")).assert_refused(message);
    }
    assert!(!sandbox.path(".sim").exists());
}

#[test]
fn one_bad_trace_among_good_ones_leaves_the_journal_as_it_was() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    assert_eq!(sandbox.sim("replay t.yaml --db j.db").status, 0);
    let before = sandbox.read("j.db");
    let cases = [
        (String::new(), "u.json: the file holds no trace"),
        ("{\"events\": [\n{\"type\" \"redeploy\"}]}".into(), "u.json:2: expected `:`"),
        (
            "{\"events\": [\n{\"type\": \"deploy\",\n\"object\": []}]}".into(),
            r#"u.json:3: events[0].object: unknown field "object"; did you mean "objects"?"#,
        ),
        (
            KEY_REMOVED.replace("ConfigMap", "ConfigMop"),
            r#"u.json:3: events[0].objects[0].kind: unknown kind "ConfigMop"; did you mean "ConfigMap"?"#,
        ),
        (format!("{{\"events\": {}", "[".repeat(100_000)), "u.json:1: nested deeper than the limit"),
        ("\0\u{1}\u{2}".into(), "u.json"),
    ];
    for (text, message) in cases {
        sandbox.write("u.json", text);
        sandbox.sim("replay t.yaml u.json --db j.db").assert_refused(message);
    }
    assert!(sandbox.read("j.db") == before);
}

#[test]
fn a_folder_without_traces_is_an_error() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    std::fs::create_dir(sandbox.path("empty")).unwrap();
    sandbox.sim("replay empty").assert_refused("empty: the folder holds no .json, .yaml or .yml file");
}

#[test]
fn a_file_that_is_not_a_usable_journal_is_left_untouched() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.sim("replay t.yaml --db good.db");
    let good = sandbox.read("good.db");
    sandbox.database("foreign.db").execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE runs (a)").unwrap();
    sandbox.write("newer.db", &good);
    sandbox.database("newer.db").execute_batch("PRAGMA user_version = 99").unwrap();
    sandbox.write("cut.db", &good[..good.len() / 2]);
    sandbox.write("overwritten.db", [&good[..4096], &vec![0xff; good.len() - 4096]].concat());

    let cases = [
        ("t.yaml", "this is not a sim journal"),
        ("foreign.db", "this is not a sim journal"),
        ("newer.db", "the journal has format 99"),
        ("cut.db", "the journal is damaged"),
        ("overwritten.db", "the journal is damaged"),
    ];
    for (file, cause) in cases {
        let before = sandbox.read(file);
        sandbox.sim(&format!("replay t.yaml --db {file}")).assert_refused(&format!("{file}: {cause}"));
        assert!(sandbox.read(file) == before, "{file} changed");
    }
}

#[test]
fn a_journal_that_cannot_be_made_is_an_error() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    for path in [".", "absent/j.db", "t.yaml/j.db"] {
        sandbox
            .sim(&format!("replay t.yaml --db {path}"))
            .assert_refused(&format!("{path}: the journal cannot be written"));
    }
}
