//! The journal under kills, a full disk and other processes.

mod full_disk;
mod kills;
mod scene;

use std::fs;
use std::time::Duration;

use crate::client::{CONFIG_MAPS, Served};
use crate::sandbox::{KEY_REMOVED, Sandbox};

const REPLAY: &str = "replay t.yaml --strategy create-or-update";

/// Leaves the rollback file of a transaction that has begun to overwrite `db` as `hot.db-journal`, and `db` as `hot.db`.
/// Such a file is used while a journal is made, and by format 1.
fn cut_off(sandbox: &Sandbox, db: &str, change: &str) {
    let database = sandbox.database(db);
    database.execute_batch(&format!("PRAGMA journal_mode = DELETE; BEGIN; {change}")).unwrap();
    database.cache_flush().unwrap();
    sandbox.write("hot.db-journal", sandbox.read(&format!("{db}-journal")));
    sandbox.write("hot.db", sandbox.read(db));
}

/// A server whose first write is in the journal.
fn serving(sandbox: &Sandbox) -> Served {
    let served = Served::start(sandbox);
    served.create(CONFIG_MAPS, r#"{"metadata": {"name": "a"}}"#);
    while sandbox.rows("j.db", "seq", "writes").is_empty() {
        std::thread::sleep(Duration::from_millis(20));
    }
    served
}

#[test]
fn a_reader_undoes_a_write_that_was_cut_off() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.sim(&format!("{REPLAY} --db j.db"));
    for command in ["log --run 1 --db", "report --out page.html --db", "journal merge --db :memory:"] {
        cut_off(&sandbox, "j.db", "DELETE FROM write");
        assert!(sandbox.read("hot.db") != sandbox.read("j.db"));
        assert_eq!(sandbox.sim(&format!("{command} hot.db")).status, 0);
        assert!(sandbox.read("hot.db") == sandbox.read("j.db"), "{command}");
    }
}

#[test]
fn a_journal_that_was_cut_off_while_it_was_made_has_no_runs() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.sim(&format!("{REPLAY} --db j.db"));
    cut_off(&sandbox, "new.db", "CREATE TABLE run (id)");
    sandbox.write("hot.db", &sandbox.read("j.db")[..10_000]);
    sandbox.write("empty.db", "");
    for db in ["hot.db", "empty.db"] {
        assert_eq!(sandbox.sim(&format!("log --format json --db {db}")).json()["runs"], serde_json::json!([]));
        assert_eq!(sandbox.sim(&format!("journal merge {db} --db j.db")).stdout, format!("{db}: no runs\n"));
        assert_eq!(sandbox.read(db), b"");
        assert_eq!(sandbox.sim(&format!("{REPLAY} --db {db}")).status, 0);
    }
}

#[test]
fn an_ignore_file_that_was_cut_off_is_written_again() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    fs::create_dir(sandbox.path(".sim")).unwrap();
    sandbox.write(".sim/.gitignore", "");
    sandbox.sim(REPLAY);
    assert_eq!(sandbox.read(".sim/.gitignore"), b"*\n");
}

#[test]
fn a_killed_servers_run_is_shown_as_unfinished_also_after_a_merge() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    drop(serving(&sandbox));
    sandbox.sim("journal merge j.db");
    assert_eq!(sandbox.rows(".sim/journal.db", "trace, finished", "runs"), [r#"["serve",0]"#]);
    let listed = &sandbox.sim("log --format json").json()["runs"][0];
    assert_eq!((&listed["finished"], &listed["writes"]), (&false.into(), &1.into()));
    assert!(sandbox.sim("log").stdout.ends_with(" unfinished\n"));
    assert!(sandbox.sim("log --run 1").stdout.contains("run 1: serve (unfinished)"));
    assert!(sandbox.sim("show configmap/a").stderr.contains("run 1 is unfinished"));
}

#[test]
fn a_killed_sim_run_is_not_shown_as_clean() {
    let sandbox = Sandbox::with("");
    // After `exec`, `$$` is the id of `sim`.
    let script = r#"exec "$0" run --db j.db -- sh -c "kill -s KILL $$""#;
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", script, env!("CARGO_BIN_EXE_sim")]).current_dir(sandbox.path("")).env("TMPDIR", sandbox.path(""));
    assert_eq!(shell.output().unwrap().status.code(), None);
    assert_eq!(sandbox.rows("j.db", "writer, finished", "runs"), [r#"["operator",0]"#]);
    assert!(sandbox.sim("log --db j.db").stdout.ends_with(" unfinished\n"));
}

#[test]
fn a_server_whose_run_is_pruned_says_so() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    let mut served = serving(&sandbox);
    sandbox.sim(&format!("{REPLAY} --db j.db"));
    assert_eq!(sandbox.sim("journal prune --keep 1 --db j.db").status, 0);
    served.create(CONFIG_MAPS, r#"{"metadata": {"name": "b"}}"#);
    assert_eq!(served.wait(), Some(2));
    let stderr = String::from_utf8(sandbox.read("stderr")).unwrap();
    assert!(stderr.contains("j.db: run 1 was pruned while it was still being stored"), "{stderr}");
    assert_eq!(sandbox.rows("j.db", "run, finished", "runs"), ["[2,1]"]);
}
