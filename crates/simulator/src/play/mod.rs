//! The settle loop: plays each event, and reconciles until nothing moves.

mod client;

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Answer, Object, ObjectId, Request, Server, Status, Target, Verb};
use reconcile_sim_tree::{Text, Value, tree};

use self::client::OperatorClient;
use crate::judge::{Judge, Record};
use crate::{Cluster, Event, Fault, History, Run, Strategy, Timing, Write};

/// The field manager of the strategy under test.
pub const OPERATOR: &str = "operator";

/// The manager of what a history needs and does not create, such as a namespace on its first use.
pub const SETUP: &str = "sim";

/// How to play a history.
#[derive(Debug, Clone)]
pub struct Options {
    /// How many reconciles an object gets, after each event, to reach its fixed point.
    pub max_reconciles: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_reconciles: 4 }
    }
}

/// Plays `history` on a new server, with `strategy` as the operator.
pub fn replay(history: &History, strategy: &mut dyn Strategy, options: &Options) -> Run {
    replay_on(&mut Server::of(history.kubernetes), history, strategy, options)
}

/// The same on any cluster.
pub fn replay_on(cluster: &mut dyn Cluster, history: &History, strategy: &mut dyn Strategy, options: &Options) -> Run {
    let mut player = Player {
        cluster,
        judge: Judge::default(),
        run: Run { fixed_point: true, ..Run::default() },
        max_reconciles: options.max_reconciles,
        event: 0,
        reconcile: None,
        wanted: BTreeMap::new(),
        wants: 0,
        racing: BTreeMap::new(),
        insisting: BTreeMap::new(),
        faults: BTreeMap::new(),
        known_namespaces: namespaces_created_by(history),
    };
    let (mut other_tool, mut has_played): (Option<Box<dyn Strategy>>, _) = (None, false);
    for (index, event) in history.events.iter().enumerate() {
        player.event = index;
        if let Event::Switch(tool) = event {
            other_tool = tool.map(crate::strategy::BuiltIn::build);
        }
        match &mut other_tool {
            Some(tool) => player.play(event, tool.as_mut()),
            None => player.play(event, strategy),
        }
        // An earlier tool only sets the scene, so its faults are not held against the strategy.
        has_played |= other_tool.is_none() && !player.wanted.is_empty();
        if !has_played {
            player.judge.pardon();
            player.run.fixed_point = true;
        }
    }
    let (findings, notes) = player.judge.verdict();
    Run { findings, notes, ..player.run }
}

fn namespaces_created_by(history: &History) -> BTreeSet<Text> {
    let created = history.events.iter().flat_map(|event| match event {
        Event::Deploy(manifests) => manifests.iter().map(Target::of).collect(),
        Event::Write(request, _) if matches!(request.verb, Verb::Create | Verb::Apply) => vec![request.target.clone()],
        _ => Vec::new(),
    });
    created
        .filter(|target| target.kind == "Namespace" && target.api_version == "v1")
        .map(|target| target.name)
        .collect()
}

struct Player<'a> {
    cluster: &'a mut dyn Cluster,
    judge: Judge,
    run: Run,
    max_reconciles: usize,
    event: usize,
    reconcile: Option<usize>,
    /// Each wanted manifest, behind the number that says how long its object has been wanted.
    wanted: BTreeMap<ObjectId, (usize, &'a Value)>,
    wants: usize,
    racing: BTreeMap<ObjectId, Vec<&'a Request>>,
    insisting: BTreeMap<ObjectId, Vec<&'a Request>>,
    faults: BTreeMap<ObjectId, Vec<Fault>>,
    /// Those that need not be created on first use.
    known_namespaces: BTreeSet<Text>,
}

impl<'a> Player<'a> {
    fn play(&mut self, event: &'a Event, strategy: &mut dyn Strategy) {
        self.tell(Record::Event { index: self.event, is_redeploy: *event == Event::Redeploy });
        match event {
            Event::Deploy(manifests) => {
                for manifest in manifests {
                    self.wants += 1;
                    self.wanted.entry(Target::of(manifest).id()).or_insert((self.wants, manifest)).1 = manifest;
                    self.settle(manifest, strategy);
                }
            }
            Event::Redeploy => {
                strategy.restart();
                let oldest_first: BTreeMap<usize, &Value> = self.wanted.values().copied().collect();
                oldest_first.into_values().for_each(|manifest| self.settle(manifest, strategy));
            }
            Event::Undeploy(targets) => {
                self.reconcile = Some(0);
                for target in targets {
                    self.wanted.remove(&target.id());
                    strategy.forget(target);
                    self.tell(Record::Unwanted(target));
                    _ = self.send(Request::new(Verb::Delete, target.clone(), OPERATOR, in_background()), true);
                }
                self.reconcile = None;
            }
            Event::Write(request, Timing::Race) => self.racing.entry(request.target.id()).or_default().push(request),
            Event::Write(request, timing) => {
                let id = request.target.id();
                self.send_foreign(request, true);
                if *timing == Timing::Insist {
                    self.insisting.entry(id.clone()).or_default().push(request);
                }
                if let Some((_, manifest)) = self.wanted.get(&id) {
                    self.settle(manifest, strategy);
                }
            }
            Event::Webhook(webhook) => self.cluster.add_webhook(webhook),
            Event::Fault(fault, target) => self.faults.entry(target.id()).or_default().push(*fault),
            Event::Switch(_) => self.tell(Record::Switch),
        }
    }

    fn settle(&mut self, manifest: &Value, strategy: &mut dyn Strategy) {
        let target = Target::of(manifest);
        let (mut fixed_point, mut allowed, mut number) = (false, self.max_reconciles, 0);
        while !fixed_point && number < allowed {
            self.reconcile = Some(number);
            self.tell(Record::Reconcile(manifest));
            let mut client = OperatorClient::new(self, &target);
            // A strategy's own word counts for nothing: its requests are on record.
            let _ = strategy.reconcile(&mut client, manifest);
            let attempt = client.attempt;
            if attempt.crashed {
                strategy.restart();
            }
            fixed_point = !(self.send_racing(&target) | attempt.was_busy | attempt.met_fault);
            for request in self.insisting.get(&target.id()).cloned().unwrap_or_default() {
                fixed_point &= !self.send_foreign(request, false);
            }
            // A reconcile that met a fault proves nothing either way, so it is made up for.
            (number, allowed) = (number + 1, allowed + usize::from(attempt.met_fault));
        }
        self.reconcile = None;
        self.run.fixed_point &= fixed_point;
        let stored = self.cluster.get(&target);
        self.tell(Record::Settled { target: &target, stored: stored.as_ref(), fixed_point });
    }

    /// Returns whether any of them changed the object.
    fn send_racing(&mut self, target: &Target) -> bool {
        let requests = self.racing.remove(&target.id()).unwrap_or_default();
        requests.into_iter().fold(false, |changed, request| self.send_foreign(request, true) | changed)
    }

    /// Returns whether it changed the object.
    fn send_foreign(&mut self, request: &Request, is_first_time: bool) -> bool {
        let request = as_foreign(request, |target| self.cluster.get(target));
        let (target, manager) = (request.target.clone(), request.manager.clone());
        let (result, changed) = self.send(request, false);
        // A history whose other writer is refused does not test what its author meant it to.
        if let Some(refusal) = result.err().filter(|_| is_first_time) {
            self.run
                .warnings
                .insert((target, format!("the write of {manager:?} in event {} was refused: {refusal}", self.event)));
        }
        changed
    }

    /// Returns the response, and whether anything was stored.
    fn send(&mut self, request: Request, by_operator: bool) -> (Result<Object, Status>, bool) {
        self.provide_namespace(&request.target.namespace);
        let answer = self.cluster.write(&request);
        let outcome = (answer.result.clone(), answer.changed());
        self.log(request, answer, by_operator);
        outcome
    }

    fn provide_namespace(&mut self, name: &Text) {
        if name.is_empty() || !self.known_namespaces.insert(name.clone()) {
            return;
        }
        let request = new_namespace(name);
        if self.cluster.get(&request.target).is_none() {
            let answer = self.cluster.write(&request);
            self.log(request, answer, false);
        }
    }

    fn log(&mut self, request: Request, mut answer: Answer, by_operator: bool) {
        let consequences = std::mem::take(&mut answer.consequences);
        self.run.warnings.extend(
            answer
                .warnings
                .drain(..)
                .map(|warning| (request.target.clone(), self.cluster.catalog().describe(&request.target, &warning))),
        );
        let mut write = Write { event: self.event, reconcile: self.reconcile, by_operator, request, answer };
        if write.request.dry_run {
            self.run.dry_runs += 1;
            return self.tell(Record::DryRun(&write));
        }
        self.tell(Record::Write(self.run.writes.len(), &write));
        write.answer.trail = Vec::new();
        self.run.writes.push(write);
        for (request, answer) in consequences {
            self.log(request, answer, false);
        }
    }

    fn tell(&mut self, record: Record) {
        self.judge.observe(record, self.cluster.catalog());
    }
}

/// A trace's request as it is sent: an apply is forced, an update has the live version, and a delete is in the background.
pub fn as_foreign(request: &Request, read: impl FnOnce(&Target) -> Option<Object>) -> Request {
    let mut request = Request { force: request.verb == Verb::Apply, ..request.clone() };
    match request.verb {
        Verb::Delete => request.body = in_background(),
        Verb::Update => {
            request.body.copy_from(&read(&request.target).unwrap_or_default().body, "metadata.resourceVersion")
        }
        _ => {}
    }
    request
}

/// The write that must go first, if `request` makes an object in a namespace that is not there.
pub fn missing_namespace(request: &Request, server: &Server) -> Option<Request> {
    let needs_one = matches!(request.verb, Verb::Create | Verb::Apply) && !request.target.namespace.is_empty();
    needs_one
        .then(|| new_namespace(&request.target.namespace))
        .filter(|namespace| server.get(&namespace.target).is_err())
}

fn new_namespace(name: &str) -> Request {
    let namespace = tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    Request::new(Verb::Create, Target::of(&namespace), SETUP, namespace)
}

/// A plain delete would leave a Job waiting on an `orphan` finalizer.
fn in_background() -> Value {
    Value::map([("propagationPolicy", "Background".into())])
}
