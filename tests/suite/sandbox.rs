//! An empty folder to run `sim` in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use rusqlite::Connection;
use tempfile::TempDir;

pub(crate) const TRACES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/traces");

/// A key leaves a ConfigMap: `create-or-update` is clean, and `deep-derivative` shows `stale-field`.
pub(crate) const KEY_REMOVED: &str = "
events:
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: a, old: b}}]}
- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: a}}]}
- {type: redeploy}
";

pub(crate) struct Sandbox(TempDir);

#[derive(Debug, PartialEq)]
pub(crate) struct Output {
    pub(crate) status: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Sandbox {
    /// A folder that holds `trace` as `t.yaml`.
    pub(crate) fn with(trace: &str) -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("t.yaml", trace);
        sandbox
    }

    /// A folder that holds a copy of `traces/`.
    pub(crate) fn with_traces() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        fs::create_dir(sandbox.path("traces")).unwrap();
        for entry in fs::read_dir(TRACES).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), sandbox.path("traces").join(entry.file_name())).unwrap();
        }
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub(crate) fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sim"));
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("CLICOLOR_FORCE")
            .env_remove("SIM_KUBERNETES");
        command
    }

    pub(crate) fn sim(&self, arguments: &str) -> Output {
        let output = self.command(arguments).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Output { status: output.status.code().unwrap(), stdout, stderr }
    }

    pub(crate) fn database(&self, name: &str) -> Connection {
        Connection::open(self.path(name)).unwrap()
    }

    /// Each row of a query, as a JSON array.
    pub(crate) fn rows(&self, database: &str, columns: &str, from: &str) -> Vec<String> {
        let database = self.database(database);
        let mut query = database.prepare(&format!("SELECT json_array({columns}) FROM {from}")).unwrap();
        query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}

impl Output {
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, message: &str) {
        assert_eq!((self.status, self.stdout.as_str()), (2, ""), "{self:?}");
        assert!(self.stderr.contains(message), "{} lacks {message}", self.stderr);
    }
}
