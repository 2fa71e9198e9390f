//! Rewrites a history so that it shares no object with any other run on the same server.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Event, History};
use reconcile_sim_tree::{Text, Value};

use super::DEFINITION;

/// Puts `tag` before every namespace, every cluster-scoped name and the group of every CRD.
pub(super) fn isolate(history: &History, tag: &str) -> History {
    let definitions = writes(history).filter(|(target, _)| target.kind == DEFINITION);
    let groups = definitions.filter_map(|(target, _)| Some(target.name.split_once('.')?.1.into())).collect();
    let renamer = Renamer { tag, groups };
    let mut history = history.clone();
    for event in &mut history.events {
        match event {
            Event::Deploy(manifests) => {
                manifests.iter_mut().for_each(|manifest| renamer.rename(&mut Target::of(manifest), manifest));
            }
            Event::Write(request, _) => renamer.rename(&mut request.target, &mut request.body),
            Event::Undeploy(targets) => targets.iter_mut().for_each(|target| *target = renamer.address(target)),
            Event::Fault(_, target, _) => *target = renamer.address(target),
            Event::Redeploy | Event::Webhook(_) | Event::Switch(_) => {}
        }
    }
    history
}

/// Whether it writes an object that names a server for the API server to call.
pub(super) fn may_dial_out(history: &History) -> bool {
    writes(history).any(|(target, body)| match target.kind.as_str() {
        "MutatingWebhookConfiguration" | "APIService" => true,
        DEFINITION => body.to_string().contains("clientConfig"),
        _ => false,
    })
}

fn writes(history: &History) -> impl Iterator<Item = (Target, &Value)> {
    history.events.iter().flat_map(|event| match event {
        Event::Deploy(manifests) => manifests.iter().map(|manifest| (Target::of(manifest), manifest)).collect(),
        Event::Write(request, _) => vec![(request.target.clone(), &request.body)],
        Event::Webhook(webhook) => {
            let target = |kind: &Text| Target { kind: kind.clone(), ..Target::default() };
            webhook.kinds.iter().map(|kind| (target(kind), &webhook.patch)).collect()
        }
        _ => Vec::new(),
    })
}

struct Renamer<'a> {
    tag: &'a str,
    groups: BTreeSet<Text>,
}

impl Renamer<'_> {
    fn address(&self, target: &Target) -> Target {
        let (tag, mut new) = (self.tag, target.clone());
        if self.groups.contains(target.group()) {
            new.api_version = format!("{tag}.{}", target.api_version).into();
        }
        if target.kind == DEFINITION {
            new.name = target.name.replacen('.', &format!(".{tag}."), 1).into();
        } else if target.namespace.is_empty() {
            new.name = format!("{tag}-{}", target.name).into();
        } else {
            new.namespace = format!("{tag}-{}", target.namespace).into();
        }
        new
    }

    /// The body follows its target, wherever it spells out the address.
    fn rename(&self, target: &mut Target, body: &mut Value) {
        let new = self.address(target);
        for (path, from, to) in [
            ("apiVersion", &target.api_version, &new.api_version),
            ("metadata.namespace", &target.namespace, &new.namespace),
            ("metadata.name", &target.name, &new.name),
        ] {
            if body.at(path) == from.as_str() {
                body.set(path, to.as_str());
            }
        }
        if target.kind == DEFINITION && body.at("spec.group").is_set() {
            body.set("spec.group", format!("{}.{}", self.tag, body.at("spec.group").str()));
        }
        *target = new;
    }
}
