//! The client that a strategy is given for one reconcile, and the faults that its requests meet.

use std::borrow::Cow;
use std::sync::Arc;

use reconcile_sim_apiserver::{Answer, Object, Request, Resource, Status, Target, Verb};
use reconcile_sim_tree::Value;

use super::Player;
use crate::strategy::{Client, SendOptions};
use crate::{Fault, OPERATOR, Role};

pub(super) struct OperatorClient<'p, 'a> {
    player: &'p mut Player<'a>,
    target: &'p Target,
    pub(super) attempt: Attempt,
}

/// How a reconcile went.
#[derive(Default, Clone, Copy)]
pub(super) struct Attempt {
    /// It sent a write, or had a dry run refused.
    pub(super) wrote: bool,
    pub(super) met_fault: bool,
    pub(super) crashed: bool,
}

impl<'p, 'a> OperatorClient<'p, 'a> {
    pub(super) fn new(player: &'p mut Player<'a>, target: &'p Target) -> Self {
        Self { player, target, attempt: Attempt::default() }
    }

    /// The oldest pending fault of reads, or else of writes. Each happens once.
    fn take_fault(&mut self, of_reads: bool) -> Option<Fault> {
        let pending = self.player.faults.get_mut(&self.target.id())?;
        let position = pending.iter().position(|it| (it.fault == Fault::StaleRead) == of_reads)?;
        if pending[position].skip > 0 {
            pending[position].skip -= 1;
            return None;
        }
        let fault = pending.remove(position).fault;
        self.attempt.met_fault = true;
        self.player.judge.note_fault(self.target);
        Some(fault)
    }

    fn check_alive(&self) -> Result<(), Status> {
        if self.attempt.crashed {
            Err(Status::new(503, "ServiceUnavailable", "the operator has crashed"))
        } else {
            Ok(())
        }
    }

    /// The request never reaches the server, but it is on record.
    fn refuse(&mut self, request: Request, status: Status) -> Result<Object, Status> {
        let stored = self.player.cluster.get(self.target);
        let answer = Answer { before: stored.clone(), after: stored, ..Answer::refusal(status.clone()) };
        self.player.record(request, answer, Role::Operator);
        Err(status)
    }
}

impl Client for OperatorClient<'_, '_> {
    fn resource(&self) -> Option<Arc<Resource>> {
        self.player.cluster.catalog().find(&self.target.api_version, &self.target.kind).cloned()
    }

    fn get(&mut self) -> Result<Option<Object>, Status> {
        self.check_alive()?;
        self.player.run.reads += 1;
        if self.take_fault(true).is_none() {
            return Ok(self.player.cluster.get(self.target));
        }
        let id = self.target.id();
        let last_change = self.player.run.writes.iter().rfind(|write| write.target.id() == id && write.changed());
        Ok(last_change.and_then(|write| write.before.object()).map(Cow::into_owned))
    }

    fn send(&mut self, verb: Verb, body: Value, SendOptions { force, dry_run }: SendOptions) -> Result<Object, Status> {
        self.check_alive()?;
        let request = Request { force, dry_run, ..Request::new(verb, self.target.clone(), OPERATOR, body) };
        if dry_run {
            let (result, _) = self.player.send(request, Role::Operator);
            self.attempt.wrote |= result.is_err();
            return result;
        }
        self.attempt.wrote = true;
        self.player.send_racing(self.target);
        match self.take_fault(false) {
            None => self.player.send(request, Role::Operator).0,
            Some(Fault::Conflict) => self.refuse(request, Status::new(409, "Conflict", "a passing conflict")),
            Some(Fault::ServerError) => self.refuse(request, Status::new(500, "InternalError", "a passing error")),
            Some(fault) => {
                let _unheard = self.player.send(request, Role::Operator);
                self.attempt.crashed = fault == Fault::Crash;
                Err(Status::new(504, "Timeout", "no answer came"))
            }
        }
    }
}
