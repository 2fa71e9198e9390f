//! The client that a strategy is given for one reconcile, with the faults that lie in wait for it.

use std::sync::Arc;

use reconcile_sim_apiserver::{Answer, Object, Request, Resource, Status, Target, Verb};
use reconcile_sim_tree::Value;

use super::{OPERATOR, Player};
use crate::Fault;
use crate::judge::Record;
use crate::strategy::{Client, SendOptions};

pub(super) struct OperatorClient<'p, 'a> {
    player: &'p mut Player<'a>,
    target: &'p Target,
    pub(super) attempt: Attempt,
}

/// How a reconcile went.
#[derive(Default, Clone, Copy)]
pub(super) struct Attempt {
    /// It sent a write, or had a dry run refused.
    pub(super) was_busy: bool,
    pub(super) met_fault: bool,
    pub(super) crashed: bool,
}

impl<'p, 'a> OperatorClient<'p, 'a> {
    pub(super) fn new(player: &'p mut Player<'a>, target: &'p Target) -> Self {
        Self { player, target, attempt: Attempt::default() }
    }

    /// The oldest waiting fault that strikes reads, or else writes. Each strikes once.
    fn spring(&mut self, on_read: bool) -> Option<Fault> {
        let waiting = self.player.faults.get_mut(&self.target.id())?;
        let fault = waiting.remove(waiting.iter().position(|fault| (*fault == Fault::StaleRead) == on_read)?);
        self.attempt.met_fault = true;
        self.player.tell(Record::Disturbed(self.target));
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
        self.player.log(
            request,
            Answer { before: stored.clone(), after: stored, ..Answer::refusal(status.clone()) },
            true,
        );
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
        if self.spring(true).is_none() {
            return Ok(self.player.cluster.get(self.target));
        }
        let id = self.target.id();
        let last_change =
            self.player.run.writes.iter().rfind(|write| write.request.target.id() == id && write.answer.changed());
        Ok(last_change.and_then(|write| write.answer.before.clone()))
    }

    fn send(&mut self, verb: Verb, body: Value, SendOptions { force, dry_run }: SendOptions) -> Result<Object, Status> {
        self.check_alive()?;
        let request = Request { force, dry_run, ..Request::new(verb, self.target.clone(), OPERATOR, body) };
        if dry_run {
            let (result, _) = self.player.send(request, true);
            self.attempt.was_busy |= result.is_err();
            return result;
        }
        self.attempt.was_busy = true;
        self.player.send_racing(self.target);
        let fault = self.spring(false);
        match fault {
            Some(Fault::Conflict) => self.refuse(request, Status::new(409, "Conflict", "a passing conflict")),
            Some(Fault::ServerError) => self.refuse(request, Status::new(500, "InternalError", "a passing error")),
            _ => {
                let (result, _) = self.player.send(request, true);
                self.attempt.crashed = fault == Some(Fault::Crash);
                fault.map_or(result, |_| Err(Status::new(504, "Timeout", "no answer came")))
            }
        }
    }
}
