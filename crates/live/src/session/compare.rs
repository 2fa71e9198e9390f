//! Running the operator again on other servers, to see what it does there.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use reconcile_sim_apiserver::{Request, Target, Verb};
use reconcile_sim_simulator::judge::{Install, Repair, StepKind};
use reconcile_sim_simulator::{Event, Finding, SETUP};
use reconcile_sim_tree::tree;
use tokio::time::Instant;

use super::{Session, is_webhook_configuration};
use crate::Ending;
use crate::cluster::{applying, deleting};
use crate::faults::is_match;

/// How many times the quiet an operator gets to make a repair by itself. By default that covers a requeue after 30 s.
const PATIENCE_IN_QUIETS: u32 = 11;
const TICK: Duration = Duration::from_millis(100);

impl Session<'_> {
    /// `was_running` says that the operator had not ended by itself.
    pub(super) async fn compare_with_fresh(&mut self, was_running: bool) -> Result<Vec<Finding>, Ending> {
        let step = self.begin_step("a fresh install".into(), StepKind::Change)?;
        let held = self.cluster.install();
        let fresh = self.known_or_new_install().await?;
        let known = self.plan.haste.as_ref().map(|haste| haste.volatile.clone()).unwrap_or_default();
        let findings = held.against(&fresh, &known, step, self.cluster.now(), was_running);
        self.summary.unfinished_fresh = fresh.unfinished_beside(&held);
        let is_content = findings.is_empty() || self.plan.haste.as_ref().is_some_and(|haste| !haste.installs_twice);
        if is_content && !held.may_have_redrawn(&known) {
            return Ok(findings);
        }
        // A second install tells which of the differences are mere chance.
        let volatile = fresh.volatile(&self.install_afresh(true).await?);
        let findings = held.against(&fresh, &volatile, step, self.cluster.now(), was_running);
        self.volatile = Some(volatile);
        Ok(findings)
    }

    async fn known_or_new_install(&mut self) -> Result<Arc<Install>, Ending> {
        let has_webhooks = self.plan.events.iter().any(|event| matches!(event, Event::Webhook(_)));
        let Some(haste) = self.plan.haste.as_ref().filter(|_| !has_webhooks) else {
            return self.install_afresh(false).await.map(Arc::new);
        };
        let inputs = self.final_inputs();
        if let Some(install) = haste.installs.get(&inputs) {
            return Ok(install);
        }
        let install = Arc::new(self.install_afresh(false).await?);
        haste.installs.add(inputs, Arc::clone(&install));
        Ok(install)
    }

    /// Plays everyone else's part on an empty server, and only then starts the operator.
    async fn install_afresh(&mut self, is_shifted: bool) -> Result<Install, Ending> {
        let cluster = self.cluster.another();
        self.operator.connect(cluster.api())?;
        for event in &self.plan.events {
            if let Event::Webhook(webhook) = event {
                cluster.api().add_webhook(webhook.clone());
            }
        }
        if is_shifted {
            // Each server gives out the same UIDs, versions, names and addresses, unless something has used up the first.
            let service = tree!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": SETUP, "namespace": "kube-system"},
                "spec": {"type": "NodePort", "ports": [{"port": 1}]}});
            let generated = tree!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": SETUP, "namespace": "kube-system"}});
            for object in [service, generated] {
                cluster.send(&Request::new(Verb::Create, Target::of(&object), SETUP, object)).await;
            }
        }
        let (late, early): (Vec<_>, Vec<_>) =
            self.final_inputs().into_iter().partition(|request| self.plan.is_late(&request.target));
        let (configurations, requests): (Vec<_>, Vec<_>) =
            early.into_iter().partition(|request| is_webhook_configuration(&request.target.kind));
        let mut session = Session::new(&cluster, self.operator, self.plan, self.started);
        for request in requests {
            cluster.send(&request).await;
        }
        let nudges = self.cluster.observer.lock().nudges;
        if nudges > 0 {
            cluster.nudge(nudges).await;
        }
        for request in configurations {
            cluster.send(&request).await;
        }
        let mut settled = session.send_late_inputs_unseen(&late, nudges).await;
        if settled.is_ok() {
            settled = session.start_and_settle().await;
        }
        // What an operator adds only in a later reconcile then differs between the two, and so is not judged.
        if settled.is_ok() && is_shifted && nudges > 0 && session.is_running() {
            cluster.nudge(nudges + 1).await;
            cluster.nudge(nudges).await;
            settled = session.settle(self.plan.quiet_between_nudges).await;
        }
        session.end();
        settled.map(|()| cluster.install())
    }

    /// The requests of others to the objects that are there without the operator.
    fn final_inputs(&self) -> Vec<Request> {
        let (mut requests, made) = {
            let observations = self.cluster.observer.lock();
            let made = observations.judge.written().filter(|(_, is_made)| *is_made).map(|(target, _)| target.clone());
            (observations.setup.clone(), made.collect::<Vec<_>>())
        };
        for manifest in self.late_inputs() {
            requests.push(applying(manifest));
            requests.extend(self.cluster.status_of(manifest));
        }
        for event in &self.plan.events {
            match event {
                Event::Deploy(manifests) => {
                    for manifest in manifests {
                        requests.push(applying(manifest));
                        requests.extend(self.cluster.status_of(manifest));
                    }
                }
                Event::Undeploy(targets) => requests.extend(targets.iter().map(deleting)),
                Event::Write(request, _) if !made.iter().any(|made| is_match(&request.target, made)) => {
                    requests.push(request.clone())
                }
                _ => {}
            }
        }
        requests
    }

    /// The findings among `repairs`: those that the operator does not make by itself when the same events are played again,
    /// and nobody wakes it. Many operators poll for what they wait for, and a nudge only gets in before their timer.
    pub(super) async fn confirm(&mut self, repairs: Vec<Repair>) -> Vec<Finding> {
        if self.plan.haste.is_some() {
            return repairs.into_iter().map(|repair| repair.finding).collect();
        }
        if !self.operator.is_managed() {
            self.summary.unconfirmed.extend(repairs.into_iter().map(|repair| repair.finding.object));
            return Vec::new();
        }
        let mut waiting = BTreeMap::<usize, Vec<Repair>>::new();
        for repair in repairs {
            let events = self.events_before.get(&repair.finding.event).copied().unwrap_or_default();
            waiting.entry(events).or_default().push(repair);
        }
        let cluster = self.cluster.another();
        let setup = self.cluster.observer.lock().setup.clone();
        let mut control = Session::new(&cluster, self.operator, self.plan, self.started);
        let played = control.play_without_waking(&setup, &mut waiting).await;
        control.stop();
        self.summary.late = control.summary.late;
        let findings: Vec<_> = waiting.into_values().flatten().map(|repair| repair.finding).collect();
        if played.is_err() && !findings.is_empty() {
            self.warnings.push(
                "the run ended before it was clear whether a timer would have made up for the missed updates; \
                 raise the timeout to see"
                    .into(),
            );
        }
        findings
    }

    /// `waiting` has the repairs by the number of events before them, and loses those that the operator makes.
    async fn play_without_waking(
        &mut self,
        setup: &[Request],
        waiting: &mut BTreeMap<usize, Vec<Repair>>,
    ) -> Result<(), Ending> {
        self.check_time(String::new)?;
        self.operator.connect(self.cluster.api())?;
        for request in setup {
            self.cluster.send(request).await;
        }
        self.add_faults_at_start();
        self.start_and_settle().await?;
        let mut played = 0;
        for (events, repairs) in waiting {
            for (index, event) in self.plan.events.iter().enumerate().take(*events).skip(played) {
                self.begin_step(String::new(), StepKind::Change)?;
                self.play_event(index, event).await?;
            }
            played = *events;
            let began = Instant::now();
            while !repairs.is_empty()
                && began.elapsed() < self.plan.quiet.saturating_mul(PATIENCE_IN_QUIETS)
                && self.is_running()
            {
                self.tick(TICK).await?;
                let made: Vec<_> =
                    self.cluster.api().inspect(|server| repairs.extract_if(.., |it| it.is_made_on(server)).collect());
                let waited = self.plan.quiet + began.elapsed();
                self.summary.late.extend(made.into_iter().map(|repair| (repair.finding.object, waited)));
            }
        }
        Ok(())
    }
}
