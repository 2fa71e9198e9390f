//! `sim run`, on a small operator with one bug at a time.

use serde_json::Value;

use crate::operator::{under_sim, under_sim_in};
use crate::sandbox::Sandbox;

/// The quiet is long enough for a busy machine, and these tests mostly sleep.
const FLAGS: &str = "--apply site.yaml --quiet 1500ms";
const SITE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {disk: ssd, zone: a}}";
const NEW_SITE: &str =
    "- {type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {zone: b}}]}";
const WEB: &str = "target: {apiVersion: apps/v1, kind: Deployment, name: web}";

fn with_site(events: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!("events:\n{events}"));
    sandbox.write("site.yaml", SITE);
    sandbox
}

/// The report, and each field of each finding as `code path`.
fn judged(sandbox: &Sandbox, behaviour: &str, flags: &str) -> (Value, Vec<String>) {
    let output = under_sim(sandbox, behaviour, &format!("{FLAGS} {flags}")).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let mut found = Vec::new();
    for finding in report["runs"][0]["findings"].as_array().unwrap() {
        let line = |field: &Value| format!("{} {}", finding["code"].as_str().unwrap(), field["path"].as_str().unwrap());
        found.extend(finding["fields"].as_array().unwrap().iter().map(line));
    }
    assert_eq!(output.status.code(), Some((!found.is_empty() || report["cutShort"].is_string()).into()), "{output:?}");
    (report, found)
}

#[test]
fn a_correct_operator_is_clean_through_every_step() {
    let sandbox = with_site(NEW_SITE);
    let (report, found) = judged(&sandbox, "tidy", "--trace t.yaml --nudge 2 --fresh");
    assert_eq!(found, [""; 0]);
    let steps = ["the start", "event 0 (deploy)", "nudge 1", "nudge 2", "restart 1", "a fresh install"];
    assert_eq!((&report["steps"], &report["runs"][0]["changed"]), (&serde_json::json!(steps), &2.into()));
    assert_eq!(sandbox.rows("j.db", "trace, writer, fixed_point, finished", "runs"), [r#"["t","operator",1,1]"#]);
    let shown = sandbox.sim("show deployment/web --db j.db --format json").json();
    assert_eq!((&shown["status"]["observedGeneration"], &shown["status"]["readyReplicas"]), (&2.into(), &1.into()));
}

#[test]
fn nudges_wake_an_operator_that_always_writes() {
    let (report, found) = judged(&with_site(""), "always-writes", "--nudge 6");
    assert_eq!((found, &report["runs"][0]["fixedPoint"]), (vec!["needless-write ".to_owned()], &false.into()));
}

#[test]
fn a_panic_that_recurs_is_a_finding_though_the_operator_lives_on() {
    let (report, found) = judged(&with_site(""), "recovers", "--nudge 0 --restarts 0");
    assert_eq!(found, ["crashed "]);
    assert!(report["runs"][0]["findings"][0]["fields"][0]["cause"].as_str().unwrap().contains("at site/build.go:42"));
}

#[test]
fn an_operator_that_exits_on_a_fault_is_started_again() {
    let sandbox = with_site(&format!("- {{type: fault, fault: server-error, atStart: true, {WEB}}}"));
    let (report, found) = judged(&sandbox, "gives-up", "--trace t.yaml --nudge 0 --restarts 0");
    assert_eq!((found.len(), &report["runs"][0]["changed"]), (0, &1.into()));
}

#[test]
fn a_restart_must_not_roll_pods() {
    let found = judged(&with_site(""), "stamps-pods", "--nudge 0").1;
    assert_eq!(
        found,
        ["churn", "needless-rollout"].map(|code| format!("{code} .spec.template.metadata.annotations.started"))
    );
}

#[test]
fn a_loop_or_a_fight_ends_the_run_before_the_timeout() {
    let (report, found) = judged(&with_site(""), "counts", "--nudge 0 --restarts 0 --ready never");
    assert_eq!((found, &report["cutShort"]), (vec!["hot-loop .spec.revisionHistoryLimit".to_owned()], &Value::Null));
    let scaler = format!(
        "- {{type: write, manager: hpa, verb: merge-patch, timing: insist, {WEB}, body: {{spec: {{replicas: 3}}}}}}"
    );
    assert_eq!(
        judged(&with_site(&scaler), "pins", "--trace t.yaml --nudge 0 --restarts 0").1,
        ["fight .spec.replicas"]
    );
}

#[test]
fn a_racing_write_lands_between_the_read_and_the_write() {
    let label = "body: {metadata: {labels: {backup: daily}}}";
    let events =
        format!("- {{type: write, manager: backup, verb: merge-patch, timing: race, {WEB}, {label}}}\n{NEW_SITE}");
    let flags = "--trace t.yaml --nudge 0 --restarts 0";
    assert_eq!(judged(&with_site(&events), "unlocked", flags).1, ["clobbered .metadata.labels.backup"]);
    assert_eq!(judged(&with_site(&events), "tidy", flags).1, [""; 0]);
}

#[test]
fn a_fresh_install_shows_what_was_missed_and_left_behind() {
    let flags = "--trace t.yaml --nudge 0 --restarts 0 --fresh";
    let [missed, stale] =
        ["missed-update .spec.template.spec.nodeSelector.zone", "stale-field .spec.template.spec.nodeSelector.disk"];
    assert_eq!(judged(&with_site(NEW_SITE), "only-merges", flags).1, [stale]);
    assert_eq!(judged(&with_site(NEW_SITE), "only-creates", flags).1, [missed, stale]);
}

#[test]
fn what_an_input_owned_goes_with_it() {
    let sandbox = with_site("- {type: undeploy, targets: [{apiVersion: v1, kind: ConfigMap, name: site}]}");
    let (report, _) = judged(&sandbox, "exits", "--trace t.yaml");
    assert_eq!(report["steps"].as_array().unwrap().len(), 2);
    let deleted =
        sandbox.rows("j.db", "kind", "writes WHERE verb = 'delete' AND changed GROUP BY kind ORDER BY min(seq)");
    assert_eq!(deleted, [r#"["ConfigMap"]"#, r#"["Deployment"]"#, r#"["ReplicaSet"]"#, r#"["Pod"]"#]);
}

#[test]
fn a_key_with_no_value_in_an_input_is_left_out() {
    let sandbox = with_site(NEW_SITE);
    sandbox.write(
        "queue.yaml",
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: queues.example.com},
  spec: {group: example.com, scope: Namespaced, names: {kind: Queue, plural: queues}, versions: [{name: v1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {tls: {type: object}}}}}}}]}}
---
{apiVersion: example.com/v1, kind: Queue, metadata: {name: orders}, spec: {tls: }}",
    );
    judged(&sandbox, "tidy", "--apply queue.yaml --nudge 0 --restarts 0");
    assert_eq!(sandbox.sim("show queue/orders --db j.db --format json").json()["spec"], serde_json::json!({}));
}

#[test]
fn the_timeout_reports_what_is_known() {
    let output = under_sim(&with_site(""), "tidy", "--apply site.yaml --quiet 1h --timeout 4s").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), &report["runs"][0]["fixedPoint"]), (Some(1), &false.into()));
    assert!(report["cutShort"].as_str().unwrap().ends_with("the last write was to Deployment default/web"));
}

#[test]
fn every_format_says_whether_the_command_was_stopped() {
    let flags = format!("{FLAGS} --nudge 0 --restarts 0");
    let notice = "The command was still running, and was stopped.";
    for (format, sign) in [("text", notice), ("markdown", notice), ("junit", notice), ("json", r#""stopped": true"#)] {
        for (behaviour, is_stopped) in [("tidy", true), ("exits", false)] {
            let output = under_sim_in(format, &with_site(""), behaviour, &flags).output().unwrap();
            let says_so = String::from_utf8_lossy(&output.stdout).contains(sign);
            assert_eq!((output.status.code(), says_so), (Some(0), is_stopped), "{output:?}");
        }
    }
}

#[test]
fn there_is_no_empty_pass() {
    let sandbox = with_site("- {type: switch}");
    sandbox.write("fails", "echo no luck; exit 3");
    sandbox.sim("run -- sh fails").assert_refused("sh fails failed (exit status: 3); its last output: no luck");
    sandbox.sim("run -- true").assert_refused("true wrote nothing");
    sandbox.sim("run --timeout 100ms -- sleep 600").assert_refused("sleep wrote nothing");
    sandbox.sim("run -- ./absent").assert_refused("cannot start ./absent");
    sandbox.sim("run --trace t.yaml -- true").assert_refused("events[0]: only `sim replay` can play a switch");
}

#[test]
fn the_command_cannot_find_another_cluster() {
    let names = ["KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_MASTER", "HELM_KUBEAPISERVER", "KUBECACHEDIR"];
    let output = with_site("").command("run -- env").envs(names.map(|name| (name, "production"))).output().unwrap();
    let shown = String::from_utf8_lossy(&output.stderr);
    assert!(shown.contains("SIM_OTHER_KUBECONFIG=") && !shown.contains("=production"), "{shown}");
}

#[cfg(target_os = "linux")]
#[test]
fn no_child_outlives_the_run() {
    use std::process::{Command, Stdio};

    use crate::client::{signal, wait_for_file};

    for (ending, launcher) in [("INT", "setsid"), ("TERM", ""), ("KILL", "")] {
        let sandbox = with_site("");
        sandbox.write("parent", format!("{launcher} sh -c 'echo $$ > id; mv id child; exec sleep 600' & wait"));
        let mut sim =
            sandbox.command("run -- sh parent").env("TMPDIR", sandbox.path("")).stderr(Stdio::null()).spawn().unwrap();
        wait_for_file(&sandbox.path("child"), &mut sim);
        let child = String::from_utf8(sandbox.read("child")).unwrap();
        assert!(signal(ending, sim.id()));
        sim.wait().unwrap();
        // After KILL it is the watchdog's turn, and then the child may stay a zombie.
        let is_gone =
            "for _ in $(seq 500); do grep -q '^State:.[^Z]' /proc/$0/status || exit 0; sleep 0.02; done; exit 1";
        assert!(
            Command::new("sh").args(["-c", is_gone, child.trim()]).stderr(Stdio::null()).status().unwrap().success(),
            "{ending}"
        );
    }
}

#[test]
fn an_account_must_be_among_the_inputs_and_its_forbidden_read_is_a_finding() {
    let sandbox = with_site("");
    sandbox.write("account.yaml", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}}");
    sandbox.sim("run --apply account.yaml --as default/robt -- true").assert_refused("they have default/robot");
    sandbox.sim("run --as robot -- true").assert_refused("namespace and name");
    let (report, found) = judged(&sandbox, "exits", "--apply account.yaml --as default/robot");
    assert_eq!((found, &report["unusedPermissions"]), (vec!["rejected ".to_owned(); 2], &serde_json::json!([])));
    let id = report["runs"][0]["findings"][0]["id"].as_str().unwrap();
    assert!(sandbox.sim(&format!("explain {id} --db j.db")).stdout.contains(r#"verbs: ["get"]"#));
}
