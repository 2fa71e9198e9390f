//! All that is behind the lock, and the one way to make a write known.

use std::sync::Arc;

use reconcile_sim_apiserver::{Answer, Decision, Request, Server, Status, Warning};

use super::gaps::Gaps;
use super::history::History;
use super::metrics::Metrics;
use super::traffic::Traffic;
use crate::{RequestObserver, Sender};

pub(super) struct State {
    pub(super) server: Server,
    pub(super) observer: Option<Box<dyn RequestObserver>>,
    pub(super) gaps: Gaps,
    pub(super) history: History,
    pub(super) metrics: Metrics,
    pub(super) traffic: Arc<Traffic>,
}

impl State {
    pub(super) fn new(server: Server, observer: Option<Box<dyn RequestObserver>>, traffic: Arc<Traffic>) -> Self {
        Self {
            history: History::of(&server),
            server,
            observer,
            gaps: Gaps::default(),
            metrics: Metrics::default(),
            traffic,
        }
    }

    /// For a write that does not reach the server.
    pub(super) fn refuse(
        &mut self,
        sender: Sender,
        request: &Request,
        status: &Status,
        decisions: Vec<Decision>,
    ) -> Answer {
        let stored = self.server.get(&request.target).ok();
        let mut answer = Answer { before: stored.clone(), after: stored, decisions, ..Answer::refusal(status.clone()) };
        self.publish(sender, request, &mut answer);
        answer
    }

    /// Tells everyone of a write that has been answered, and then of those that it led to.
    pub(super) fn publish(&mut self, sender: Sender, request: &Request, answer: &mut Answer) {
        let consequences = std::mem::take(&mut answer.consequences);
        self.history.lock().record_answer(answer);
        self.metrics.count(sender.caller(), request, answer);
        let (catalog, target) = (self.server.catalog(), &request.target);
        for warning in &answer.warnings {
            if matches!(warning, Warning::NotModelled(_)) {
                self.gaps.note(&warning.to_string());
            } else if catalog.is_unknown_built_in_field(target, warning) {
                self.gaps.note(&format!("{}: {}", target.kind, catalog.describe(target, warning)));
            }
        }
        if let Some(observer) = &mut self.observer {
            observer.wrote(sender, request, answer, self.server.catalog());
        }
        for (request, mut answer) in consequences {
            self.publish(Sender::Server, &request, &mut answer);
        }
    }
}
