//! Playing a trace's events, and everyone else's writes.

use reconcile_sim_apiserver::{Object, Request, Verb};
use reconcile_sim_simulator::{Event, SETUP, Timing, secrets};
use reconcile_sim_tree::Value;

use super::Session;
use crate::Ending;
use crate::cluster::deleting;

impl Session<'_> {
    /// Plays the event, and waits for the operator to come to rest.
    pub(super) async fn play_event(&mut self, index: usize, event: &Event) -> Result<(), Ending> {
        match event {
            Event::Deploy(manifests) => {
                for manifest in manifests {
                    self.warnings.extend(self.cluster.apply(manifest).await?);
                }
            }
            Event::Redeploy => match self.plan.stale_at_restart(index) {
                Some(target) => self.start_with_stale_cache(index - 1, target).await?,
                None => self.start().await?,
            },
            Event::Undeploy(targets) => {
                for target in targets {
                    self.cluster.observer.lock().inputs.remove(&target.id());
                    self.send_or_warn(&deleting(target), index).await;
                }
            }
            Event::Write(request, Timing::Race) => {
                self.cluster.observer.lock().racing.entry(request.target.id()).or_default().push(request.clone());
                return Ok(());
            }
            Event::Write(request, timing) => {
                if *timing == Timing::Insist {
                    self.cluster
                        .observer
                        .lock()
                        .insisting
                        .entry(request.target.id())
                        .or_default()
                        .push(request.clone());
                }
                self.send_or_warn(request, index).await;
                let is_followed = matches!(self.plan.events.get(index + 1), Some(Event::Write(_, Timing::Once)));
                if is_followed && self.plan.haste.is_some() {
                    return Ok(());
                }
            }
            Event::Webhook(webhook) => {
                self.cluster.api().add_webhook(webhook.clone());
                return Ok(());
            }
            Event::Fault(_, _, timing) => {
                if !timing.at_start && self.plan.stale_at_restart(index + 1).is_none() {
                    self.add_fault(index, event);
                }
                return Ok(());
            }
            Event::Switch(_) => unreachable!("the plan was checked"),
        }
        self.settle(self.plan.quiet).await?;
        self.wait_while_unready().await?;
        self.send_late_racing_writes().await
    }

    /// A trace whose writer is refused does not test what its author meant it to.
    async fn send_or_warn(&mut self, request: &Request, index: usize) {
        let answer = self.cluster.send(request).await;
        if let Err(refusal) = &answer.result {
            let refusal = secrets::scrub_answer(refusal, request, &answer);
            let Request { target, manager, .. } = request;
            self.warnings.push(format!("{target}: the write of {manager:?} in event {index} was refused: {refusal}"));
        }
    }

    /// Sends those that met no write of the operator's.
    pub(super) async fn send_late_racing_writes(&mut self) -> Result<(), Ending> {
        let late = std::mem::take(&mut self.cluster.observer.lock().racing);
        if late.is_empty() {
            return Ok(());
        }
        for request in late.values().flatten() {
            self.cluster.send(request).await;
        }
        self.settle(self.plan.quiet).await
    }

    /// The inputs were stored before the operator could answer its webhooks. Left at that, they would get their defaults
    /// from the first nudge, and what the operator did about those would look uncalled for.
    pub(super) async fn pass_inputs_through_webhooks(&mut self) -> Result<(), Ending> {
        let is_configuration = |object: &Object| is_webhook_configuration(object.body["kind"].str());
        let has_webhooks = self.cluster.api().inspect(|server| server.objects().any(is_configuration));
        if !has_webhooks || !self.operator.is_managed() || !self.is_running() {
            return Ok(());
        }
        let mut is_changed = false;
        for target in self.cluster.inputs() {
            let request = Request::new(Verb::MergePatch, target.clone(), SETUP, Value::EMPTY_MAP);
            let answer = self.cluster.send(&request).await;
            is_changed |= answer.changed();
            if let Err(refusal) = &answer.result {
                let refusal = secrets::scrub_answer(refusal, &request, &answer);
                self.warnings.push(format!("the input {target} does not pass the webhooks: {refusal}"));
            }
        }
        if is_changed { self.settle(self.plan.quiet).await } else { Ok(()) }
    }
}

/// Whether objects of this kind make the server call webhooks, which nothing answers until the operator has started.
pub fn is_webhook_configuration(kind: &str) -> bool {
    matches!(kind, "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration")
}
