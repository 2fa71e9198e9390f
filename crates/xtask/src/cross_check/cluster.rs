//! The real server, as one run sees it.

use std::collections::BTreeMap;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use reconcile_sim_apiserver::patch::apply_json_patch;
use reconcile_sim_apiserver::{
    Answer, Catalog, Kubernetes, Object, ObjectId, Request, SERVER_MANAGER, Stage, Status, Subresource, Target, Verb,
    Webhook,
};
use reconcile_sim_simulator::Cluster;
use reconcile_sim_tree::Value;

use super::DEFINITION;
use super::webhooks::Webhooks;
use crate::real::Client;
use crate::requests::{parse, path, send};

const POLL: Duration = Duration::from_millis(250);
/// Nothing shows when the handler of a kind has taken up its CRD's new schema.
const SCHEMA_DELAY: Duration = Duration::from_secs(2);

pub(super) struct RealCluster<'a> {
    real: &'a Client,
    webhooks: &'a Webhooks,
    tag: String,
    catalog: Catalog,
    /// Nobody else writes to this run's objects, so the last answer stands in for a read in the same version.
    answers: BTreeMap<ObjectId, (Target, Option<Object>)>,
    /// When each object was last changed, in seconds since 1970.
    changed_at: BTreeMap<Target, i64>,
    /// A [`Cluster`] cannot fail, so the first error is kept for the end.
    error: Option<anyhow::Error>,
}

impl<'a> RealCluster<'a> {
    pub(super) fn new(kubernetes: Kubernetes, real: &'a Client, webhooks: &'a Webhooks, tag: String) -> Self {
        let (answers, changed_at) = Default::default();
        Self { real, webhooks, tag, catalog: Catalog::of(kubernetes), answers, changed_at, error: None }
    }

    /// The next read of each object asks the server.
    pub(super) fn forget_answers(&mut self) {
        self.answers.clear();
    }

    /// Gives back what the server runs short of, such as node ports, and tells whether every request got through.
    pub(super) fn finish(self) -> Result<()> {
        let is_scarce = |target: &&Target| matches!(target.kind.as_str(), "Service" | DEFINITION);
        for path in self.changed_at.keys().filter(is_scarce).filter_map(|target| path(&self.catalog, target)) {
            self.real.send("DELETE", &path, "application/json", "")?;
        }
        self.error.map_or(Ok(()), Err)
    }

    fn read(&mut self, target: &Target) -> Result<Option<Object>> {
        let Some(path) = path(&self.catalog, target) else { return Ok(None) };
        let (status, text) = self.real.send("GET", &path, "", "")?;
        ensure!(matches!(status, 200 | 404), "GET {path} answered {status}: {text}");
        let object = if status == 200 { Some(Object::from_value(parse(&text)?)) } else { None };
        self.answers.insert(target.id(), (target.clone(), object.clone()));
        Ok(object)
    }

    fn try_write(&mut self, request: &Request) -> Result<Answer> {
        let target = &request.target;
        let before = self.get(target);
        self.await_new_second(target);
        let (status, result) = send(self.real, &self.catalog, request)?;
        let after = match &result {
            Ok(object) if !request.dry_run => self.stored_after(request, object)?,
            _ => before.clone(),
        };
        let mut trail = self.webhooks.take_trail(&self.tag);
        if let (Verb::JsonPatch, Some(before)) = (request.verb, &before) {
            // The judge looks here for what the patch's pointers name.
            trail.splice(..0, apply_json_patch(&before.body, &request.body).ok().map(|body| (Stage::Requested, body)));
        }
        let mut answer = Answer {
            status,
            result,
            before,
            after,
            trail,
            warnings: Vec::new(),
            decisions: Vec::new(),
            consequences: Vec::new(),
        };
        if answer.changed() {
            if target.kind == DEFINITION {
                answer.consequences.extend(self.await_controllers(target, answer.after.as_ref())?);
            }
            self.changed_at.insert(target.clone(), Timestamp::now().as_second());
        }
        Ok(answer)
    }

    fn stored_after(&mut self, request: &Request, response: &Object) -> Result<Option<Object>> {
        let may_be_gone = request.verb == Verb::Delete || response.body.at("metadata.deletionTimestamp").is_set();
        if may_be_gone || request.subresource == Some(Subresource::Scale) {
            return self.read(&request.target);
        }
        self.answers.insert(request.target.id(), (request.target.clone(), Some(response.clone())));
        Ok(Some(response.clone()))
    }

    /// The fake's clock moves with each write. A change to a time in managedFields shows here only if this one has too.
    fn await_new_second(&self, target: &Target) {
        let changes = self.changed_at.iter().filter(|(changed, _)| changed.id() == target.id());
        let next = changes.map(|(_, second)| (second + 1) * 1000).max().unwrap_or_default();
        sleep(Duration::from_millis((next + 1 - Timestamp::now().as_millisecond()).try_into().unwrap_or_default()));
    }

    /// Waits until a CRD is served as written, or is gone. Returns what its controllers did, as one write.
    fn await_controllers(&mut self, target: &Target, written: Option<&Object>) -> Result<Option<(Request, Answer)>> {
        let is_established = |condition: &Value| condition["type"] == "Established" && condition["status"] == "True";
        let is_ready = |Object { body, .. }: &Object| {
            body.at("status.conditions").items().iter().any(is_established)
                && body.at("status.acceptedNames") == body.at("spec.names")
                && body.at("metadata.deletionTimestamp").is_null()
        };
        for _ in 0..240 {
            sleep(POLL);
            let after = self.read(target)?;
            if !after.as_ref().is_none_or(is_ready) {
                continue;
            }
            sleep(SCHEMA_DELAY);
            self.forget_answers();
            let Some(settled) = after else { return Ok(None) };
            self.catalog.define(&settled.body);
            let request = Request::new(Verb::Update, target.clone(), SERVER_MANAGER, settled.body.clone());
            let answer = Answer {
                status: 200,
                result: Ok(settled.clone()),
                before: written.cloned(),
                after: Some(settled),
                trail: Vec::new(),
                warnings: Vec::new(),
                decisions: Vec::new(),
                consequences: Vec::new(),
            };
            return Ok(answer
                .changed()
                .then_some((Request { subresource: Some(Subresource::Status), ..request }, answer)));
        }
        bail!("{target} was never established")
    }

    fn note<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| _ = self.error.get_or_insert(error)).ok()
    }
}

impl Cluster for RealCluster<'_> {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn get(&mut self, target: &Target) -> Option<Object> {
        if let Some((_, object)) = self.answers.get(&target.id()).filter(|(answered, _)| answered == target) {
            return object.clone();
        }
        let object = self.read(target);
        self.note(object)?
    }

    fn write(&mut self, request: &Request) -> Answer {
        let answer = self.try_write(request);
        self.note(answer).unwrap_or_else(|| Answer::refusal(Status::new(503, "ServiceUnavailable", "no answer came")))
    }

    fn add_webhook(&mut self, webhook: &Webhook) {
        self.webhooks.add(&self.tag, webhook.clone());
    }
}
