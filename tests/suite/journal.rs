//! The journal, as seen through its public views.

use std::process::Stdio;

use crate::sandbox::{KEY_REMOVED, Sandbox};

#[test]
fn the_views_hold_every_write_and_finding() {
    let label = "- {type: write, manager: backup, verb: merge-patch, body: {metadata: {labels: {a: b}}},
                    target: {apiVersion: v1, kind: ConfigMap, name: app}}\n";
    let sandbox = Sandbox::with(&format!("{KEY_REMOVED}{label}{label}"));
    sandbox.sim("replay t.yaml --db j.db --strategy deep-derivative");

    let runs = sandbox.rows("j.db", "run, trace, strategy, writer, kubernetes, fixed_point", "runs");
    assert_eq!(runs, [r#"[1,"t","deep-derivative",null,"1.34",1]"#]);
    let columns =
        "seq, event, reconcile, manager, verb, api_version, kind, namespace, name, status, changed, patch = '[]'";
    let writes = [
        r#"[0,0,0,"operator","create","v1","ConfigMap","default","app",201,1,0]"#,
        r#"[1,3,null,"backup","merge-patch","v1","ConfigMap","default","app",200,1,0]"#,
        r#"[2,4,null,"backup","merge-patch","v1","ConfigMap","default","app",200,0,1]"#,
    ];
    assert_eq!(sandbox.rows("j.db", columns, "writes ORDER BY seq"), writes);
    assert_eq!(
        sandbox.rows("j.db", "json(request)", "writes WHERE seq = 2"),
        [r#"[{"metadata":{"labels":{"a":"b"}}}]"#]
    );
    let columns = "run, code, api_version, kind, namespace, name, path, cause <> ''";
    let findings = sandbox.rows("j.db", columns, "findings WHERE event = 1");
    assert_eq!(findings, [r#"[1,"stale-field","v1","ConfigMap","default","app",".data.old",1]"#]);
}

#[test]
fn the_default_journal_is_private_and_ignored_by_git() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.sim("replay t.yaml");
    assert_eq!(sandbox.read(".sim/.gitignore"), b"*\n");
    assert_eq!(sandbox.rows(".sim/journal.db", "count(*)", "runs"), ["[26]"]);
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        sandbox.write("empty.db", "");
        sandbox.sim("replay t.yaml --db empty.db");
        for file in [".sim/journal.db", "empty.db"] {
            assert_eq!(sandbox.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{file}");
        }
    }
}

#[test]
fn a_journal_in_memory_leaves_no_file() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    assert_eq!(sandbox.sim("replay t.yaml --db :memory:").status, 0);
    assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
}

#[test]
fn processes_that_start_together_all_append_and_share_bodies() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    let children = [(); 4].map(|()| sandbox.command("replay t.yaml --db j.db").stdout(Stdio::null()).spawn().unwrap());
    assert_eq!(children.map(|mut child| child.wait().unwrap().code()), [Some(0); 4]);
    assert_eq!(sandbox.rows("j.db", "count(*)", "runs"), ["[104]"]);
    sandbox.sim("replay t.yaml --db once.db");
    assert_eq!(sandbox.rows("j.db", "count(*)", "body"), sandbox.rows("once.db", "count(*)", "body"));
}
