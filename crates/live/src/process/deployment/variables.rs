//! A container's environment, resolved as the kubelet's `makeEnvironmentVariables` does it.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reconcile_sim_tree::Value;

use super::choice::Container;
use super::{Given, of_kind};
use crate::controllers::OUR_NODE;
use crate::process::reserved::is_reserved;

/// Linux starts no program with a longer variable. It also bounds references that double a value again and again.
const MAX_BYTES: usize = 128 << 10;

/// A value, or why there is none.
type Resolved = Result<String, String>;

/// The variables to add to the command's.
pub(super) fn of(container: Container, given: &Given, warnings: &mut Vec<String>) -> BTreeMap<String, String> {
    let mut resolver = Resolver { container, given, resolved: BTreeMap::new() };
    for source in container.spec["envFrom"].items() {
        if let Err(why) = resolver.add_all_of(source) {
            warnings.push(format!("the command gets no variables from an envFrom, as {why}"));
        }
    }
    for variable in container.spec["env"].items() {
        resolver.add(variable);
    }

    let mut variables = BTreeMap::new();
    for (name, resolved) in resolver.resolved {
        if given.environment.contains_key(OsStr::new(&name)) && !is_reserved(&name) {
            continue;
        }
        match check(&name, resolved) {
            Ok(value) => drop(variables.insert(name, value)),
            Err(why) => warnings.push(format!("the command does not get the Deployment's {name}, as {why}")),
        }
    }
    variables
}

fn check(name: &str, resolved: Resolved) -> Resolved {
    if is_reserved(name) {
        return Err("that could change which programs it runs or which cluster it finds".into());
    }
    let value = resolved?;
    if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
        return Err("no process can have such a variable".into());
    }
    if name.len() + "=\0".len() + value.len() > MAX_BYTES {
        return Err(too_long());
    }
    Ok(value)
}

fn too_long() -> String {
    format!("it is longer than {} KiB", MAX_BYTES >> 10)
}

struct Resolver<'a> {
    container: Container<'a>,
    given: &'a Given<'a>,
    resolved: BTreeMap<String, Resolved>,
}

impl Resolver<'_> {
    fn add_all_of(&mut self, source: &Value) -> Result<(), String> {
        let (kind, reference) = match source["secretRef"].is_set() {
            true => ("Secret", &source["secretRef"]),
            false => ("ConfigMap", &source["configMapRef"]),
        };
        match self.data_of(kind, reference) {
            Ok(data) => {
                let prefix = source["prefix"].str();
                self.resolved.extend(data.into_iter().map(|(key, value)| (format!("{prefix}{key}"), value)));
                Ok(())
            }
            Err(_) if reference["optional"].is_true() => Ok(()),
            Err(why) => Err(why),
        }
    }

    fn add(&mut self, variable: &Value) {
        let source = &variable["valueFrom"];
        let resolved = if source.is_null() {
            Some(self.expand(variable["value"].str()))
        } else if source["fieldRef"].is_set() {
            Some(self.pod_field(source.at("fieldRef.fieldPath").str()))
        } else if source["configMapKeyRef"].is_set() {
            self.key_of("ConfigMap", &source["configMapKeyRef"])
        } else if source["secretKeyRef"].is_set() {
            self.key_of("Secret", &source["secretKeyRef"])
        } else {
            let kind = source.entries().first().map_or("valueFrom", |(key, _)| key);
            Some(Err(format!("its {kind} is not modelled")))
        };
        if let Some(resolved) = resolved {
            self.resolved.insert(variable["name"].str().into(), resolved);
        }
    }

    /// There is nothing for an optional key that is missing.
    fn key_of(&self, kind: &str, reference: &Value) -> Option<Resolved> {
        let key = reference["key"].str();
        let lacking = || format!("the {kind} {:?} has no key {key:?}", reference["name"].str());
        match self.data_of(kind, reference).and_then(|mut data| data.remove(key).ok_or_else(lacking)) {
            Ok(resolved) => Some(resolved),
            Err(_) if reference["optional"].is_true() => None,
            Err(why) => Some(Err(why)),
        }
    }

    fn data_of(&self, kind: &str, reference: &Value) -> Result<BTreeMap<String, Resolved>, String> {
        let name = reference["name"].str();
        let is_named =
            |it: &&Value| *it.at("metadata.name") == name && *it.at("metadata.namespace") == self.container.namespace();
        let Some(object) = of_kind(self.given.inputs, "v1", kind).find(is_named) else {
            return Err(format!("the {kind} {name:?} is not among the inputs"));
        };
        let mut data = BTreeMap::new();
        for (key, value) in object["data"].entries() {
            data.insert(key.to_string(), if kind == "Secret" { decode(value.str()) } else { Ok(value.str().into()) });
        }
        for (key, value) in object["stringData"].entries() {
            data.insert(key.to_string(), Ok(value.str().into()));
        }
        Ok(data)
    }

    /// These are the same in every start, so that no restart seems to change anything.
    fn pod_field(&self, path: &str) -> Resolved {
        let template = self.container.template();
        for field in ["labels", "annotations"] {
            if let Some(key) = path.strip_prefix(&format!("metadata.{field}['")).and_then(|it| it.strip_suffix("']")) {
                return Ok(template["metadata"][field][key].str().into());
            }
        }
        Ok(match path {
            "metadata.name" => self.container.pod_name(),
            "metadata.namespace" => self.container.namespace().into(),
            "metadata.uid" => "00000000-0000-4000-8000-000000000000".into(),
            "spec.serviceAccountName" => self.container.service_account().into(),
            "spec.nodeName" => {
                let first = of_kind(self.given.inputs, "v1", "Node").next().map(|node| node.at("metadata.name").str());
                template.at("spec.nodeName").as_str().or(first).unwrap_or(OUR_NODE).into()
            }
            "status.hostIP" | "status.hostIPs" | "status.podIP" | "status.podIPs" => "127.0.0.1".into(),
            _ => return Err(format!("the field {path:?} is not modelled")),
        })
    }

    /// Replaces each `$(NAME)` of an earlier variable, and `$$` with `$`. Any other reference stays as it is.
    fn expand(&self, text: &str) -> Resolved {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once('$') {
            expanded += before;
            if let Some(after) = after.strip_prefix('$') {
                expanded.push('$');
                rest = after;
            } else if let Some((name, after)) = after.strip_prefix('(').and_then(|it| it.split_once(')')) {
                expanded += &self.reference(name)?;
                rest = after;
            } else {
                expanded.push('$');
                rest = after;
            }
            if expanded.len() > MAX_BYTES {
                return Err(too_long());
            }
        }
        Ok(expanded + rest)
    }

    /// The user's value wins here too, but only for a variable that the container has.
    fn reference(&self, name: &str) -> Resolved {
        let Some(resolved) = self.resolved.get(name) else { return Ok(format!("$({name})")) };
        if let Some(users) = self.given.environment.get(OsStr::new(name)) {
            return Ok(users.to_string_lossy().into_owned());
        }
        resolved.clone().map_err(|_| format!("it refers to {name}, which has no value"))
    }
}

/// Go's decoder skips line breaks.
fn decode(encoded: &str) -> Resolved {
    let bytes = STANDARD.decode(encoded.replace(['\r', '\n'], "")).map_err(|_| "its value is not base64")?;
    String::from_utf8(bytes).map_err(|_| "its value is not UTF-8".into())
}
