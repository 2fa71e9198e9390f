use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::Event;

use super::*;

const EVERY_EVENT: &str = "
description: One of each.
events:
- type: deploy
  objects:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - {apiVersion: v1, kind: Namespace, metadata: {name: b, namespace: stray}}
  - {apiVersion: example.com/v1, kind: Region, metadata: {name: c, namespace: stray}}
- type: write
  manager: installer
  verb: create
  body:
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: regions.example.com}
    spec: {group: example.com, scope: Cluster, names: {kind: Region}}
- {type: write, manager: hpa, verb: merge-patch, subresource: scale, timing: insist, body: {spec: {replicas: 2}},
   target: {apiVersion: apps/v1, kind: Deployment, name: d}}
- {type: write, manager: gc, verb: delete, timing: race, target: {apiVersion: v1, kind: Secret, namespace: e, name: f}}
- {type: webhook, name: mesh, kinds: [Region], operations: [UPDATE], patch: {spec: {a: 1}}}
- {type: redeploy}
- {type: undeploy, targets: [{apiVersion: v1, kind: ConfigMap, name: a}]}
expect: {replace: [needless-write, clobbered], helm3: []}
";

fn read(text: &str) -> Result<Trace, Diagnostic> {
    Trace::from_source(&Source::parse("t.yaml", text.as_bytes())?)
}

#[test]
fn a_written_trace_reads_back_the_same() {
    let trace = read(EVERY_EVENT).unwrap();
    assert_eq!((trace.name.as_str(), trace.history.events.len(), trace.expect.len()), ("t", 7, 2));
    assert_eq!(read(&trace.to_json()).unwrap(), trace);
}

#[test]
fn namespaces_follow_the_scope_of_the_kind() {
    let targets = read(EVERY_EVENT).unwrap().history.events.into_iter().flat_map(|event| match event {
        Event::Deploy(objects) => objects.iter().map(Target::of).collect(),
        Event::Undeploy(targets) => targets,
        Event::Write(request, _) => vec![request.target],
        _ => Vec::new(),
    });
    let namespaces: Vec<_> = targets.map(|target| target.namespace).collect();
    assert_eq!(namespaces, ["default", "", "", "", "default", "e", "default"]);
}

#[test]
fn a_slip_is_reported_with_its_line_place_and_nearest_name() {
    #[rustfmt::skip]
    let cases = [
        ("description:", "descripton:", r#"2: descripton: unknown field "descripton"; did you mean "description"?"#),
        ("description:", "version: 2\nnovelty:", "2: version: this release reads traces of version 1, not 2"),
        ("description: One of each.", "kubernetes: '1.20'", r#"2: kubernetes: Kubernetes "1.20" is not modelled"#),
        ("description: One of each.", "kubernetes: 1.34", "2: kubernetes: expected a string, found a number; put it in quotes"),
        ("type: redeploy", "type: redploy", r#"21: events[5].type: unknown event type "redploy"; did you mean "redeploy"?"#),
        ("type: redeploy", "type: redeploy, objects: []", r#"21: events[5].objects: unknown field "objects""#),
        ("type: redeploy", "", r#"21: events[5]: the field "type" is missing"#),
        ("timing: race", "timng: race", r#"19: events[3].timng: unknown field "timng"; did you mean "timing"?"#),
        ("timing: race", "timing: soon", r#"19: events[3].timing: unknown timing "soon"; expected one of once, race, insist"#),
        ("verb: create", "verb: craete", r#"11: events[1].verb: unknown verb "craete"; did you mean "create"?"#),
        ("verb: create", "verb: merge-patch", r#"9: events[1]: this merge-patch needs a "target""#),
        ("verb: create", "verb: json-patch", "12: events[1].body: json-patch takes a list of operations, found a map"),
        ("verb: delete", "verb: apply", "19: events[3].body: apply takes a map, found nothing"),
        ("manager: gc", "manager: ''", "19: events[3].manager: must not be empty"),
        ("subresource: scale", "subresource: finalize", r#"17: events[2].subresource: unknown subresource "finalize""#),
        ("kind: Deployment", "kind: deploymnet", r#"18: events[2].target.kind: unknown kind "deploymnet"; did you mean "Deployment"?"#),
        ("apps/v1", "extensions/v1beta1", r#"18: events[2].target.apiVersion: "extensions/v1beta1" is not served for Deployment in Kubernetes 1.34; did you mean "apps/v1"?"#),
        ("names: {kind: Region}", "names: {}", r#"8: events[0].objects[2].kind: unknown kind "Region""#),
        ("{name: a}", "{}", "6: events[0].objects[0]: the object has no metadata.name"),
        ("{name: a}", "{name: 1}", "6: events[0].objects[0].metadata.name: expected a string, found a number"),
        ("[Region]", "[Regoin]", r#"20: events[4].kinds[0]: unknown kind "Regoin"; did you mean "Region"?"#),
        ("[UPDATE]", "[update]", r#"20: events[4].operations[0]: unknown operation "update"; did you mean "UPDATE"?"#),
        ("[UPDATE]", "[]", "20: events[4].operations: must hold CREATE, UPDATE or both"),
        ("helm3", "helm", r#"23: expect.helm: unknown strategy "helm"; did you mean "helm3"?"#),
        ("clobbered", "clobber", r#"23: expect.replace[1]: unknown finding code "clobber"; did you mean "clobbered"?"#),
        ("expect:", "---\nexpect:", "24: a second document starts here"),
    ];
    for (right, wrong, message) in cases {
        let error = read(&EVERY_EVENT.replace(right, wrong)).unwrap_err().to_string();
        assert!(error.starts_with(&format!("t.yaml:{message}")), "{error}\ndoes not start with\n{message}");
    }
}

#[test]
fn other_files_are_told_apart_from_traces() {
    assert_eq!(read("# nothing").unwrap_err().to_string(), "t.yaml: the file holds no trace");
    assert_eq!(read("[1]").unwrap_err().to_string(), "t.yaml:1: expected a map, found a list");
    assert!(read("kind: Pod").unwrap_err().to_string().contains("a manifest, not a trace"));
}

#[test]
fn an_error_never_quotes_a_misplaced_value() {
    let events = [
        "hunter2",
        "{type: deploy, objects: hunter2}",
        "{type: deploy, objects: [hunter2]}",
        "{type: deploy, objects: [{kind: Secret, stringData: {a: hunter2}}]}",
        "{type: deploy, objects: [{kind: Secret, stringData: {a: *hunter2 }}]}",
        "{type: write, manager: m, verb: create, body: hunter2}",
        "{type: write, manager: m, verb: delete, target: hunter2}",
    ];
    for event in events {
        let error = read(&format!("events: [{event}]")).unwrap_err().to_string();
        assert!(!error.contains("hunter2"), "{error}");
    }
}
