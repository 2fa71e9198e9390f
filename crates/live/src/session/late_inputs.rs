//! The inputs that the operator's own webhooks must see created, and that therefore wait for its start.

use reconcile_sim_apiserver::{Request, Target};
use reconcile_sim_tree::Value;

use super::Session;
use crate::Ending;

impl<'a> Session<'a> {
    pub(super) fn late_inputs(&self) -> Vec<&'a Value> {
        self.plan.inputs.iter().filter(|input| self.plan.is_late(&Target::of(input))).collect()
    }

    /// The operator has started, and is at rest.
    pub(super) async fn apply_late_inputs(&mut self) -> Result<(), Ending> {
        let manifests = self.late_inputs();
        if self.has_late_inputs || manifests.is_empty() {
            return Ok(());
        }
        self.has_late_inputs = true;
        for manifest in manifests {
            self.warnings.extend(self.cluster.apply(manifest).await?);
        }
        // A command that has ended by itself would never see them.
        if !self.is_running() {
            self.start().await?;
        }
        self.settle(self.plan.quiet).await
    }

    /// A fresh install must see only the end of the inputs' history. So one process answers the webhooks while its
    /// watches are told nothing, and is stopped before they are.
    pub(super) async fn send_late_inputs_unseen(&mut self, requests: &[Request], nudges: usize) -> Result<(), Ending> {
        self.has_late_inputs = true;
        if requests.is_empty() {
            return Ok(());
        }
        self.start().await?;
        self.settle(self.plan.quiet).await?;
        self.cluster.api().hold_watch_events(true);
        for request in requests {
            self.cluster.send(request).await;
        }
        if nudges > 0 {
            self.cluster.nudge(nudges).await;
        }
        self.stop();
        self.cluster.api().hold_watch_events(false);
        Ok(())
    }
}
