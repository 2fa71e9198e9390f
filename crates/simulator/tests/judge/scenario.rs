//! Short ways to write a history, and to read its verdict.

use reconcile_sim_apiserver::{Request, Target, Verb, Webhook};
use reconcile_sim_simulator::{Code, Event, FieldReport, History, Options, Run, Timing, replay, strategy};
use reconcile_sim_tree::{Value, merge_patch, yaml};

pub(crate) fn parse(text: &str) -> Value {
    yaml::parse(text).unwrap().value
}

/// An object named `x`, with `fields` merged in.
pub(crate) fn object(api_version: &str, kind: &str, fields: &str) -> Value {
    let mut object =
        parse(&format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: x, namespace: default}}}}"));
    merge_patch::apply(&mut object, &parse(&format!("{{{fields}}}")));
    object
}

pub(crate) fn config(fields: &str) -> Value {
    object("v1", "ConfigMap", fields)
}

/// A Deployment of the one container `c`, with `spec` and then `pod` merged in.
pub(crate) fn deployment(spec: &str, pod: &str) -> Value {
    let base = "spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: 'i:1'}]}}}";
    let mut deployment = object("apps/v1", "Deployment", base);
    merge_patch::apply(deployment.make("spec"), &parse(&format!("{{{spec}}}")));
    merge_patch::apply(deployment.make("spec.template.spec"), &parse(&format!("{{{pod}}}")));
    deployment
}

/// The same, with `fields` in its container.
pub(crate) fn container(fields: &str) -> Value {
    deployment("", &format!("containers: [{{name: c, image: 'i:1', {fields}}}]"))
}

pub(crate) fn deploy(manifest: &Value) -> Event {
    Event::Deploy(vec![manifest.clone()])
}

pub(crate) fn write(verb: Verb, to: &Value, body: Value, timing: Timing) -> Event {
    Event::Write(Request::new(verb, Target::of(to), "other", body), timing)
}

pub(crate) fn patch(to: &Value, fields: &str) -> Event {
    write(Verb::StrategicPatch, to, parse(&format!("{{{fields}}}")), Timing::Once)
}

pub(crate) fn insist(to: &Value, fields: &str) -> Event {
    write(Verb::StrategicPatch, to, parse(&format!("{{{fields}}}")), Timing::Insist)
}

pub(crate) fn webhook(kind: &str, on_update: bool, fields: &str) -> Event {
    let patch = parse(&format!("{{{fields}}}"));
    Event::Webhook(Webhook { name: "hook".into(), kinds: vec![kind.into()], on_create: true, on_update, patch })
}

pub(crate) fn play(name: &str, events: &[Event]) -> Run {
    let built_in = strategy::built_in().iter().find(|known| known.name == name).unwrap();
    replay(&History { events: events.to_vec(), ..History::default() }, built_in.build().as_mut(), &Options::default())
}

fn reports<'a>(run: &'a Run, code: &'a str) -> impl Iterator<Item = &'a FieldReport> {
    let findings =
        run.findings.iter().filter(move |finding| finding.code.name() == code).map(|finding| &finding.fields);
    findings.chain(run.notes.iter().filter(move |note| note.code.name() == code).map(|note| &note.fields)).flatten()
}

/// The distinct paths that have a finding or a note of this code, with a pod spec's and its container's cut short.
pub(crate) fn paths(name: &str, code: &str, events: &[Event]) -> Vec<String> {
    let shorten = |path: String| path.replace(".spec.template.spec", "POD").replace("POD.containers[name=\"c\"]", "C");
    let mut paths: Vec<_> = reports(&play(name, events), code).map(|report| shorten(report.path.to_string())).collect();
    paths.sort();
    paths.dedup();
    paths
}

pub(crate) fn first_cause(name: &str, code: &str, events: &[Event]) -> String {
    reports(&play(name, events), code).next().expect("there is such a finding").cause.clone()
}

pub(crate) fn codes(name: &str, events: &[Event]) -> Vec<&'static str> {
    play(name, events).codes().into_iter().map(Code::name).collect()
}

pub(crate) const NONE: [&str; 0] = [];
