//! What an Argo CD Application says of how its objects are synced and compared.

use std::path::Path;
use std::sync::LazyLock;

use reconcile_sim_apiserver::{Object, Target};
use reconcile_sim_replay::{Contents, Subfolders};
use reconcile_sim_tree::Value;
use regex::Regex;

use crate::Error;

/// The keys and list indexes that lead to a field.
pub(super) type Pointer = Vec<String>;

#[derive(Default)]
pub(in crate::tools) struct Application {
    pub(in crate::tools) name: Option<String>,
    pub(in crate::tools) namespace: Option<String>,
    spec: Value,
}

impl Application {
    pub(in crate::tools) fn read(path: &Path) -> Result<Self, Error> {
        let manifests = Contents::read(path, Subfolders::Skip)?.manifests;
        let applications: Vec<_> =
            manifests.iter().map(|it| &it.value).filter(|it| it["kind"] == "Application").collect();
        let [application] = applications[..] else {
            let count = applications.len();
            return Err(Error::Setup(format!(
                "--application {}: expected one Application, found {count}",
                path.display()
            )));
        };
        let text = |path: &str| application.at(path).as_str().map(String::from);
        Ok(Self {
            name: text("spec.source.helm.releaseName").or(text("metadata.name")),
            namespace: text("spec.destination.namespace"),
            spec: application["spec"].clone(),
        })
    }

    /// Whether the Application or the object has a sync option, such as `Replace=true`.
    pub(super) fn has_option(&self, object: &Value, option: &str) -> bool {
        self.spec.at("syncPolicy.syncOptions").contains(option)
            || listed(object, "argocd.argoproj.io/sync-options").any(|it| it == option)
    }

    /// The `jqPathExpressions` that are more than a path, and so are not followed.
    pub(super) fn unread_expressions(&self) -> impl Iterator<Item = &str> {
        let rules = self.spec["ignoreDifferences"].items().iter();
        rules.flat_map(|rule| rule["jqPathExpressions"].items()).map(Value::str).filter(|it| jq_steps(it).is_none())
    }

    /// The fields of an object whose differences are ignored.
    pub(super) fn ignored(&self, manifest: &Value, live: &Object) -> Vec<Pointer> {
        let (target, mut pointers) = (Target::of(manifest), Vec::new());
        let is_like = |pattern: &Value, name: &str| pattern == "*" || pattern.str() == name;
        for rule in self.spec["ignoreDifferences"].items() {
            let is_for_it = is_like(&rule["group"], target.group())
                && is_like(&rule["kind"], &target.kind)
                && (rule["name"].is_zero() || rule["name"] == target.name.as_str())
                && (rule["namespace"].is_zero() || rule["namespace"] == target.namespace.as_str());
            if !is_for_it {
                continue;
            }
            for pointer in rule["jsonPointers"].items() {
                pointers.push(
                    pointer.str().split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~")).collect(),
                );
            }
            for steps in rule["jqPathExpressions"].items().iter().filter_map(|it| jq_steps(it.str())) {
                for object in [manifest, &live.body] {
                    expand(object, &steps, &mut Vec::new(), &mut pointers);
                }
            }
            for entry in live.to_value().at("metadata.managedFields").items() {
                if rule["managedFieldsManagers"].contains(entry["manager"].str()) {
                    owned(&live.body, &entry["fieldsV1"], &mut Vec::new(), &mut pointers);
                }
            }
        }
        pointers
    }
}

/// The words of an annotation that is a list with commas.
pub(super) fn listed<'a>(object: &'a Value, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object.at("metadata.annotations")[annotation].str().split(',').map(str::trim).filter(|it| !it.is_empty())
}

/// The steps of a path such as `.webhooks[]?.clientConfig.caBundle`, where `[]` is an empty step.
fn jq_steps(mut expression: &str) -> Option<Vec<String>> {
    static STEP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:\.(\w+)|\."([^"]+)"|\.?\["([^"]+)"\]|\[(\d*)\])\??"#).expect("the pattern is valid")
    });
    let mut steps = Vec::new();
    while !expression.is_empty() {
        let step = STEP.captures(expression)?;
        steps.push(step.iter().skip(1).flatten().next()?.as_str().to_owned());
        expression = &expression[step[0].len()..];
    }
    Some(steps)
}

fn expand(value: &Value, steps: &[String], way: &mut Pointer, pointers: &mut Vec<Pointer>) {
    let Some((step, rest)) = steps.split_first() else { return pointers.push(way.clone()) };
    let each = (0..value.items().len()).map(|index| index.to_string());
    for token in if step.is_empty() { each.collect() } else { vec![step.clone()] } {
        way.push(token.clone());
        expand(at(value, &[token]), rest, way, pointers);
        way.pop();
    }
}

/// The leaves of a set in managedFields.
fn owned(value: &Value, set: &Value, way: &mut Pointer, pointers: &mut Vec<Pointer>) {
    if set.is_zero() && !way.is_empty() {
        return pointers.push(way.clone());
    }
    for (member, inner) in set.entries() {
        let token = match member.split_once(':') {
            Some(("f", name)) => Some(name.to_owned()),
            Some(("k", key)) => {
                let key: Value = serde_json::from_str(key).unwrap_or_default();
                let has_key = |item: &Value| key.entries().iter().all(|(name, value)| item[name.as_str()] == *value);
                value.items().iter().position(has_key).map(|index| index.to_string())
            }
            _ => None,
        };
        if let Some(token) = token {
            way.push(token.clone());
            owned(at(value, &[token]), inner, way, pointers);
            way.pop();
        }
    }
}

pub(super) fn at<'a>(value: &'a Value, pointer: &[String]) -> &'a Value {
    pointer.iter().fold(value, |value, token| match token.parse::<usize>() {
        Ok(index) if value.is_list() => &value[index],
        _ => &value[token.as_str()],
    })
}

/// Null removes a key. Nothing happens where a list lacks the item.
pub(super) fn set(value: &mut Value, pointer: &[String], new: &Value) {
    let Some((token, rest)) = pointer.split_first() else { return value.clone_from(new) };
    if value.is_list() {
        let item = token.parse::<usize>().ok().and_then(|index| value.items_mut().get_mut(index));
        if let Some(item) = item.filter(|_| new.is_set() || !rest.is_empty()) {
            set(item, rest, new);
        }
    } else if new.is_null() && rest.is_empty() {
        value.remove(token);
    } else if let Some(inner) = value.get_mut(token) {
        set(inner, rest, new);
    } else if new.is_set() && rest.iter().all(|token| token.parse::<usize>().is_err()) {
        set(value.make_map().entry(token), rest, new);
    }
}
