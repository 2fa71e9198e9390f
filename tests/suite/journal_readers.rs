//! A journal while another program reads it, where it cannot be written, and after a hangup.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rusqlite::Connection;
use serde_json::json;

use crate::client::{CONFIG_MAPS, Client, Served, signal, wait_for_file};
use crate::sandbox::{KEY_REMOVED, Sandbox};

const REPLAY: &str = "replay t.yaml --strategy helm3 --db j.db";

fn replayed() -> Sandbox {
    let sandbox = Sandbox::with(KEY_REMOVED);
    assert_eq!(sandbox.sim(REPLAY).status, 0);
    sandbox
}

fn open_reader(sandbox: &Sandbox) -> Connection {
    let reader = sandbox.database("j.db");
    reader.execute_batch("BEGIN").unwrap();
    reader.query_row("SELECT count(*) FROM runs", [], |_| Ok(())).unwrap();
    reader
}

fn journal_files(sandbox: &Sandbox) -> Vec<(String, u32)> {
    let mut files = Vec::new();
    for entry in sandbox.path("").read_dir().unwrap().map(Result::unwrap) {
        files.push((entry.file_name().into_string().unwrap(), entry.metadata().unwrap().mode() & 0o777));
    }
    files.retain(|(name, _)| name.starts_with("j.db"));
    files.sort();
    files
}

#[test]
fn an_open_reader_holds_up_no_command_and_the_side_files_are_private() {
    let sandbox = replayed();
    sandbox.write("shard.db", sandbox.read("j.db"));
    let reader = open_reader(&sandbox);

    assert_eq!(sandbox.sim(REPLAY).status, 0);
    assert_eq!(sandbox.sim("journal merge shard.db --db j.db").status, 0);
    let mut served = Served::start(&sandbox);
    // More than the queue holds.
    for number in 0..12 {
        let object = json!({"metadata": {"name": format!("c{number}")}, "data": {"a": "x".repeat(300_000)}});
        assert_eq!(served.create(CONFIG_MAPS, object).0, 201);
    }
    assert_eq!(served.stop(), Some(0));

    assert_eq!(sandbox.rows("j.db", "count(*)", "writes JOIN runs USING (run) WHERE run = 4 AND finished"), ["[12]"]);
    assert_eq!(journal_files(&sandbox), ["j.db", "j.db-shm", "j.db-wal"].map(|name| (name.into(), 0o600)));
    drop(reader);
    assert_eq!(journal_files(&sandbox), [("j.db".into(), 0o600)]);
}

#[test]
fn the_one_file_holds_every_run_while_a_reader_is_idle() {
    let sandbox = replayed();
    let reader = open_reader(&sandbox);
    reader.execute_batch("COMMIT").unwrap();
    sandbox.sim(REPLAY);
    // Closing the file in this process would drop the reader's locks.
    assert!(Command::new("cp").args(["j.db", "copy.db"]).current_dir(sandbox.path("")).status().unwrap().success());
    assert_eq!(sandbox.rows("copy.db", "run", "runs"), ["[1]", "[2]"]);
}

#[test]
fn a_prune_says_if_a_reader_keeps_the_dropped_runs_in_the_file() {
    let sandbox = replayed();
    sandbox.sim(REPLAY);
    let reader = open_reader(&sandbox);
    sandbox.sim("journal prune --keep 1 --db j.db").assert_refused("while another program reads it");
    drop(reader);
    assert!(sandbox.sim("journal prune --keep 1 --db j.db").stdout.contains("kept 1 run and dropped 0"));
}

#[test]
fn a_journal_is_read_where_nothing_can_be_written() {
    const NOBODY: u32 = 65534;
    for (folder_mode, file_mode) in [(0o555, 0o666), (0o555, 0o444), (0o777, 0o444)] {
        let sandbox = replayed();
        // Others may have no way to the build folder.
        let program = sandbox.path("sim");
        let built = env!("CARGO_BIN_EXE_sim");
        if fs::hard_link(built, &program).is_err() {
            assert!(Command::new("cp").arg(built).arg(&program).status().unwrap().success());
        }
        let mut command = Command::new(program);
        command.args(["show", "configmap/app", "--db", "j.db"]).current_dir(sandbox.path(""));
        // Permissions do not bind root.
        if sandbox.path("j.db").metadata().unwrap().uid() == 0 {
            command.uid(NOBODY);
        }
        fs::set_permissions(sandbox.path("j.db"), Permissions::from_mode(file_mode)).unwrap();
        fs::set_permissions(sandbox.path(""), Permissions::from_mode(folder_mode)).unwrap();
        let output = command.output().unwrap();
        fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o700)).unwrap();
        assert!(output.status.success(), "{folder_mode:o} {file_mode:o}: {output:?}");
        assert_eq!(journal_files(&sandbox), [("j.db".into(), file_mode)]);
    }
}

#[test]
fn a_journal_is_read_with_no_room_for_side_files() {
    let sandbox = replayed();
    let script = "trap '' XFSZ; ulimit -f 0; exec \"$0\" show configmap/app --db j.db";
    let mut shell = Command::new("sh");
    let output = shell.args(["-c", script, env!("CARGO_BIN_EXE_sim")]).current_dir(sandbox.path("")).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// If the tests run under `nohup`, no child can be given a hangup, and SIGTERM has to stand in.
fn is_hangup_ignored() -> bool {
    Command::new("sh").args(["-c", "kill -s HUP $$"]).status().unwrap().success()
}

#[test]
fn a_hangup_ends_serve_and_run_as_sigterm_does() {
    let name = if is_hangup_ignored() { "TERM" } else { "HUP" };
    let sandbox = Sandbox::with("");
    let mut served = Served::start(&sandbox);
    served.create(CONFIG_MAPS, json!({"metadata": {"name": "a"}}));
    served.signal(name);
    assert_eq!(served.wait(), Some(0));
    assert_eq!(sandbox.rows("j.db", "name", "writes"), [r#"["a"]"#]);

    let script = format!("kill -s {name} $PPID; exec sleep 60");
    let output = sandbox.command("run --db j.db -- sh -c").arg(script).output().unwrap();
    assert!(output.status.code().is_some(), "{output:?}");
    assert_eq!(sandbox.rows("j.db", "finished", "runs"), ["[1]", "[1]"]);
}

#[test]
fn a_server_under_nohup_outlives_a_hangup() {
    let sandbox = Sandbox::with("");
    let script = "trap '' HUP; exec \"$0\" serve --kubeconfig config --db j.db 2>stderr";
    let mut shell = Command::new("sh");
    let mut server =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_sim")]).current_dir(sandbox.path("")).spawn().unwrap();
    wait_for_file(&sandbox.path("config"), &mut server);
    signal("HUP", server.id());
    // A commit takes far longer to come than the server takes to notice a signal.
    let client = Client::new(sandbox.path("config"));
    client.create(CONFIG_MAPS, json!({"metadata": {"name": "a"}}));
    while sandbox.rows("j.db", "seq", "writes").is_empty() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    let finished = sandbox.rows("j.db", "finished", "runs");
    signal("TERM", server.id());
    assert_eq!((server.wait().unwrap().code(), finished), (Some(0), vec!["[0]".into()]));
}
