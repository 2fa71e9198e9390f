//! Which objects a list or a watch is about.

use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, Object, Resource, Selector, Server, Status, Target};
use reconcile_sim_tree::{Text, Value};

use super::call::Call;
use super::history::Change;
use super::route::Route;

pub(super) struct Selection {
    pub(super) resource: Arc<Resource>,
    catalog: Catalog,
    calls_webhooks: bool,
    /// Either may be empty, for any.
    namespace: Text,
    name: Text,
    labels: Selector,
    fields: Selector,
}

impl Selection {
    pub(super) fn new(server: &Server, route: &Route, call: &Call) -> Result<Self, Status> {
        let labels = Selector::parse(call.option("labelSelector").unwrap_or_default())?;
        let fields = Selector::parse(call.option("fieldSelector").unwrap_or_default())?;
        fields.keys().try_for_each(|label| route.resource.selected_by(label).map(drop))?;
        let Target { namespace, name, .. } = route.target.clone();
        let is_named = fields.keys().any(|key| key == "metadata.name")
            && fields.matches(&Value::map([("metadata.name", name.clone().into())]));
        if !name.is_empty() && fields.keys().next().is_some() && !is_named {
            return Err(Status::bad_request("fieldSelector metadata.name doesn't match requested name"));
        }
        let (resource, catalog) = (Arc::clone(&route.resource), server.catalog().clone());
        Ok(Self { resource, catalog, calls_webhooks: call.tries.progress().can_dial, namespace, name, labels, fields })
    }

    pub(super) fn has_selectors(&self) -> bool {
        self.labels.keys().chain(self.fields.keys()).next().is_some()
    }

    /// What is selected now, by namespace and name.
    pub(super) fn objects(&self, server: &Server) -> Vec<Object> {
        let mut objects = server.list(&self.resource, &self.namespace);
        objects.retain(|object| self.matches(&object.body));
        objects
    }

    /// Whether the object at this address could be selected.
    pub(super) fn covers(&self, target: &Target) -> bool {
        self.resource.holds(target) && (self.namespace.is_empty() || self.namespace == target.namespace)
    }

    /// A change that was made while its conversion webhook failed cannot be shown, so the client has to list again.
    pub(super) fn check_converted(&self, change: &Change) -> Result<(), Status> {
        let mut objects = change.before.iter().chain(&change.after);
        if self.calls_webhooks && objects.any(|object| object.awaits_conversion(&self.resource)) {
            let why = format!("the conversion webhook did not convert resource version {}", change.revision);
            return Err(Status::new(410, "Expired", why));
        }
        Ok(())
    }

    /// An object that it covers, in the version that was asked for, if it is selected.
    pub(super) fn pick(&self, object: Option<&Object>) -> Option<Object> {
        let mut object = object?.clone();
        let converted = object.converted(&self.resource).cloned();
        object.body = converted.unwrap_or_else(|| self.catalog.convert(&object.body, &self.resource));
        self.matches(&object.body).then_some(object)
    }

    fn matches(&self, body: &Value) -> bool {
        let printed = |label| {
            let (path, absent) = self.resource.selected_by(label).unwrap_or_default();
            match body.at(path) {
                value @ (Value::Bool(_) | Value::Int(_)) => value.to_string().into(),
                text => text.as_str().unwrap_or(absent).into(),
            }
        };
        (self.name.is_empty() || body.at("metadata.name") == self.name.as_str())
            && self.labels.matches(body.at("metadata.labels"))
            && self.fields.matches(&Value::map(self.fields.keys().map(|key| (key, printed(key)))))
    }
}
