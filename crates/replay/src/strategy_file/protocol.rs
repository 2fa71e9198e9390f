//! The JSON-lines protocol of `docs/own-strategy.md`. Errors never quote a line, which may hold a Secret.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use reconcile_sim_apiserver::{Object, Status, Target, Verb};
use reconcile_sim_simulator::Candidate;
use reconcile_sim_simulator::strategy::{Client, SendOptions, Strategy};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};

use super::process::{self, Process, Program};

const VERSION: i64 = 1;
const MOST_REQUESTS: usize = 100;

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error("it printed a line that is not a JSON object; print logs to standard error")]
    NotJson,
    #[error("it broke the protocol: {0}")]
    Unexpected(&'static str),
    #[error("its first line must be {{\"type\": \"hello\", \"version\": {VERSION}}}, the only version there is")]
    Handshake,
    #[error("it sent more than {MOST_REQUESTS} requests in one reconcile; send \"done\", and it is called again")]
    Endless,
}

pub(super) fn candidate(name: &str, program: Program) -> Candidate {
    let pool = Arc::new(Pool { program, idle: Mutex::default(), breakdown: OnceLock::new() });
    Candidate::new(name, move || Box::new(Subprocess { pool: Arc::clone(&pool), peer: None }))
}

/// What the runs of one program share.
struct Pool {
    program: Program,
    idle: Mutex<Vec<Peer>>,
    /// The first one ends every run, so that a thousand of them do not each wait for the timeout.
    breakdown: OnceLock<String>,
}

impl Pool {
    fn idle(&self) -> MutexGuard<'_, Vec<Peer>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A process that remembers nothing.
    fn take(&self) -> Result<Peer, Error> {
        let Some(mut peer) = self.idle().pop() else { return Peer::greet(&self.program) };
        peer.call(tree!({"type": "reset"}), None)?;
        Ok(peer)
    }
}

/// The strategy of one run.
struct Subprocess {
    pool: Arc<Pool>,
    peer: Option<Peer>,
}

impl Subprocess {
    fn call(&mut self, message: Value, client: Option<&mut dyn Client>) {
        if self.pool.breakdown.get().is_some() {
            return;
        }
        let peer = self.peer.take().map_or_else(|| self.pool.take(), Ok);
        match peer.and_then(|mut peer| peer.call(message, client).map(|()| peer)) {
            Ok(peer) => self.peer = Some(peer),
            Err(error) => _ = self.pool.breakdown.set(error.to_string()),
        }
    }
}

impl Strategy for Subprocess {
    fn reconcile(&mut self, client: &mut dyn Client, desired: &Value) -> Result<(), Status> {
        self.call(Value::map([("type", "reconcile".into()), ("desired", desired.clone())]), Some(client));
        Ok(())
    }

    /// A process that cannot forget is killed, and the next call starts another.
    fn restart(&mut self) {
        if let Some(peer) = self.peer.take().filter(|peer| peer.can_reset) {
            self.pool.idle().push(peer);
        }
    }

    fn forget(&mut self, target: &Target) {
        self.call(Value::map([("type", "forget".into()), ("object", target.to_manifest())]), None);
    }

    fn breakdown(&mut self) -> Option<String> {
        self.pool.breakdown.get().cloned()
    }
}

impl Drop for Subprocess {
    fn drop(&mut self) {
        self.restart();
    }
}

/// A process that has shaken hands.
struct Peer {
    process: Process,
    can_reset: bool,
    calls: i64,
}

impl Peer {
    fn greet(program: &Program) -> Result<Self, Error> {
        let mut process = Process::start(program)?;
        let hello = exchange(&mut process, &tree!({"type": "hello", "version": VERSION}))?;
        if hello["type"] != "hello" || hello["version"].as_int() != Some(VERSION) {
            return Err(Error::Handshake);
        }
        Ok(Self { process, can_reset: hello["reset"].is_true(), calls: 0 })
    }

    /// Serves requests until the process is done. The id keeps a stray `done` from passing for a quiet reconcile.
    fn call(&mut self, mut message: Value, mut client: Option<&mut dyn Client>) -> Result<(), Error> {
        self.calls += 1;
        message.insert("id", self.calls);
        for _ in 0..=MOST_REQUESTS {
            let line = exchange(&mut self.process, &message)?;
            let answer = match (line["type"].str(), client.as_deref_mut()) {
                ("done", _) if line["id"].as_int() == Some(self.calls) => return Ok(()),
                ("done", _) => return Err(Error::Unexpected("\"done\" must come once, with the id of the call")),
                (_, None) => return Err(Error::Unexpected("\"reset\" and \"forget\" are answered by \"done\" alone")),
                ("get", Some(client)) => client.get(),
                ("write", Some(client)) => write(&line, client)?.map(Some),
                _ => return Err(Error::Unexpected("\"type\" must be get, write or done")),
            };
            message = match answer {
                Ok(object) => {
                    Value::map([("type", "object".into()), ("object", object.map(|it| it.to_value()).into())])
                }
                Err(Status { code, reason, message, .. }) => {
                    tree!({"type": "error", "code": code, "reason": reason.as_str(), "message": message})
                }
            };
        }
        Err(Error::Endless)
    }
}

fn exchange(process: &mut Process, message: &Value) -> Result<Value, Error> {
    let line = process.ask(message.to_string())?;
    let parsed = str::from_utf8(&line).ok().and_then(|line| json::parse(line, Repeats::Replace).ok());
    parsed.map(|parsed| parsed.value).filter(Value::is_map).ok_or(Error::NotJson)
}

fn write(line: &Value, client: &mut dyn Client) -> Result<Result<Object, Status>, Error> {
    // A misspelled `dryRun` must not turn into a real write.
    if !line.entries().iter().all(|(key, _)| matches!(key.as_str(), "type" | "verb" | "body" | "force" | "dryRun")) {
        return Err(Error::Unexpected("a write has only the keys type, verb, body, force and dryRun"));
    }
    let verb = Verb::named(line["verb"].str()).filter(|verb| *verb != Verb::Delete).ok_or(Error::Unexpected(
        "\"verb\" must be create, update, merge-patch, strategic-patch, json-patch or apply",
    ))?;
    let body = line.get("body").ok_or(Error::Unexpected("a write needs a \"body\""))?;
    let flag = |key: &str| match line[key] {
        Value::Null => Ok(false),
        Value::Bool(is_set) => Ok(is_set),
        _ => Err(Error::Unexpected("\"force\" and \"dryRun\" must be true or false")),
    };
    Ok(client.send(verb, body.clone(), SendOptions { force: flag("force")?, dry_run: flag("dryRun")? }))
}
