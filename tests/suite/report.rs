//! The file that `sim report` writes. `tests/page` opens it in a browser.

use crate::sandbox::{KEY_REMOVED, Sandbox};

const SECRET: &str = "
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {key: first-password}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: db}, data: {key: c2Vjb25kLXBhc3N3b3Jk}}]}
- {type: redeploy}
";

fn replayed(trace: &str) -> Sandbox {
    let sandbox = Sandbox::with(trace);
    assert_eq!(sandbox.sim("replay t.yaml --db j.db").stderr, "");
    sandbox
}

fn page(sandbox: &Sandbox, flags: &str) -> String {
    let output = sandbox.sim(&format!("report --db j.db --out page.html {flags}"));
    assert_eq!((output.status, output.stderr.as_str()), (0, ""));
    String::from_utf8(sandbox.read("page.html")).unwrap()
}

#[test]
fn the_same_journal_gives_the_same_bytes() {
    let sandbox = replayed(KEY_REMOVED);
    assert!(page(&sandbox, "") == page(&sandbox, ""));
}

#[test]
fn markup_cannot_end_the_data() {
    let sandbox = replayed(&KEY_REMOVED.replace("old: b", "old: '</script><!--<script>'"));
    let page = page(&sandbox, "");
    let (_, data) = page.split_once(r#"id="journal">"#).unwrap();
    let data: serde_json::Value = serde_json::from_str(data.split_once('<').unwrap().0).unwrap();
    assert!(data["values"].as_array().unwrap().contains(&"</script><!--<script>".into()));
}

#[test]
fn secrets_are_there_only_on_request_and_then_for_the_owner_alone() {
    let sandbox = replayed(SECRET);
    let [masked, shown] = ["", "--show-secrets"].map(|flags| page(&sandbox, flags));
    for secret in ["first-password", "Zmlyc3QtcGFzc3dvcmQ", "c2Vjb25kLXBhc3N3b3Jk"] {
        assert_eq!((masked.contains(secret), shown.contains(secret)), (false, true), "{secret}");
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(sandbox.path("page.html").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn no_journal_or_folder_is_replaced() {
    let sandbox = replayed(KEY_REMOVED);
    let journal = sandbox.read("j.db");
    sandbox.write("other.db", &journal);
    for out in ["j.db", "./j.db", "other.db"] {
        sandbox.sim(&format!("report --db j.db --out {out}")).assert_refused("it is a journal");
        assert!(sandbox.read(out) == journal);
    }
    sandbox.sim("report --db j.db --out -").assert_refused("cannot go to standard output");
    sandbox.sim("report --db j.db --out .").assert_refused("not a regular file");
    sandbox.sim("report --db j.db --out absent/page.html").assert_refused("absent/page.html: cannot be written");
}

#[test]
fn a_bad_journal_leaves_the_old_page() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.write("page.html", "old");
    for db in ["absent.db", "t.yaml"] {
        sandbox.sim(&format!("report --db {db} --out page.html")).assert_refused(db);
    }
    assert_eq!(sandbox.read("page.html"), b"old");
}
