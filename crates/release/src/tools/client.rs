//! A modelled tool's requests for one object.

use std::sync::Arc;

use reconcile_sim_apiserver::{Object, Request, Resource, Status, Target, Verb};
use reconcile_sim_simulator::strategy::{self, Build, Fallback, Method, Recipe, SendOptions, When};
use reconcile_sim_tree::{Value, tree};

use crate::ToolChoice;
use crate::cluster::Cluster;

pub(super) const FORCE: SendOptions = SendOptions { force: true, dry_run: false };

pub(super) struct Client<'a> {
    cluster: &'a mut Cluster,
    tool: ToolChoice,
    target: Target,
}

impl<'a> Client<'a> {
    pub(super) fn new(cluster: &'a mut Cluster, tool: ToolChoice, target: Target) -> Self {
        Self { cluster, tool, target }
    }

    pub(super) fn live(&mut self) -> Option<Object> {
        self.cluster.reads += 1;
        self.cluster.get(&self.target)
    }

    pub(super) fn write(&mut self, verb: Verb, body: Value, options: SendOptions) -> Result<Object, Status> {
        let SendOptions { force, dry_run } = options;
        self.cluster.write_as_tool(&Request { force, dry_run, ..self.request(verb, body) }).result
    }

    /// The live object with `manifest` applied by force, and nothing else done to it.
    pub(super) fn merged_with(&mut self, manifest: &Value) -> Option<Value> {
        let request = Request { force: true, dry_run: true, ..self.request(Verb::Apply, manifest.clone()) };
        self.cluster.write_as_tool(&request).trail.into_iter().next().map(|(_, object)| object)
    }

    pub(super) fn delete(&mut self) -> Result<(), Status> {
        self.write(Verb::Delete, tree!({"propagationPolicy": "Background"}), SendOptions::default()).map(drop)
    }

    /// As `kubectl apply` does.
    pub(super) fn apply_client_side(&mut self, manifest: &Value) -> Result<(), Status> {
        let (build, when, method) = (Build::Desired, When::Always, Method::KubectlPatch);
        Recipe { build, typed: false, when, method, fallback: Fallback::Never }.build().reconcile(self, manifest)
    }

    /// Of these tools, only kubectl asks the server to refuse unknown fields.
    fn request(&self, verb: Verb, body: Value) -> Request {
        let strict = matches!(self.tool, ToolChoice::Kubectl | ToolChoice::KubectlServerSide);
        Request { strict, ..Request::new(verb, self.target.clone(), self.tool.manager(), body) }
    }
}

impl strategy::Client for Client<'_> {
    fn resource(&self) -> Option<Arc<Resource>> {
        self.cluster.catalog().find(&self.target.api_version, &self.target.kind).cloned()
    }

    fn get(&mut self) -> Result<Option<Object>, Status> {
        Ok(self.live())
    }

    fn send(&mut self, verb: Verb, body: Value, options: SendOptions) -> Result<Object, Status> {
        self.write(verb, body, options)
    }
}
