//! The steps of a session, in order.

mod compare;
mod events;
mod faults;
mod late_inputs;
mod probe;
mod wait;

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::judge::{SessionVerdict, StepKind, Volatile, keeps_panicking};
use reconcile_sim_simulator::{Code, Event, Reason};
use tokio::time::Instant;

pub use self::events::is_webhook_configuration;
use self::wait::Startup;
use crate::{Condition, Ending, Error, LiveCluster, Operator, Outcome, Pauses, Plan, State, Summary};

/// One or two panics may come from a cache that had yet to catch up.
const PANICS_THAT_RECUR: usize = 3;

/// Plays `plan` on `cluster`, and judges all that `operator` has written there. A managed operator is stopped at the end.
pub async fn run(cluster: &LiveCluster, operator: &mut dyn Operator, plan: &Plan) -> Outcome {
    let mut session = Session::new(cluster, operator, plan, Instant::now());
    let mut ending = session.play().await.err().unwrap_or(Ending::Finished);
    let is_running = session.is_running();
    // An operator may take its time to stop, and a loop must not seem to have ended meanwhile.
    let now = cluster.now();
    session.summary.has_dialled_out = session.operator.has_dialled_out();
    session.end();
    let mut verdict = cluster.observer.lock().judge.verdict(now);
    let panic = session.operator.last_panic();
    let recurring = panic.as_ref().filter(|panic| is_running && panic.count >= PANICS_THAT_RECUR);
    if let Some(panic) = recurring {
        let step = session.events_played;
        verdict.findings.push(keeps_panicking(&plan.last_changed(step), step, now, &panic.place));
    }
    let has_stalled = recurring.is_some();
    session.panic_place = panic.map(|panic| panic.place);
    // An Event that cannot be sent keeps no operator from its work.
    let is_forbidden =
        verdict.findings.iter().any(|it| it.fields[0].reason == Reason::Forbidden && it.object.kind != "Event");
    if is_forbidden && matches!(ending, Ending::Failed(Error::Crashed(_))) {
        ending = Ending::Forbidden;
    }
    if !matches!(ending, Ending::Failed(_))
        && let Some(error) = session.empty_pass(&verdict)
    {
        ending = Ending::Failed(error);
    }

    let mut was_compared_with_fresh = false;
    // An operator that cannot read or write has no final state to compare.
    if plan.fresh && !is_forbidden && !has_stalled && matches!(ending, Ending::Finished) {
        match session.compare_with_fresh(is_running).await {
            Ok(mut findings) => {
                // An object that is refused, or that never stops changing, has no final state to compare.
                let is_unsettled = |code| matches!(code, Code::Rejected | Code::Fight | Code::HotLoop);
                findings.retain(|new| {
                    let mut earlier = verdict.findings.iter().filter(|it| it.object.id() == new.object.id());
                    !earlier.any(|it| is_unsettled(it.code) || it.code == new.code)
                });
                verdict.findings.extend(findings);
                was_compared_with_fresh = true;
            }
            Err(early) => {
                session.panic_place = session.operator.last_panic().map(|panic| panic.place);
                ending = early;
            }
        }
    }
    let repairs = std::mem::take(&mut verdict.repairs);
    let repairs: Vec<_> = repairs.into_iter().filter_map(|repair| repair.without_losses(&verdict.findings)).collect();
    if !matches!(ending, Ending::Failed(_) | Ending::Forbidden) && !repairs.is_empty() {
        verdict.findings.extend(session.confirm(repairs).await);
        if plan.interrupt.load(Ordering::Relaxed) {
            ending = Ending::Interrupted;
        }
    }
    session.into_outcome(ending, verdict, was_compared_with_fresh)
}

/// One operator on one server.
struct Session<'a> {
    cluster: &'a LiveCluster,
    operator: &'a mut dyn Operator,
    plan: &'a Plan,
    started: Instant,
    /// What the operator has yet to do before its silence means anything.
    startup: Option<Startup>,
    was_stopped: bool,
    has_late_inputs: bool,
    /// The conditions that said that the operator was not done, when it was last waited for in vain.
    unready: Vec<Condition>,
    /// For each step, how many of the plan's events came before it.
    events_before: BTreeMap<usize, usize>,
    events_played: usize,
    waits: usize,
    busy: Duration,
    pauses: Pauses,
    volatile: Option<Volatile>,
    panic_place: Option<String>,
    summary: Summary,
    warnings: Vec<String>,
}

impl<'a> Session<'a> {
    fn new(cluster: &'a LiveCluster, operator: &'a mut dyn Operator, plan: &'a Plan, started: Instant) -> Self {
        cluster.observer.lock().own_deployment = plan.own_deployment.as_ref().map(Target::id);
        Self {
            cluster,
            operator,
            plan,
            started,
            startup: None,
            was_stopped: false,
            has_late_inputs: false,
            unready: plan.haste.as_ref().map(|haste| haste.unready.clone()).unwrap_or_default(),
            events_before: BTreeMap::new(),
            events_played: 0,
            waits: 0,
            busy: Duration::ZERO,
            pauses: Pauses::default(),
            volatile: None,
            panic_place: None,
            summary: Summary::default(),
            warnings: Vec::new(),
        }
    }

    async fn play(&mut self) -> Result<(), Ending> {
        Plan::check(&self.plan.events)?;
        self.operator.connect(self.cluster.api())?;
        self.cluster.begin_step("the start".into(), StepKind::Change);
        for manifest in self.plan.inputs.iter().filter(|input| !self.plan.is_late(&Target::of(input))) {
            self.warnings.extend(self.cluster.apply(manifest).await?);
        }
        self.add_faults_at_start();
        self.start_and_settle().await?;
        for (index, event) in self.plan.events.iter().enumerate() {
            let only_restarts = *event == Event::Redeploy && self.plan.stale_at_restart(index).is_none();
            let kind = if only_restarts { self.kind_of_restart() } else { StepKind::Change };
            self.begin_step(format!("event {index} ({})", event.name()), kind)?;
            self.play_event(index, event).await?;
            self.events_played += 1;
        }
        self.drop_pending_faults();
        let restarts = self.plan.restarts.unwrap_or_else(|| (self.operator.is_managed() && self.is_running()).into());
        self.nudge(restarts > 0).await?;
        self.restart_repeatedly(restarts).await?;
        self.send_late_racing_writes().await
    }

    async fn nudge(&mut self, restart_follows: bool) -> Result<(), Ending> {
        let (requests, changes) = self.requests_and_changes();
        let mut played = 0;
        while self.is_running() && !self.cluster.inputs().is_empty() {
            if played >= self.plan.nudges && !self.cluster.observer.lock().judge.needs_second(StepKind::Nudge) {
                break;
            }
            played += 1;
            let number = self.cluster.observer.lock().nudges + 1;
            self.begin_step(format!("nudge {number}"), StepKind::Nudge)?;
            self.cluster.observer.lock().nudges = number;
            self.cluster.nudge(number).await;
            // An operator that has changed nothing so far has the restart's quiet in which to do so.
            let is_idle = restart_follows && self.requests_and_changes().1 == changes;
            let is_last = played >= self.plan.nudges && !is_idle;
            self.settle(if is_last { self.plan.quiet } else { self.plan.quiet_between_nudges }).await?;
        }
        self.summary.ignored_nudges = played > 0 && self.requests_and_changes().0 == requests;
        self.probe_changes_at_rest().await
    }

    async fn restart_repeatedly(&mut self, restarts: u16) -> Result<(), Ending> {
        for number in 1..=usize::from(restarts) + 1 {
            let kind = self.kind_of_restart();
            // One more than was asked for tells a value that each process draws anew from a repair.
            let is_due = number <= restarts.into()
                || (restarts > 0 && kind == StepKind::Restart && self.cluster.observer.lock().judge.needs_second(kind));
            if is_due {
                self.begin_step(format!("restart {number}"), kind)?;
                self.start().await?;
                self.settle(self.plan.quiet).await?;
            }
        }
        Ok(())
    }

    fn kind_of_restart(&mut self) -> StepKind {
        if self.is_running() { StepKind::Restart } else { StepKind::Rerun }
    }

    fn requests_and_changes(&self) -> (usize, usize) {
        let observations = self.cluster.observer.lock();
        (observations.activity.requests_for_objects, observations.judge.counts().changed)
    }

    fn begin_step(&mut self, name: String, kind: StepKind) -> Result<usize, Ending> {
        self.check_time(|| format!("there was no time left for {name}"))?;
        let step = self.cluster.begin_step(name, kind);
        self.events_before.insert(step, self.events_played);
        Ok(step)
    }

    async fn start_and_settle(&mut self) -> Result<(), Ending> {
        self.start().await?;
        self.settle(self.plan.quiet).await?;
        self.apply_late_inputs().await?;
        self.pass_inputs_through_webhooks().await?;
        if let Some(haste) = self.plan.haste.as_ref().filter(|haste| self.cluster.made().len() < haste.objects) {
            self.wait_for_objects(haste).await?;
        }
        self.wait_while_unready().await
    }

    /// Stops the operator first, if it runs.
    async fn start(&mut self) -> Result<(), Error> {
        if !self.operator.is_managed() {
            return Ok(());
        }
        self.stop();
        self.cluster.release_leases().await;
        {
            let observations = &mut *self.cluster.observer.lock();
            self.startup = Some(Startup::new(observations));
            observations.is_set_up = true;
        }
        self.operator.start()
    }

    fn stop(&mut self) {
        self.was_stopped |= self.operator.is_managed() && self.is_running();
        self.cluster.observer.lock().judge.set_stopping(true);
        self.operator.stop();
        self.cluster.observer.lock().judge.set_stopping(false);
    }

    /// Stops the operator for good. A hasty session does not wait for it to wind down.
    fn end(&mut self) {
        if self.plan.haste.is_some() {
            self.was_stopped |= self.operator.is_managed() && self.is_running();
            self.operator.kill();
        }
        self.stop();
    }

    fn is_running(&mut self) -> bool {
        self.operator.state() == State::Running
    }

    /// An operator that has got nothing done would pass any test.
    fn empty_pass(&self, verdict: &SessionVerdict) -> Option<Error> {
        let mut what = if !verdict.findings.is_empty() {
            return None;
        } else if verdict.counts.writes == 0 {
            "wrote nothing that could be judged".to_owned()
        } else if verdict.counts.changed + verdict.counts.no_ops == 0 {
            "had every write refused".to_owned()
        } else {
            return None;
        };
        for refusal in verdict.refusals.iter().take(3) {
            what += &format!("; its write to {} got {}: {}", refusal.target, refusal.status, refusal.message);
        }
        if verdict.counts.writes == 0 && self.cluster.observer.lock().activity.watches > 0 {
            what += ", though it started and was watching; a verdict needs a resource of its kind among the inputs, and \
                     a reconciler that creates or updates something, which a new project's does not yet";
        }
        Some(Error::Operator(self.operator.failure(&what)))
    }

    fn into_outcome(self, ending: Ending, verdict: SessionVerdict, was_compared_with_fresh: bool) -> Outcome {
        let SessionVerdict { findings, refusals, heartbeats, counts, .. } = verdict;
        let (made, conditions) = (self.cluster.made(), self.cluster.conditions());
        let pruned = self.cluster.observer.lock().pruned.iter().cloned().collect();
        let unused_permissions = self.cluster.unused_permissions();
        let summary = Summary { unused_permissions, made, conditions, pruned, refusals, heartbeats, ..self.summary };
        let unserved = self.cluster.api().gaps();
        let observations = self.cluster.observer.lock();
        Outcome {
            ending,
            findings,
            counts,
            reads: observations.activity.reads,
            dry_runs: observations.activity.dry_runs,
            steps: observations.steps.clone(),
            was_stopped: self.was_stopped,
            was_compared_with_fresh,
            unserved,
            warnings: self.warnings,
            faults_met: observations.faults.met.clone(),
            volatile: self.volatile,
            panic_place: self.panic_place,
            waits: self.waits,
            busy: self.busy,
            pauses: self.pauses,
            summary,
        }
    }
}
