//! The codes that are read off the last reconcile, and the silent redeploy.

use reconcile_sim_apiserver::{Status, Target, Verb};
use reconcile_sim_simulator::strategy::{Client, SendOptions};
use reconcile_sim_simulator::{Code, Event, History, Options, Strategy, Timing, replay};
use reconcile_sim_tree::Value;

use crate::scenario::*;

#[test]
fn a_needless_write_names_what_the_server_undid() {
    let cause = |manifest| first_cause("deep-equal", "needless-write", &[deploy(&manifest)]);
    assert_eq!(cause(deployment("", "")), "the server defaults this to 600, and the request unset it");
    assert_eq!(cause(container("resources: {limits: {cpu: 1000m}}")), r#""1000m" is stored as "1""#);
    assert_eq!(cause(deployment("", "hostNetwork: false")), "the server does not store false here");
}

#[test]
fn an_idle_webhook_does_not_hide_the_loop_of_an_empty_map() {
    let definition = parse(
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.demo.example},
        spec: {group: demo.example, scope: Namespaced, names: {kind: Widget, plural: widgets},
               versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}",
    );
    let events = [
        write(Verb::Create, &definition, definition.clone(), Timing::Once),
        webhook("Widget", true, "metadata: {labels: {a: b}}"),
        deploy(&object("demo.example/v1", "Widget", "metadata: {annotations: {}}")),
    ];
    assert_eq!(codes("server-side-apply", &events), ["hot-loop"]);
}

#[test]
fn the_idle_parts_of_a_patch_are_named() {
    let events = [
        webhook("Deployment", false, "spec: {template: {spec: {containers: [{name: s, image: s}]}}}"),
        deploy(&container("")),
    ];
    assert_eq!(paths("helm3", "needless-write", &events), ["POD.containers"]);
    let mut with_null = config("");
    with_null.insert("data", Value::Null);
    assert_eq!(paths("helm3", "needless-write", &[deploy(&with_null)]), [".data"]);
}

#[test]
fn a_refusal_explains_the_whole_object() {
    let events = [deploy(&deployment("", "")), deploy(&deployment("replicas: -1", ""))];
    assert_eq!(codes("dry-run-apply", &events), ["rejected"]);
    assert_eq!(paths("dry-run-apply", "rejected", &events), [".spec.replicas"]);
}

#[test]
fn a_refusal_that_the_next_reconcile_gets_past_is_no_finding() {
    let race = write(Verb::MergePatch, &config(""), parse("metadata: {labels: {l: v}}"), Timing::Race);
    let run = play("create-or-update", &[deploy(&config("data: {a: '1'}")), race, deploy(&config("data: {a: '2'}"))]);
    assert_eq!(run.operator_writes().map(|write| write.status).collect::<Vec<_>>(), [201, 409, 200]);
    assert_eq!(run.findings, []);
}

#[test]
fn a_fight_excuses_what_the_other_writer_changed() {
    let manifest = deployment("replicas: 2", "");
    let events = [deploy(&manifest), insist(&manifest, "spec: {replicas: 5}")];
    assert_eq!(codes("dry-run-apply", &events), ["fight"]);
    assert_eq!(paths("dry-run-apply", "fight", &events), [".spec.replicas"]);
    // A writer that the operator never answers excuses nothing.
    assert_eq!(codes("hash-annotation", &events), ["missed-update"]);
}

#[test]
fn a_fight_excuses_a_deleted_object() {
    let events = [deploy(&config("")), write(Verb::Delete, &config(""), Value::Null, Timing::Insist)];
    assert_eq!(codes("dry-run-apply", &events), ["fight"]);
}

/// Applies what `edit` makes of the manifest and the number of calls since the last restart, if anything.
struct Scripted(usize, fn(Value, usize) -> Option<Value>);

impl Strategy for Scripted {
    fn reconcile(&mut self, client: &mut dyn Client, desired: &Value) -> Result<(), Status> {
        self.0 += 1;
        let Some(body) = self.1(desired.clone(), self.0) else { return Ok(()) };
        client.send(Verb::Apply, body, SendOptions { force: true, dry_run: false }).map(drop)
    }

    fn restart(&mut self) {
        self.0 = 0;
    }
}

fn scripted(edit: fn(Value, usize) -> Option<Value>, events: &[Event]) -> Vec<(Code, usize)> {
    let run =
        replay(&History { events: events.to_vec(), ..History::default() }, &mut Scripted(0, edit), &Options::default());
    run.findings.iter().map(|finding| (finding.code, finding.event)).collect()
}

#[test]
fn a_write_that_changes_the_object_each_time_is_a_hot_loop() {
    let stamp = |mut manifest: Value, calls: usize| {
        manifest.set("data.calls", calls.to_string());
        Some(manifest)
    };
    assert_eq!(scripted(stamp, &[deploy(&config(""))]), [(Code::HotLoop, 0)]);
}

#[test]
fn a_redeploy_must_be_silent_unless_someone_changed_the_object() {
    let once = |manifest, calls| (calls == 1).then_some(manifest);
    let manifest = config("data: {a: '1'}");
    assert_eq!(scripted(once, &[deploy(&manifest), Event::Redeploy]), [(Code::NeedlessWrite, 1)]);
    let race = write(Verb::MergePatch, &manifest, parse("data: {a: '2'}"), Timing::Race);
    assert_eq!(scripted(once, &[deploy(&manifest), race, Event::Redeploy]), []);
}

#[test]
fn an_earlier_tool_only_sets_the_scene() {
    let earlier =
        Event::Switch(reconcile_sim_simulator::strategy::built_in().iter().find(|tool| tool.name == "replace"));
    let (with, without) = (config("data: {a: '1', k: v}"), config("data: {k: v}"));
    let adopted = [earlier.clone(), deploy(&with), Event::Switch(None), Event::Redeploy];
    assert_eq!(codes("client-side-apply", &adopted), NONE);
    assert_eq!(
        codes("dry-run-apply", &[earlier.clone(), deploy(&with), Event::Switch(None), deploy(&without)]),
        ["stale-field"]
    );
    assert_eq!(codes("dry-run-apply", &[deploy(&with), earlier, Event::Redeploy]), ["needless-write"]);
}

#[test]
fn an_absent_object_is_missed() {
    assert_eq!(scripted(|_, _| None, &[deploy(&config(""))]), [(Code::MissedUpdate, 0)]);
}

#[test]
fn an_undeployed_object_is_no_longer_wanted() {
    let run = play("helm3", &[deploy(&config("")), Event::Undeploy(vec![Target::of(&config(""))]), Event::Redeploy]);
    assert_eq!(
        run.operator_writes().map(|write| write.action.nearest_verb()).collect::<Vec<_>>(),
        [Verb::Create, Verb::Delete]
    );
    assert_eq!(run.findings, []);
}

#[test]
fn no_cause_holds_a_secret_value() {
    let secret = |value: &str| object("v1", "Secret", &format!("stringData: {{k: {value}}}"));
    let events = [
        deploy(&secret("hunter1")),
        insist(&secret("x"), "data: {k: aHVudGVyMw==, o: aHVudGVyMw==}"),
        deploy(&secret("hunter2")),
    ];
    let mut fields = 0;
    for strategy in reconcile_sim_simulator::strategy::built_in() {
        for field in play(strategy.name, &events).findings.iter().flat_map(|finding| &finding.fields) {
            let text = format!("{} {}", field.cause, field.fix);
            assert!(!text.contains("hunter") && !text.contains("aHVud"), "{text}");
            fields += 1;
        }
    }
    assert!(fields > 25);
}
