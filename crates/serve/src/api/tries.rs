//! A request that meets a webhook is abandoned, and tried again once the call has been made. So no lock is held while
//! a webhook thinks, and it may use the API itself.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use reconcile_sim_apiserver::{Answer, Callout, Calls, Request, Status, Target};
use reconcile_sim_tree::Value;

use super::Api;
use super::call::Call;
use super::state::State;
use crate::{Access, Interference, Sender};

/// The real server's `--request-timeout`.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// Posts a review, and gives the reply or why there is none. The listener brings one, as it alone has a network.
pub(crate) type Dial =
    for<'a> fn(&'a Callout, Value) -> Pin<Box<dyn Future<Output = Result<Value, NoReply>> + Send + 'a>>;

/// Why a call to a webhook failed.
pub(crate) enum NoReply {
    /// No trusted connection could be made.
    Unreachable(String),
    Failed(String),
}

/// What one request has done in its tries so far, and must not do twice.
#[derive(Default)]
pub(super) struct Progress {
    /// None for a request that is answered at once, whatever webhooks there are.
    calls: Option<Calls>,
    pub(super) can_dial: bool,
    is_retry: bool,
    /// The writes of others that have yet to get in before the one at hand, once the observer has been asked.
    rivals: Option<VecDeque<Request>>,
    interference: Option<Interference>,
    pub(super) collection: Option<Collection>,
}

/// The delete of a collection.
pub(super) struct Collection {
    pub(super) answer: Value,
    pub(super) left: VecDeque<Target>,
}

/// Nothing contends for it. It is a lock so that the request's future can move between threads.
#[derive(Default)]
pub(super) struct Tries(Mutex<Progress>);

impl Tries {
    pub(super) fn progress(&self) -> MutexGuard<'_, Progress> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Progress {
    fn is_waiting(&self) -> bool {
        self.calls.as_ref().is_some_and(Calls::is_waiting)
    }
}

impl Api {
    pub(crate) fn dial_with(&self, dial: Dial) {
        self.dial.get_or_init(|| dial);
    }

    /// For a client's request, or else for a write from inside.
    pub(super) fn tries(&self, call: Option<&Call>) -> Tries {
        let can_dial = self.dial.get().is_some() && !self.skips_webhooks;
        let mut calls = Calls::new(can_dial);
        calls.field_manager = call.and_then(|call| call.option("fieldManager")).map(Into::into);
        calls.field_validation = call.and_then(|call| call.option("fieldValidation")).map(Into::into);
        Tries(Mutex::new(Progress { calls: Some(calls), can_dial, ..Progress::default() }))
    }

    /// Repeats `attempt`, and makes the calls that it asks for, until it asks for none.
    pub(super) async fn retry_after_webhook_calls<T>(
        &self,
        tries: &Tries,
        attempt: impl Fn() -> T,
    ) -> Result<T, Status> {
        let mut first_call = None;
        loop {
            let (callout, dial) = {
                let outcome = attempt();
                let wanted = tries.progress().calls.as_mut().and_then(Calls::take_wanted);
                let Some(wanted) = wanted.zip(self.dial.get()) else { return Ok(outcome) };
                wanted
            };
            if first_call.get_or_insert_with(Instant::now).elapsed() > REQUEST_TIMEOUT {
                return Err(Status::new(504, "Timeout", "Timeout: the request's webhooks took more than a minute"));
            }
            let uid = review_uid();
            let reply = dial(&callout, callout.review(&uid)).await;
            let mut progress = tries.progress();
            progress.is_retry = true;
            if let Some(calls) = &mut progress.calls {
                match reply {
                    Ok(reply) => calls.record(callout, &uid, Ok(reply)),
                    Err(NoReply::Failed(why)) => calls.record(callout, &uid, Err(why)),
                    Err(NoReply::Unreachable(why)) => calls.record_unreachable(callout, why),
                }
            }
        }
    }
}

fn review_uid() -> String {
    static REVIEWS: AtomicU64 = AtomicU64::new(1);
    format!("00000000-0000-4000-8000-{:012x}", REVIEWS.fetch_add(1, Ordering::Relaxed))
}

impl State {
    /// Tells the observer of a request, on its first try alone.
    pub(super) fn tell_observer(&mut self, call: &Call, access: Access) {
        if let Some(observer) = self.observer.as_mut().filter(|_| !call.tries.progress().is_retry) {
            observer.received(call.sender.caller(), access, call.http.uri().path());
        }
    }

    /// The answer to an abandoned try is a refusal that nobody is told of.
    pub(super) fn write(&mut self, sender: Sender, request: &Request, tries: &Tries) -> Answer {
        let progress = &mut *tries.progress();
        let mut rivals = match (progress.rivals.take(), &mut self.observer) {
            (Some(rivals), _) => rivals,
            (None, Some(observer)) => {
                progress.interference = observer.interfere(sender, request);
                observer.racing(sender, request, &self.server).into()
            }
            (None, None) => VecDeque::new(),
        };
        loop {
            if rivals.is_empty()
                && let Some(refusal) = self.interfere_before(sender, request, progress.interference.as_ref())
            {
                return refusal;
            }
            let (sender, next) = rivals.front().map_or((sender, request), |rival| (Sender::Holder(""), rival));
            let mut answer = match &mut progress.calls {
                Some(calls) => {
                    calls.is_of_collection = progress.collection.is_some() && rivals.is_empty();
                    self.server.write_calling(next, calls)
                }
                None => self.server.write(next),
            };
            if progress.is_waiting() {
                progress.rivals = Some(rivals);
                return answer;
            }
            self.publish(sender, next, &mut answer);
            if rivals.pop_front().is_none() {
                return match progress.interference.take() {
                    Some(Interference::LoseAnswer(status)) => Answer::refusal(status),
                    _ => answer,
                };
            }
        }
    }

    /// Returns the answer, if the write is not to be made.
    fn interfere_before(
        &mut self,
        sender: Sender,
        request: &Request,
        interference: Option<&Interference>,
    ) -> Option<Answer> {
        match interference? {
            Interference::Refuse(status) => Some(self.refuse(sender, request, status, Vec::new())),
            Interference::Discard(status) => Some(Answer::refusal(status.clone())),
            Interference::HoldEvents => {
                self.traffic.hold_kind(&request.target.kind);
                None
            }
            Interference::LoseAnswer(_) => None,
        }
    }

    /// Has a CRD's webhook convert what is about to be read, unless it has already.
    pub(super) fn convert_stored(&mut self, target: &Target, tries: &Tries) -> Result<Option<String>, Status> {
        let Some(calls) = &mut tries.progress().calls else { return Ok(None) };
        let warning = self.server.convert_stored(target, calls)?.map(|warning| warning.to_string());
        Ok(warning.inspect(|warning| self.gaps.note(warning)))
    }
}
