//! Plays each event of a history, and reconciles until nothing moves.

mod client;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use reconcile_sim_apiserver::{Answer, Object, ObjectId, Request, Server, Status, Target, Verb};
use reconcile_sim_tree::{Text, Value};

use self::client::OperatorClient;
use crate::judge::{InReplay, Judge};
use crate::strategy::BuiltIn;
use crate::writers::{in_background, new_namespace};
use crate::{
    Cluster, Event, Fault, History, OPERATOR, Role, Run, Source, Strategy, Terms, Timing, WriteRecord, as_foreign,
};

/// How to play a history.
#[derive(Debug, Clone)]
pub struct Options {
    /// How many reconciles an object gets, after each event, to reach its fixed point.
    pub max_reconciles: usize,
    /// The name of the release that each event deploys, if the history is one of releases.
    pub releases: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { max_reconciles: 4, releases: Vec::new() }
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
        judge: Judge::new(Terms { tool: strategy.tool(), releases: options.releases.clone(), ..Terms::default() }),
        run: Run { fixed_point: true, ..Run::default() },
        max_reconciles: options.max_reconciles,
        event: 0,
        reconcile: None,
        wanted: BTreeMap::new(),
        deploys: 0,
        racing: BTreeMap::new(),
        insisting: BTreeMap::new(),
        faults: BTreeMap::new(),
        known_namespaces: namespaces_created_by(history),
    };
    let mut other_tool: Option<Box<dyn Strategy>> = None;
    let mut has_strategy_played = false;
    for (index, event) in history.events.iter().enumerate() {
        player.event = index;
        if let Event::Switch(tool) = event {
            other_tool = tool.map(BuiltIn::build);
        }
        match &mut other_tool {
            Some(tool) => player.play(event, tool.as_mut()),
            None => player.play(event, strategy),
        }
        if other_tool.is_none() && !player.wanted.is_empty() {
            has_strategy_played = true;
        }
        // An earlier tool only sets the scene, so its faults are not held against the strategy.
        if !has_strategy_played {
            player.judge.clear_findings();
            player.run.fixed_point = true;
        }
    }
    player.warn_of_unplayed_events();
    let (findings, notes) = player.judge.finish();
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
    judge: Judge<InReplay>,
    run: Run,
    max_reconciles: usize,
    event: usize,
    reconcile: Option<usize>,
    wanted: BTreeMap<ObjectId, Wanted<'a>>,
    /// How many manifests have been deployed.
    deploys: usize,
    /// Each with the event that it comes from.
    racing: BTreeMap<ObjectId, Vec<(usize, &'a Request)>>,
    insisting: BTreeMap<ObjectId, Vec<&'a Request>>,
    faults: BTreeMap<ObjectId, Vec<PendingFault<'a>>>,
    /// Those that need not be created on first use.
    known_namespaces: BTreeSet<Text>,
}

#[derive(Clone, Copy)]
struct Wanted<'a> {
    manifest: &'a Value,
    /// The number of the deploy since which its object has been wanted.
    since: usize,
}

struct PendingFault<'a> {
    fault: Fault,
    skip: usize,
    event: usize,
    target: &'a Target,
}

impl<'a> Player<'a> {
    fn play(&mut self, event: &'a Event, strategy: &mut dyn Strategy) {
        self.judge.begin_event(self.event, *event == Event::Redeploy);
        match event {
            Event::Deploy(manifests) => {
                for manifest in manifests {
                    self.deploys += 1;
                    let wanted = Wanted { manifest, since: self.deploys };
                    self.wanted.entry(Target::of(manifest).id()).or_insert(wanted).manifest = manifest;
                    self.settle(manifest, strategy);
                }
            }
            Event::Redeploy => {
                strategy.restart();
                let mut oldest_first: Vec<_> = self.wanted.values().copied().collect();
                oldest_first.sort_by_key(|wanted| wanted.since);
                for wanted in oldest_first {
                    self.settle(wanted.manifest, strategy);
                }
            }
            Event::Undeploy(targets) => targets.iter().for_each(|target| self.undeploy(target, strategy)),
            Event::Write(request, Timing::Race) => {
                self.racing.entry(request.target.id()).or_default().push((self.event, request));
            }
            Event::Write(request, timing) => {
                let id = request.target.id();
                self.send_foreign(request, Role::Other);
                if *timing == Timing::Insist {
                    self.insisting.entry(id.clone()).or_default().push(request);
                }
                if let Some(wanted) = self.wanted.get(&id) {
                    self.settle(wanted.manifest, strategy);
                }
            }
            Event::Webhook(webhook) => self.cluster.add_webhook(webhook),
            Event::Fault(fault, target, timing) => {
                self.faults.entry(target.id()).or_default().push(PendingFault {
                    fault: *fault,
                    skip: timing.skip,
                    event: self.event,
                    target,
                });
            }
            Event::Switch(_) => self.judge.note_switch(),
        }
    }

    fn undeploy(&mut self, target: &Target, strategy: &mut dyn Strategy) {
        let was_wanted = self.wanted.remove(&target.id()).is_some();
        strategy.forget(target);
        self.judge.stop_wanting(target);
        self.reconcile = Some(0);
        let (result, _) =
            self.send(Request::new(Verb::Delete, target.clone(), OPERATOR, in_background()), Role::Operator);
        self.reconcile = None;
        if !was_wanted && result.is_err() {
            self.warn(target, format!("event {} undeploys this, which is neither wanted nor there", self.event));
        }
    }

    /// Reconciles one object until it is at its fixed point, or has had its share of reconciles.
    fn settle(&mut self, manifest: &Value, strategy: &mut dyn Strategy) {
        let target = Target::of(manifest);
        let mut reconciles_left = self.max_reconciles;
        let mut number = 0;
        let mut is_at_fixed_point = false;
        while !is_at_fixed_point && reconciles_left > 0 {
            self.reconcile = Some(number);
            self.judge.begin_reconcile(&target, manifest, self.cluster.catalog());
            let mut client = OperatorClient::new(self, &target);
            // A strategy's own word counts for nothing: its requests are on record.
            let _ = strategy.reconcile(&mut client, manifest);
            let attempt = client.attempt;
            if attempt.crashed {
                strategy.restart();
            }
            let racers_changed_it = self.send_racing(&target);
            let insisters_changed_it = self.send_insisting(&target);
            is_at_fixed_point = !attempt.wrote && !attempt.met_fault && !racers_changed_it && !insisters_changed_it;

            number += 1;
            // A reconcile that met a fault proves nothing either way, so it does not count.
            if !attempt.met_fault {
                reconciles_left -= 1;
            }
        }
        self.reconcile = None;
        self.run.fixed_point &= is_at_fixed_point;
        let stored = self.cluster.get(&target).into();
        self.judge.end_reconciles(&target, &stored, is_at_fixed_point);
    }

    /// Returns whether any of them changed the object.
    fn send_racing(&mut self, target: &Target) -> bool {
        let mut changed = false;
        for (_, request) in self.racing.remove(&target.id()).unwrap_or_default() {
            changed |= self.send_foreign(request, Role::Other);
        }
        changed
    }

    /// Returns whether any of them changed the object.
    fn send_insisting(&mut self, target: &Target) -> bool {
        let mut changed = false;
        for request in self.insisting.get(&target.id()).cloned().unwrap_or_default() {
            changed |= self.send_foreign(request, Role::Controller);
        }
        changed
    }

    /// Returns whether it changed the object.
    fn send_foreign(&mut self, request: &Request, role: Role) -> bool {
        let sent = as_foreign(request, |target| self.cluster.get(target));
        let (result, changed) = self.send(sent, role);
        // A history whose other writer is refused from the first does not test what its author meant it to.
        if let (Err(refusal), Role::Other) = (result, role) {
            let Request { target, manager, .. } = request;
            self.warn(target, format!("the write of {manager:?} in event {} was refused: {refusal}", self.event));
        }
        changed
    }

    /// Returns the response, and whether anything was stored.
    fn send(&mut self, request: Request, role: Role) -> (Result<Object, Status>, bool) {
        self.provide_namespace(&request.target.namespace);
        let answer = self.cluster.write(&request);
        let outcome = (answer.result.clone(), answer.changed());
        self.record(request, answer, role);
        outcome
    }

    fn provide_namespace(&mut self, name: &Text) {
        if name.is_empty() || self.known_namespaces.contains(name) {
            return;
        }
        self.known_namespaces.insert(name.clone());
        let request = new_namespace(name);
        if self.cluster.get(&request.target).is_none() {
            let answer = self.cluster.write(&request);
            self.record(request, answer, Role::Other);
        }
    }

    fn record(&mut self, request: Request, mut answer: Answer, role: Role) {
        let consequences = std::mem::take(&mut answer.consequences);
        for warning in std::mem::take(&mut answer.warnings) {
            self.warn(&request.target, self.cluster.catalog().describe(&request.target, &warning));
        }
        let write = Arc::new(WriteRecord {
            seq: self.run.writes.len(),
            event: self.event,
            reconcile: self.reconcile,
            ..WriteRecord::new(Source::Replay, role, request, answer)
        });
        self.judge.observe(&write, self.cluster.catalog());
        if write.dry_run {
            self.run.dry_runs += 1;
            return;
        }
        self.run.writes.push(WriteRecord { trail: Vec::new(), ..Arc::unwrap_or_clone(write) });
        for (request, answer) in consequences {
            self.record(request, answer, Role::Controller);
        }
    }

    fn warn(&mut self, target: &Target, warning: String) {
        self.run.warnings.insert((target.clone(), warning));
    }

    fn warn_of_unplayed_events(&mut self) {
        for (event, request) in std::mem::take(&mut self.racing).into_values().flatten() {
            let warning =
                format!("the racing write of event {event} was never sent, since no reconcile of this followed");
            self.warn(&request.target, warning);
        }
        for PendingFault { event, target, .. } in std::mem::take(&mut self.faults).into_values().flatten() {
            self.warn(
                target,
                format!("the fault of event {event} never happened, since no such request to this followed"),
            );
        }
    }
}
