//! The steps of a run, in order.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Object, ObjectId, Request, Target, Verb};
use reconcile_sim_simulator::conduct::{Offence, Outcome, USER, is_nudged, nudge};
use reconcile_sim_simulator::{Event, SETUP, Timing};
use reconcile_sim_tree::{Value, tree};

use super::Arguments;
use super::inputs::{Inputs, is_webhook_configuration};
use super::stage::{Halt, Stage};
use crate::error::Error;
use crate::terminal;

pub(super) struct Director<'a> {
    arguments: &'a Arguments,
    inputs: &'a Inputs,
    pub(super) stage: Stage<'a>,
    /// The inputs that are there now, as last applied.
    applied: BTreeMap<ObjectId, &'a Value>,
    nudges: usize,
    /// What each step so far was.
    pub(super) steps: Vec<String>,
    /// What `--fresh` found.
    pub(super) drift: Option<Vec<Offence>>,
}

impl<'a> Director<'a> {
    pub(super) fn new(arguments: &'a Arguments, inputs: &'a Inputs, stage: Stage<'a>) -> Self {
        Self { arguments, inputs, stage, applied: BTreeMap::new(), nudges: 0, steps: Vec::new(), drift: None }
    }

    pub(super) fn direct(&mut self) -> Result<(), Halt> {
        let ending = self.play();
        self.stage.stop();
        if !matches!(ending, Err(Halt::Failed(_))) && self.stage.observer.lock().docket.tally().writes == 0 {
            return Err(self.stage.failure("wrote nothing that could be judged").into());
        }
        ending?;
        if self.arguments.fresh {
            self.begin("a fresh install".into(), false);
            self.drift = Some(self.compare_with_fresh()?);
        }
        Ok(())
    }

    fn play(&mut self) -> Result<(), Halt> {
        let quiet = self.arguments.quiet;
        self.begin("the start".into(), false);
        self.inputs.manifests.iter().try_for_each(|manifest| self.apply(manifest))?;
        self.stage.start()?;
        self.stage.settle(quiet)?;
        let inputs = self.nudged().collect();
        readmit(&mut self.stage, inputs, quiet)?;

        for (index, event) in self.inputs.events.iter().enumerate() {
            self.begin(format!("event {index} ({})", event.name()), *event == Event::Redeploy);
            self.perform(event, index)?;
            if !matches!(event, Event::Write(_, Timing::Race) | Event::Webhook(_)) {
                self.stage.settle(quiet)?;
                self.end_races()?;
            }
        }
        while self.nudges < self.arguments.nudge && self.stage.is_running() && self.nudged().next().is_some() {
            self.nudges += 1;
            self.begin(format!("nudge {}", self.nudges), true);
            self.nudged().for_each(|target| drop(self.stage.send(&nudge(target, self.nudges))));
            self.stage.settle(if self.nudges == self.arguments.nudge { quiet } else { quiet / 3 })?;
        }
        for number in 1..=self.arguments.restarts.unwrap_or(self.stage.is_running().into()) {
            self.begin(format!("restart {number}"), true);
            self.stage.start()?;
            self.stage.settle(quiet)?;
        }
        self.end_races()
    }

    fn begin(&mut self, step: String, is_at_rest: bool) {
        self.stage.observer.lock().docket.begin_step(self.steps.len(), is_at_rest);
        self.steps.push(step);
    }

    fn apply(&mut self, manifest: &'a Value) -> Result<(), Error> {
        let target = Target::of(manifest);
        self.applied.insert(target.id(), manifest);
        let answer = self.stage.send(&applying(manifest));
        answer.warnings.iter().for_each(|warning| terminal::warning(format_args!("{target}: {warning}")));
        answer.result.map(drop).map_err(|refusal| Error::Run(format!("the input {target} was refused: {refusal}")))
    }

    fn perform(&mut self, event: &'a Event, index: usize) -> Result<(), Error> {
        match event {
            Event::Deploy(manifests) => return manifests.iter().try_for_each(|manifest| self.apply(manifest)),
            Event::Redeploy => return self.stage.start(),
            Event::Undeploy(targets) => {
                for target in targets {
                    self.applied.remove(&target.id());
                    self.send_or_warn(&deleting(target), index);
                }
            }
            Event::Write(request, timing) => {
                if *timing != Timing::Once {
                    let observer = &mut *self.stage.observer.lock();
                    let waiting = if *timing == Timing::Race { &mut observer.racing } else { &mut observer.insisting };
                    waiting.entry(request.target.id()).or_default().push(request.clone());
                }
                if *timing != Timing::Race {
                    self.send_or_warn(request, index);
                }
            }
            Event::Webhook(webhook) => self.stage.api.add_webhook(webhook.clone()),
            Event::Switch(_) | Event::Fault(..) => unreachable!("these are refused when the trace is read"),
        }
        Ok(())
    }

    /// A trace whose writer is refused does not test what its author meant it to.
    fn send_or_warn(&self, request: &Request, index: usize) {
        if let Err(refusal) = self.stage.send(request).result {
            let Request { target, manager, .. } = request;
            terminal::warning(format_args!(
                "{target}: the write of {manager:?} in event {index} was refused: {refusal}"
            ));
        }
    }

    /// Sends the racing writes that met no write of the operator's.
    fn end_races(&mut self) -> Result<(), Halt> {
        let late = std::mem::take(&mut self.stage.observer.lock().racing);
        if late.is_empty() {
            return Ok(());
        }
        self.stage.observer.lock().docket.disturb();
        late.values().flatten().for_each(|request| drop(self.stage.send(request)));
        self.stage.settle(self.arguments.quiet)
    }

    fn nudged(&self) -> impl Iterator<Item = Target> {
        self.applied.values().map(|manifest| Target::of(manifest)).filter(is_nudged)
    }

    fn compare_with_fresh(&self) -> Result<Vec<Offence>, Halt> {
        let (held, fresh) = (self.stage.outcome(), self.install_afresh(0)?);
        let compare = |again| held.against(&fresh, again, self.steps.len() - 1, Timestamp::now());
        // A second install is needed only to tell which of the differences are mere chance.
        Ok(if compare(&fresh).is_empty() { Vec::new() } else { compare(&self.install_afresh(1)?) })
    }

    /// Plays everyone else's part on an empty server, and only then starts the command.
    fn install_afresh(&self, shift: usize) -> Result<Outcome, Halt> {
        let mut stage = self.stage.another()?;
        // Each server gives out the same UIDs, versions and addresses, unless something has used up the first.
        let decoy = tree!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": SETUP, "namespace": "kube-system"},
            "spec": {"type": "NodePort", "ports": [{"port": 1}]}});
        let mut requests = vec![applying(&decoy); shift];
        requests.extend(self.inputs.manifests.iter().map(applying));
        for event in &self.inputs.events {
            match event {
                Event::Deploy(manifests) => requests.extend(manifests.iter().map(applying)),
                Event::Undeploy(targets) => requests.extend(targets.iter().map(deleting)),
                Event::Write(request, _) if self.is_independent(request) => requests.push(request.clone()),
                Event::Webhook(webhook) => stage.api.add_webhook(webhook.clone()),
                _ => {}
            }
        }
        requests.extend(self.nudged().filter(|_| self.nudges > 0).map(|target| nudge(target, self.nudges)));
        requests.sort_by_key(|request| is_webhook_configuration(&request.target.kind));
        requests.iter().for_each(|request| drop(stage.send(request)));
        stage.start()?;
        stage.settle(self.arguments.quiet)?;
        readmit(&mut stage, self.nudged().collect(), self.arguments.quiet)?;
        stage.stop();
        Ok(stage.outcome())
    }

    /// Whether it is to an object that is there without the operator.
    fn is_independent(&self, request: &Request) -> bool {
        !self.stage.observer.lock().footprint.has_made(&request.target)
    }
}

fn applying(manifest: &Value) -> Request {
    Request::new(Verb::Apply, Target::of(manifest), USER, manifest.clone())
}

fn deleting(target: &Target) -> Request {
    Request::new(Verb::Delete, target.clone(), USER, Value::Null)
}

/// The inputs were stored before the command could answer its webhooks. Left at that, they would get their defaults
/// from the first nudge, and what the operator did about those would look needless.
fn readmit(stage: &mut Stage, inputs: Vec<Target>, quiet: Duration) -> Result<(), Halt> {
    let is_configuration = |object: &Object| is_webhook_configuration(object.body["kind"].str());
    if !stage.is_running() || !stage.api.inspect(|server| server.objects().any(is_configuration)) {
        return Ok(());
    }
    let mut is_changed = false;
    for target in inputs {
        let answer = stage.send(&Request::new(Verb::MergePatch, target.clone(), SETUP, Value::EMPTY_MAP));
        is_changed |= answer.changed();
        // The operator may have deleted an input.
        if let Some(refusal) = answer.result.err().filter(|refusal| refusal.code != 404) {
            terminal::warning(format_args!("the input {target} does not pass the webhooks: {refusal}"));
        }
    }
    if is_changed { stage.settle(quiet) } else { Ok(()) }
}
