//! Commands to strike with a fault, and what must hold of their journal afterwards.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::client::{CONFIG_MAPS, Client, signal};
use crate::sandbox::{KEY_REMOVED, Sandbox};

pub(super) const JOURNAL: &str = "disk/j.db";
pub(super) const ROLLBACK: &str = "disk/j.db-journal";
pub(super) const WRITE_AHEAD_LOG: &str = "disk/j.db-wal";
/// Another writer, whose one run is of the trace `other`.
const OTHER: &str = "replay other.yaml --strategy create-or-update";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Victim {
    Replay,
    Audit,
    Serve,
    Merge,
    Prune,
}

impl Victim {
    pub(super) const ALL: [Self; 5] = [Self::Replay, Self::Audit, Self::Serve, Self::Merge, Self::Prune];

    fn arguments(self) -> &'static str {
        match self {
            Self::Replay => "replay t.yaml --strategy replace,deep-derivative,helm3",
            Self::Audit => "audit log.jsonl",
            Self::Serve => "serve --kubeconfig config",
            Self::Merge => "journal merge old.db shard.db",
            Self::Prune => "journal prune --keep 2",
        }
    }
}

/// All that a run holds, but for its number.
#[derive(Debug, Clone, PartialEq)]
struct Run {
    trace: String,
    finished: bool,
    verdict: Vec<String>,
    writes: Vec<String>,
}

pub(super) struct Scene {
    pub(super) sandbox: Sandbox,
    old: Vec<Run>,
    /// The runs that each command adds if nothing goes wrong, and how long it takes.
    undisturbed: BTreeMap<Victim, (Vec<Run>, Duration)>,
}

impl Scene {
    pub(super) fn new() -> Self {
        let sandbox = Sandbox::with(KEY_REMOVED);
        fs::create_dir(sandbox.path("disk")).unwrap();
        sandbox.write("other.yaml", KEY_REMOVED);
        sandbox.write("old.yaml", KEY_REMOVED.replace("app", "old"));
        let log = flate2::read::GzDecoder::new(&include_bytes!("../../fixtures/faults.jsonl.gz")[..]);
        let lines = BufReader::new(log).lines().map(Result::unwrap);
        let lines: Vec<_> = lines.filter(|line| line.contains(r#""resource":"configmaps""#)).collect();
        sandbox.write("log.jsonl", lines.join("\n"));
        sandbox.sim("replay old.yaml --strategy replace,deep-derivative,helm3,converge --db old.db");
        sandbox.sim("audit log.jsonl --db shard.db");

        let mut scene = Self { old: runs(&sandbox, "old.db"), sandbox, undisturbed: BTreeMap::new() };
        for victim in Victim::ALL {
            scene.reset(false);
            let started = Instant::now();
            let (status, stderr) = scene.start(victim, "").wait();
            assert!(matches!(status.code(), Some(0 | 1)), "{victim:?}: {stderr}");
            let (took, added) = (started.elapsed(), runs(&scene.sandbox, JOURNAL).into_iter().skip(scene.old.len()));
            let added: Vec<_> = added.collect();
            assert_eq!(added.is_empty(), victim == Victim::Prune);
            assert!(added.iter().all(|run| run.finished && !run.writes.is_empty()), "{added:?}");
            scene.undisturbed.insert(victim, (added, took));
        }
        scene
    }

    pub(super) fn duration(&self, victim: Victim) -> Duration {
        self.undisturbed[&victim].1
    }

    /// Leaves no journal, or one of old runs.
    pub(super) fn reset(&self, is_new: bool) {
        for name in [JOURNAL, ROLLBACK, WRITE_AHEAD_LOG, "disk/j.db-shm", "config"] {
            let _ = fs::remove_file(self.sandbox.path(name));
        }
        if !is_new {
            self.sandbox.write(JOURNAL, self.sandbox.read("old.db"));
        }
    }

    /// `limits` is shell code that runs first. A server is sent some writes, and is then told to stop.
    pub(super) fn start(&self, victim: Victim, limits: &str) -> Running {
        let mut command = Command::new("sh");
        let script = format!("{limits}\nexec \"$0\" {} --db {JOURNAL}", victim.arguments());
        command.args(["-c", &script, env!("CARGO_BIN_EXE_sim")]).current_dir(self.sandbox.path(""));
        let mut process = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let (id, config) = (process.id(), self.sandbox.path("config"));
        let mut stderr = BufReader::new(process.stderr.take().unwrap());
        let attendant = std::thread::spawn(move || {
            let mut text = String::new();
            stderr.read_line(&mut text).unwrap();
            if config.exists() {
                let _ = send_writes(&Client::new(config));
                signal("TERM", id);
            }
            stderr.read_to_string(&mut text).unwrap();
            text
        });
        Running { process, attendant }
    }

    pub(super) fn start_other(&self) -> Child {
        self.sandbox.command(&format!("{OTHER} --db {JOURNAL}")).stdout(Stdio::null()).spawn().unwrap()
    }

    #[track_caller]
    pub(super) fn assert_readable(&self) {
        // Before the file is made, there is nothing to open.
        if self.sandbox.path(JOURNAL).exists() {
            let log = self.sandbox.sim(&format!("log --db {JOURNAL}"));
            assert_eq!(log.status, 0, "{log:?}");
        }
    }

    #[track_caller]
    pub(super) fn assert_writable(&self) {
        assert!(self.start_other().wait().unwrap().success());
    }

    /// `others` is how many runs the other writer added. Returns whether the victim left an unfinished run.
    pub(super) fn assert_nothing_lost(&self, victim: Victim, was_new: bool, ending: ExitStatus, others: usize) -> bool {
        let checked = self.sandbox.sim(&format!("journal merge {JOURNAL} --db :memory:"));
        assert!(checked.stdout.contains("no damage found"), "{checked:?}");
        let (of_other, runs): (Vec<_>, Vec<_>) =
            runs(&self.sandbox, JOURNAL).into_iter().partition(|run| run.trace == r#"["other"]"#);
        assert_eq!(of_other.len(), others);
        assert!(of_other.iter().all(|run| run.finished && run.writes.len() == 2), "{of_other:?}");

        let (old, succeeded) = (if was_new { &[][..] } else { &self.old }, matches!(ending.code(), Some(0 | 1)));
        if victim == Victim::Prune {
            assert!(runs == old[old.len() - 2..] || (runs == old && !succeeded), "{runs:?}");
            return false;
        }
        let added = runs.strip_prefix(old).expect("the old runs are as they were");
        let whole = &self.undisturbed[&victim].0;
        match added {
            _ if succeeded => assert_eq!(added, whole),
            [run] if !run.finished => {
                assert!(matches!(victim, Victim::Serve | Victim::Audit));
                assert!(run.writes.iter().all(|write| whole[0].writes.contains(write)), "{run:?}");
                return true;
            }
            _ => assert!(added.is_empty() || added == whole, "{added:?}"),
        }
        false
    }
}

pub(super) struct Running {
    process: Child,
    attendant: JoinHandle<String>,
}

impl Running {
    pub(super) fn has_ended(&self) -> bool {
        self.attendant.is_finished()
    }

    pub(super) fn kill(&mut self) {
        self.process.kill().unwrap();
    }

    /// Also gives its standard error.
    pub(super) fn wait(mut self) -> (ExitStatus, String) {
        // Until it is waited for, no other process can get the id that the attendant signals.
        let stderr = self.attendant.join().unwrap();
        (self.process.wait().unwrap(), stderr)
    }
}

/// Slowly, so that they are stored by more than one commit.
fn send_writes(client: &Client) -> Result<(), ureq::Error> {
    (0..6).try_for_each(|number| {
        let body = format!(r#"{{"metadata": {{"name": "n{number}"}}, "data": {{"a": "{}"}}}}"#, "x".repeat(3000));
        std::thread::sleep(Duration::from_millis(40));
        client.agent.run(client.request("POST", CONFIG_MAPS).body(body).unwrap()).map(drop)
    })
}

fn runs(sandbox: &Sandbox, db: &str) -> Vec<Run> {
    let run = |number: String| {
        let number = number.trim_matches(['[', ']']);
        let rows = |columns, from: &str| sandbox.rows(db, columns, &format!("{from} WHERE run = {number}"));
        // What a server stores holds the time of day.
        let write =
            "seq, event, manager, verb, name, status, changed, request, iif(trace = 'serve', patch <> '', patch)";
        Run {
            trace: rows("trace", "runs").remove(0),
            finished: rows("finished", "runs") == ["[1]"],
            verdict: [
                rows("strategy, runs.writer, fixed_point", "runs"),
                rows("id, code, event, name, path, cause, fix", "findings"),
                rows("finding, seq", "remark JOIN proof ON remark = id"),
                rows("number, json", "event JOIN body ON body = id"),
            ]
            .concat(),
            writes: rows(write, "writes JOIN runs USING (run)"),
        }
    };
    sandbox.rows(db, "run", "runs ORDER BY run").into_iter().map(run).collect()
}
