//! Admission policies: which of them see a request, and what their expressions may read.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/policy/generic`: `CollectParams`, `policyDispatcher.Dispatch`
//! - `k8s.io/apiserver/pkg/admission/plugin/policy/matching`: `Matcher.Matches`

mod mutating;
mod validating;

use std::sync::Arc;

use reconcile_sim_tree::Value;

use super::Handling;
use super::review::Objects;
use crate::cel::{self, Activation, Val};
use crate::webhooks::{Attributes, GROUP};
use crate::{Permission, Resource, Selector, Status, User, group_of};

/// A policy, one of its bindings, and one of the parameters that the binding names.
struct Invocation {
    policy: Value,
    /// Null if the policy is at fault whatever its bindings.
    binding: Value,
    /// The version in which the policy asks for the object.
    version: Arc<Resource>,
    /// Null for a policy with none. An error is one of configuration.
    params: Result<Value, String>,
}

impl Invocation {
    fn spec(&self, field: &str) -> &Value {
        &self.policy["spec"][field]
    }

    fn name(&self) -> &str {
        self.policy.at("metadata.name").str()
    }

    fn fails_open(&self) -> bool {
        self.spec("failurePolicy") == "Ignore"
    }

    /// Such as `'p' with binding 'b'`.
    fn names(&self) -> String {
        let binding = self.binding.at("metadata.name").as_str().map(|name| format!(" with binding '{name}'"));
        format!("'{}'{}", self.name(), binding.unwrap_or_default())
    }
}

impl Handling<'_> {
    /// In the order of their names. None sees a policy or a binding, so that a broken one can be removed.
    fn invocations(&self, kind: &str, objects: Objects) -> Vec<Invocation> {
        let is_exempt =
            || group_of(&self.resource.api_version) == GROUP && self.resource.kind.contains("AdmissionPolicy");
        if !self.server.has_had_policies || !self.has_plugin(kind) || is_exempt() {
            return Vec::new();
        }
        let (attributes, store) = (self.attributes(objects), &self.server.store);
        let seen = |criteria: &Value| attributes.matched_by(criteria, "resourceRules", &self.server.catalog, store);
        let mut invocations = Vec::new();
        for policy in store.all_built_in(GROUP, kind, "") {
            let Some(version) = seen(policy.at("spec.matchConstraints")) else { continue };
            let mut add = |binding: &Value, params| {
                let (policy, binding) = (policy.clone(), binding.clone());
                invocations.push(Invocation { policy, binding, version: Arc::clone(&version), params });
            };
            for binding in store.all_built_in(GROUP, &format!("{kind}Binding"), "") {
                if binding.at("spec.policyName") != policy.at("metadata.name") {
                    continue;
                }
                let kind = policy.at("spec.paramKind");
                let resource = self.server.catalog.find(kind["apiVersion"].str(), kind["kind"].str());
                if kind.is_set() && resource.is_none() {
                    let (version, kind) = (kind["apiVersion"].str(), kind["kind"].str());
                    let why = format!("failed to find resource referenced by paramKind: '{version}, Kind={kind}'");
                    add(&Value::Null, Err(format!("failed to configure policy: {why}")));
                    break;
                }
                if binding.at("spec.matchResources").is_set() && seen(binding.at("spec.matchResources")).is_none() {
                    continue;
                }
                match self.params(resource, binding.at("spec.paramRef")) {
                    Ok(all) => all.into_iter().for_each(|params| add(binding, Ok(params))),
                    Err(why) => add(binding, Err(format!("failed to configure binding: {why}"))),
                }
            }
        }
        invocations
    }

    fn params(&self, resource: Option<&Arc<Resource>>, reference: &Value) -> Result<Vec<Value>, &'static str> {
        let Some(resource) = resource.filter(|_| reference.is_set()) else { return Ok(vec![Value::Null]) };
        let namespace = match (resource.namespaced, reference["namespace"].as_str()) {
            (false, None) => "",
            (false, Some(_)) => return Err("paramRef.namespace must not be provided for a cluster-scoped `paramKind`"),
            (true, Some(namespace)) => namespace,
            (true, None) if self.resource.namespaced => &self.target.namespace,
            (true, None) if self.resource.is("Namespace") => &self.target.name,
            (true, None) => {
                return Err("cannot use namespaced paramRef in policy binding that matches cluster-scoped resources");
            }
        };
        let found = match reference["name"].as_str() {
            Some(name) => Vec::from_iter(self.server.read(resource, &resource.id(namespace, name))),
            None => {
                let selector = Selector::of(&reference["selector"]).unwrap_or_default();
                let mut all = self.server.list(resource, namespace);
                all.retain(|object| selector.matches(object.body.at("metadata.labels")));
                all
            }
        };
        if found.is_empty() && reference["parameterNotFoundAction"] == "Deny" {
            return Err("no params found for policy binding with `Deny` parameterNotFoundAction");
        }
        Ok(found.into_iter().map(|object| object.body).collect())
    }

    /// What a policy's expressions and a webhook's conditions are evaluated with. `request` is that of a review.
    pub(super) fn evaluating<T>(&self, request: &Value, policy: [&Value; 2], run: impl FnOnce(&Activation) -> T) -> T {
        let [params, variables] = policy;
        let namespace = self.server.store.built_in("", "Namespace", "", &self.target.namespace).unwrap_or_default();
        let values = [
            ("object", &request["object"]),
            ("oldObject", &request["oldObject"]),
            ("params", params),
            ("namespaceObject", namespace),
        ];
        let mut names = Vec::from(values.map(|(name, value)| (name, Val::of(value, &Value::Null))));
        let mut request = request.clone();
        request.make_map().retain(|field, _| !matches!(field, "object" | "oldObject"));
        names.push(("request", Val::of(&request, &Value::Null)));

        let plural = format!("{}/{}", self.resource.plural, request["subResource"].str());
        let requested = Permission::new("", group_of(&self.resource.api_version), plural.trim_end_matches('/'));
        let requested = requested.on(request["namespace"].str(), request["name"].str());
        for (name, permission) in
            [("authorizer", Permission::new("", "", "")), ("authorizer.requestResource", requested)]
        {
            names.push((name, Val::authorizer(&self.request.user, permission)));
        }
        let authorize = |user: &User, permission: &Permission| self.server.authorize(user, permission).ok();
        let mut activation = Activation::new(names);
        (activation.variables, activation.authorize) = (variables.items(), &authorize);
        run(&activation)
    }

    /// Runs something of a policy on the objects as it sees them.
    fn invoke<T>(
        &self,
        invocation: &Invocation,
        objects: Objects,
        run: impl FnOnce(&Activation, &Value) -> T,
    ) -> Result<T, Status> {
        let attributes: Attributes = self.attributes(objects);
        let request = self.admission_request(&attributes, &invocation.version, objects)?;
        let params = invocation.params.as_ref().unwrap_or(&Value::Null);
        Ok(self.evaluating(&request, [params, invocation.spec("variables")], |it| run(it, &request["object"])))
    }

    /// The message of an error that counts against the request, if this one does.
    fn policy_failure(&mut self, invocation: &Invocation, error: &cel::Error) -> Option<String> {
        if let cel::Error::NotModelled(what) = error {
            self.not_modelled(format!("{what}, in the policy {:?}; that expression is skipped", invocation.name()));
            return None;
        }
        (!invocation.fails_open()).then(|| error.to_string())
    }
}
