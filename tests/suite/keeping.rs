//! Merging and pruning journals.

use std::collections::BTreeMap;
use std::fs;

use rusqlite::types::Value;

use crate::sandbox::{KEY_REMOVED, Sandbox};

/// Between them, these put a value in every column that refers to another table.
const REPLAYS: [&str; 3] = [
    "replay t.yaml secret.yaml --strategy deep-derivative,replace",
    "replay t.yaml --strategy deep-derivative",
    "replay busy.yaml t.yaml --strategy create-or-update,deep-derivative",
];
const SECRET: &str = "
events:
- {type: deploy, objects: [{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {key: open-sesame}}]}
- {type: redeploy}
";

/// Holds `0.db`, `1.db` and `2.db`, with one of the replays each, and `all.db` with all of them.
fn shards() -> Sandbox {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.write("secret.yaml", SECRET);
    let change = |number| {
        format!(
            "- {{type: write, manager: other, verb: merge-patch, body: {{data: {{n: '{number}'}}}},
                 target: {{apiVersion: v1, kind: ConfigMap, name: app}}}}\n"
        )
    };
    sandbox.write("busy.yaml", KEY_REMOVED.to_owned() + &(0..70).map(change).collect::<String>());
    for (number, replay) in REPLAYS.iter().enumerate() {
        for db in [&format!("{number}.db"), "all.db"] {
            assert_eq!(sandbox.sim(&format!("{replay} --db {db}")).status, 1);
        }
    }
    sandbox
}

/// Every row of every table, whatever the schema is.
fn tables(sandbox: &Sandbox, db: &str) -> BTreeMap<String, Vec<Vec<Value>>> {
    let database = sandbox.database(db);
    let mut names = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
    let table = |name: String| {
        let mut select = database.prepare(&format!("SELECT * FROM {name}")).unwrap();
        let width = select.column_count();
        let rows = select.query_map([], |row| (0..width).map(|column| row.get(column)).collect()).unwrap();
        (name, rows.map(Result::unwrap).collect())
    };
    names.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).map(table).collect()
}

fn files(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let names = sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), fs::read(sandbox.path(&name)).unwrap_or_default())).collect()
}

#[track_caller]
fn assert_refused_untouched(sandbox: &Sandbox, arguments: &str, message: &str) {
    let before = files(sandbox);
    sandbox.sim(arguments).assert_refused(message);
    assert!(files(sandbox) == before, "{arguments} changed a file");
}

/// Writes files that are no usable journal, and gives each one's name and what is said of it.
fn bad_journals(sandbox: &Sandbox) -> Vec<(&'static str, &'static str)> {
    let good = sandbox.read("0.db");
    sandbox.write("short.db", &good[..good.len() / 2]);
    sandbox.database("foreign.db").execute_batch("CREATE TABLE run (id)").unwrap();
    for (name, change) in [
        ("newer.db", "PRAGMA user_version = 99"),
        ("dangling.db", "PRAGMA foreign_keys = off; DELETE FROM body WHERE id = 1"),
        ("altered.db", "UPDATE body SET json = '{}' WHERE id = 1"),
        ("tableless.db", "DROP TABLE proof"),
    ] {
        sandbox.write(name, &good);
        sandbox.database(name).execute_batch(change).unwrap();
    }
    vec![
        ("missing.db", "missing.db: "),
        ("t.yaml", "t.yaml: this is not a sim journal"),
        ("foreign.db", "foreign.db: this is not a sim journal"),
        ("newer.db", "newer.db: the journal has format 99"),
        ("short.db", "short.db: the journal is damaged"),
        ("dangling.db", "refers to one that is missing"),
        ("altered.db", "document 1 does not match its hash"),
        ("tableless.db", "tableless.db: the journal is damaged"),
    ]
}

#[test]
fn the_shards_use_every_reference() {
    let sandbox = shards();
    // An audit has both of the others, and `shared_writes_outlast_a_merge_and_a_prune` covers that.
    let references = "sqlite_schema, pragma_foreign_key_list(name) AS key
                      WHERE type = 'table' AND name NOT IN ('shared_object', 'summary')";
    for reference in sandbox.rows("2.db", "name, key.\"from\"", references) {
        let [table, column]: [String; 2] = serde_json::from_str(&reference).unwrap();
        assert_ne!(sandbox.rows("2.db", &format!("count({column})"), &table), ["[0]"], "{table}.{column}");
    }
}

#[test]
fn merged_shards_equal_one_journal_of_the_same_runs() {
    let sandbox = shards();
    let before = files(&sandbox);
    assert_eq!(sandbox.sim("journal merge 0.db").stdout, "0.db: copied as runs 1 to 4 of .sim/journal.db\n");
    let merged = sandbox.sim("journal merge 1.db 2.db");
    assert_eq!(
        merged.stdout,
        "1.db: copied as run 5 of .sim/journal.db\n2.db: copied as runs 6 to 9 of .sim/journal.db\n"
    );
    assert!(tables(&sandbox, ".sim/journal.db") == tables(&sandbox, "all.db"));
    assert!(before.iter().all(|(name, bytes)| sandbox.read(name) == *bytes));
}

#[test]
fn merged_and_pruned_journals_give_the_same_answers() {
    let sandbox = shards();
    let [finding]: [String; 1] =
        serde_json::from_str(&sandbox.rows("all.db", "id", "findings WHERE run = 7")[0]).unwrap();
    let explain = format!("explain {finding}");
    let questions =
        ["log --run 7 --format json", "show ConfigMap/app --run 7", "show ConfigMap/app --fields", &explain];
    let answers = |db| questions.map(|question| sandbox.sim(&format!("{question} --db {db}")));
    let expected = answers("all.db");
    assert!(expected.iter().all(|answer| answer.status == 0), "{expected:?}");

    sandbox.sim("journal merge 0.db 1.db 2.db --db merged.db");
    assert_eq!(answers("merged.db"), expected);
    sandbox.sim("journal prune --keep 4 --db merged.db");
    assert_eq!(answers("merged.db"), expected);
}

#[test]
fn a_merge_into_memory_only_checks() {
    let sandbox = shards();
    let before = files(&sandbox);
    assert_eq!(sandbox.sim("journal merge 1.db --db :memory:").stdout, "1.db: no damage found\n");
    assert!(files(&sandbox) == before);
}

#[test]
fn a_bad_journal_is_refused_before_anything_is_stored_or_made() {
    let sandbox = shards();
    for (bad, message) in bad_journals(&sandbox) {
        assert_refused_untouched(&sandbox, &format!("journal merge 1.db {bad}"), message);
        assert_refused_untouched(&sandbox, &format!("journal merge 1.db {bad} --db 2.db"), message);
        assert_refused_untouched(&sandbox, &format!("journal prune --keep 1 --db {bad}"), message);
    }
    assert_refused_untouched(&sandbox, "journal merge 1.db --db foreign.db", "foreign.db: this is not a sim journal");
    assert_refused_untouched(&sandbox, "journal prune --keep 1", ".sim/journal.db: ");
    assert_refused_untouched(&sandbox, "journal prune --keep 0 --db 0.db", "to keep nothing, delete the file");
}

#[test]
fn a_journal_is_not_merged_into_itself_or_twice() {
    let sandbox = shards();
    assert_refused_untouched(
        &sandbox,
        "journal merge 1.db ./0.db --db 0.db",
        "./0.db: a journal cannot be merged into",
    );
    assert_refused_untouched(&sandbox, "journal merge 1.db ./1.db", "./1.db: this journal is named twice");
    if cfg!(unix) {
        fs::hard_link(sandbox.path("0.db"), sandbox.path("link.db")).unwrap();
        assert_refused_untouched(&sandbox, "journal merge link.db --db 0.db", "cannot be merged into itself");
    }
}

#[test]
fn a_merge_that_fails_in_its_last_shard_stores_nothing() {
    let sandbox = shards();
    let trap =
        "CREATE TRIGGER trap BEFORE INSERT ON run WHEN new.trace = 'busy' BEGIN SELECT raise(FAIL, 'no room'); END";
    sandbox.database("0.db").execute_batch(trap).unwrap();
    assert_refused_untouched(
        &sandbox,
        "journal merge 1.db 2.db --db 0.db",
        "0.db: the journal cannot be written: no room",
    );
}

#[test]
fn pruning_leaves_what_the_newest_runs_alone_would_store() {
    let sandbox = shards();
    let holds_secret = || {
        let text = String::from_utf8_lossy(&sandbox.read("all.db")).into_owned();
        ["open-sesame", "b3Blbi1zZXNhbWU"].map(|secret| text.contains(secret))
    };
    let (size, writes) =
        (sandbox.read("all.db").len(), sandbox.rows("all.db", "run, request, patch", "writes WHERE run > 5"));
    assert_eq!(holds_secret(), [true, true]);

    let pruned = sandbox.sim("journal prune --keep 4 --db all.db");
    assert!(pruned.stdout.starts_with("all.db: kept 4 runs and dropped 5; "), "{pruned:?}");
    assert_eq!(holds_secret(), [false, false]);
    assert!(sandbox.read("all.db").len() < size);
    assert_eq!(sandbox.rows("all.db", "run, request, patch", "writes"), writes);
    let counts = |db| tables(&sandbox, db).into_iter().map(|(name, rows)| (name, rows.len())).collect::<Vec<_>>();
    assert_eq!(counts("all.db"), counts("2.db"));
    assert_eq!(sandbox.sim("journal merge all.db --db again.db").stdout, "all.db: copied as runs 1 to 4 of again.db\n");
}

#[test]
fn a_run_number_is_never_used_again() {
    let sandbox = shards();
    sandbox.sim("journal prune --keep 1 --db all.db");
    sandbox.sim("replay t.yaml --strategy replace --db all.db");
    sandbox.sim("journal merge 1.db --db all.db");
    assert_eq!(sandbox.rows("all.db", "run", "runs"), ["[9]", "[10]", "[11]"]);
}

#[test]
fn pruning_nothing_changes_nothing() {
    let sandbox = shards();
    let before = files(&sandbox);
    assert!(sandbox.sim("journal prune --keep 4 --db 0.db").stdout.starts_with("0.db: kept 4 runs and dropped 0; "));
    assert!(files(&sandbox) == before);
}
