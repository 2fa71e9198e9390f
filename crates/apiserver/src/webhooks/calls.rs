//! What one write has asked of webhooks in its tries so far, and what they answered.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use reconcile_sim_tree::{Text, Value};

use crate::kinds::Cursors;
use crate::sources::Sources;
use crate::{Endpoint, Status};

/// Bounds the tries of a write whose object changes during every call, and the answers that it keeps.
const MOST_CALLS: usize = 128;

/// A review that a webhook has to answer before a request can go on.
#[derive(Debug, Clone, PartialEq)]
pub struct Callout {
    /// Tells apart two webhooks at one URL, and a webhook's two invocations.
    pub(crate) caller_key: String,
    /// Where to post it.
    pub endpoint: Endpoint,
    /// How long the whole call may take.
    pub timeout: Duration,
    pub(crate) review: Value,
}

impl Callout {
    /// The AdmissionReview or ConversionReview to post.
    pub fn review(&self, uid: &str) -> Value {
        let mut review = self.review.clone();
        review.set("request.uid", uid);
        review
    }

    /// The `response` of a reply, if the reply is to this review. A v1beta1 reply need not say so.
    fn response(&self, uid: &str, reply: &Value) -> Reply {
        let (api_version, kind) = (&self.review["apiVersion"], &self.review["kind"]);
        let is_lenient = api_version.str().ends_with("/v1beta1");
        if !is_lenient && (reply["apiVersion"] != *api_version || reply["kind"] != *kind) {
            Err(format!("expected a response of {}, Kind={}", api_version.str(), kind.str()))
        } else if !reply["response"].is_map() {
            Err("webhook response was absent".into())
        } else if !is_lenient && reply.at("response.uid") != uid {
            Err("expected response.uid to be request.uid".into())
        } else {
            Ok(reply["response"].clone())
        }
    }
}

/// A review's `response`, or why the call failed.
pub(crate) type Reply = Result<Value, String>;

/// What is kept between the tries of one request.
#[derive(Default)]
pub struct Calls {
    /// The request's own `fieldManager`, if it gave one.
    pub field_manager: Option<Text>,
    /// Its `fieldValidation`, likewise.
    pub field_validation: Option<Text>,
    /// Whether the write is part of the delete of a collection, whose reviews name no object.
    pub is_of_collection: bool,
    pub(crate) can_dial: bool,
    answered: Vec<(Callout, Reply)>,
    pub(crate) unreachable: Vec<Endpoint>,
    wanted: RefCell<Option<Box<Callout>>>,
    /// Each try gives out the same time, UID, name and addresses, or a webhook's answer would never fit the next.
    pub(crate) sources: Option<Sources>,
    pub(crate) cursors: Cell<Option<Cursors>>,
}

impl Calls {
    /// For a caller who cannot dial, each webhook is skipped with a warning.
    pub fn new(can_dial: bool) -> Self {
        Self { can_dial, ..Self::default() }
    }

    /// Whether the last try was abandoned, so that its answer means nothing.
    pub fn is_waiting(&self) -> bool {
        self.wanted.borrow().is_some()
    }

    /// The call to make before the next try.
    pub fn take_wanted(&mut self) -> Option<Callout> {
        self.wanted.take().map(|callout| *callout)
    }

    /// Takes in the reply to `callout.review(uid)`, or why there was none.
    pub fn record(&mut self, callout: Callout, uid: &str, reply: Result<Value, String>) {
        let response = reply.and_then(|reply| callout.response(uid, &reply));
        self.answered.push((callout, response));
    }

    /// Takes in why no trusted connection could be made, so that the review was never sent.
    pub fn record_unreachable(&mut self, callout: Callout, why: String) {
        self.unreachable.push(callout.endpoint.clone());
        self.answered.push((callout, Err(why)));
    }

    /// An error abandons the try.
    pub(crate) fn ask(&self, callout: Callout) -> Result<Reply, Status> {
        if let Some((_, reply)) = self.answered.iter().find(|(asked, _)| *asked == callout) {
            return Ok(reply.clone());
        }
        if self.answered.len() >= MOST_CALLS {
            let why =
                format!("the request is not done after {MOST_CALLS} webhook calls; its object may change in each");
            return Err(Status::new(409, "Conflict", why));
        }
        self.wanted.borrow_mut().get_or_insert_with(|| callout.into());
        Err(Status::unforeseen("a webhook has yet to answer"))
    }

    /// Drops the latest answer, which is kept elsewhere now.
    pub(crate) fn forget_last(&mut self) {
        self.answered.pop();
    }

    /// Makes room for the request's next object.
    pub(crate) fn start_over(&mut self) {
        self.answered.clear();
        self.unreachable.clear();
        (self.sources, self.cursors) = Default::default();
    }
}
