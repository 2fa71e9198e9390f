//! The `Warning` headers about what is allowed and unwise. They change no answer, so only real clients are given them.
//!
//! Upstream:
//! - `pkg/api/pod`: `GetWarningsForPodTemplate`
//! - `pkg/api/service`: `GetWarningsForService`
//! - `pkg/registry/networking/ingress`: `ingressStrategy.WarningsOnCreate`
//! - `pkg/registry/batch/job/storage`: `REST.Delete`
//! - `k8s.io/apiextensions-apiserver/pkg/registry/customresource`: `generateWarningsFromObj`
//! - `k8s.io/apiserver/pkg/endpoints/deprecation`: `WarningMessage`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use crate::{Answer, Request, Resource, Verb};

/// Each deprecated label, the version that deprecated it, and the label to use.
const NODE_LABELS: [(&str, &str, &str); 5] = [
    ("beta.kubernetes.io/arch", "1.14", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "1.14", "kubernetes.io/os"),
    ("beta.kubernetes.io/instance-type", "1.17", "node.kubernetes.io/instance-type"),
    ("failure-domain.beta.kubernetes.io/region", "1.17", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "1.17", "topology.kubernetes.io/zone"),
];

impl Resource {
    /// What comes with every answer about a deprecated kind or version.
    pub fn deprecation(&self) -> Option<&str> {
        match &self.custom {
            Some(custom) => custom.deprecation.as_deref(),
            None => self
                .is("Endpoints")
                .then_some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"),
        }
    }

    /// What comes with the answer to a write.
    pub fn advice(&self, request: &Request, answer: &Answer) -> Vec<String> {
        let Some(new) = answer.result.as_ref().ok().filter(|_| request.subresource.is_none()) else {
            return Vec::new();
        };
        let (new, old) = (&new.body, answer.before.as_ref().map(|object| &object.body).unwrap_or_default());
        if request.verb == Verb::Delete {
            let has_policy = request.body["propagationPolicy"].is_set() || request.body["orphanDependents"].is_set();
            let orphans = "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background";
            return (self.is("Job") && !has_policy).then(|| orphans.to_owned()).into_iter().collect();
        }
        let mut advice = Vec::new();
        repeated_owners(&request.body, &mut advice);
        let is_new_spec = old.is_null() || (!self.is("Pod") && new["spec"] != old["spec"]);
        if self.is_custom() {
            finalizers(new, old, &mut advice);
        } else if let Some(path) = self.pod_spec_path().filter(|_| is_new_spec) {
            pod_spec(path, new.at(path), &mut advice);
        } else if self.is("Service") {
            service(&new["spec"], &mut advice);
        } else if self.is("Ingress") && old.is_null() {
            ingress(new, &mut advice);
        }
        advice
    }
}

fn repeated_owners(sent: &Value, advice: &mut Vec<String>) {
    let mut seen = BTreeSet::new();
    let repeats = sent.at("metadata.ownerReferences").items().iter().filter(|owner| !seen.insert(*owner));
    let uids: Vec<_> = repeats.map(|owner| owner["uid"].str()).collect();
    if !uids.is_empty() {
        advice.push(format!(".metadata.ownerReferences contains duplicate entries; dropped: {}", uids.join(", ")));
    }
}

fn finalizers(new: &Value, old: &Value, advice: &mut Vec<String>) {
    for name in new.at("metadata.finalizers").items().iter().map(Value::str) {
        let is_standard = matches!(name, "kubernetes" | "orphan" | "foregroundDeletion");
        if !name.contains('/') && !is_standard && !old.at("metadata.finalizers").contains(name) {
            advice.push(format!("metadata.finalizers: {name:?}: prefer a domain-qualified finalizer name"));
        }
    }
}

fn pod_spec(path: &str, spec: &Value, advice: &mut Vec<String>) {
    for (label, since, successor) in NODE_LABELS.iter().filter(|(label, ..)| spec["nodeSelector"].get(label).is_some())
    {
        advice.push(format!("{path}.nodeSelector[{label}]: deprecated since v{since}; use {successor:?} instead"));
    }
    for (list, key) in [("hostAliases", "ip"), ("imagePullSecrets", "name")] {
        for (index, value) in repeats(&spec[list], key) {
            advice.push(format!("{path}.{list}[{index}].{key}: duplicate {key} {value}"));
        }
    }
    for list in ["initContainers", "containers"] {
        for (number, container) in spec[list].items().iter().enumerate() {
            let path = format!("{path}.{list}[{number}]");
            for (index, name) in repeats(&container["env"], "name") {
                advice.push(format!("{path}.env[{index}]: hides previous definition of {name}"));
            }
            for part in ["limits", "requests"] {
                for name in ["memory", "ephemeral-storage"] {
                    // A quantity is stored in its shortest form, so this suffix is there only for a fraction.
                    let amount = &container["resources"][part][name];
                    if amount.str().ends_with('m') {
                        advice.push(format!(
                            "{path}.resources.{part}[{name}]: fractional byte value {amount} is invalid"
                        ));
                    }
                }
            }
        }
    }
}

/// The items that say at `key` what an earlier one does.
fn repeats<'a>(list: &'a Value, key: &'a str) -> impl Iterator<Item = (usize, &'a Value)> {
    let mut seen = BTreeSet::new();
    list.items().iter().map(move |item| &item[key]).enumerate().filter(move |(_, value)| !seen.insert(*value))
}

fn service(spec: &Value, advice: &mut Vec<String>) {
    if spec["clusterIP"] == "None" {
        let given = ["loadBalancerIP", "externalIPs"].into_iter().filter(|field| !spec[*field].is_zero());
        advice.extend(given.map(|field| format!("spec.{field} is ignored for headless services")));
    }
    if spec["type"] != "ExternalName" && spec["externalName"].is_set() {
        advice.push(r#"spec.externalName is ignored when spec.type is not "ExternalName""#.into());
    }
}

fn ingress(ingress: &Value, advice: &mut Vec<String>) {
    const CLASS: &str = "kubernetes.io/ingress.class";
    if ingress.at("metadata.annotations").get(CLASS).is_some() && ingress.at("spec.ingressClassName").is_null() {
        advice.push(format!("annotation {CLASS:?} is deprecated, please use 'spec.ingressClassName' instead"));
    }
}
