//! An operator whose roles are enforced.

use reconcile_sim_apiserver::{User, Verb};
use reconcile_sim_live::{Outcome, Plan};
use reconcile_sim_tree::{Value, tree};

use crate::operator::{Controller, NONE, Reconcile, first_cause, lines, plan};

fn rbac(kind: &str, name: &str, mut rest: Value) -> Value {
    rest.set("apiVersion", "rbac.authorization.k8s.io/v1");
    rest.set("kind", kind);
    rest.set("metadata.name", name);
    rest.set("metadata.namespace", (!kind.starts_with("Cluster")).then_some("default"));
    rest
}

fn rule(group: &str, resource: &str, verbs: &str) -> Value {
    tree!({"apiGroups": [group], "resources": [resource], "verbs": Value::list(verbs.split(' '))})
}

/// The rules reach the account through the default role `view`, which gathers them.
async fn with_rules(rules: &[Value], reconcile: fn(&Reconcile)) -> Outcome {
    let labels = tree!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let role = rbac("ClusterRole", "more", tree!({"metadata": {"labels": labels}, "rules": Value::list(rules)}));
    let subjects = tree!([{"kind": "ServiceAccount", "name": "robot"}]);
    let binding =
        rbac("RoleBinding", "b", tree!({"roleRef": {"kind": "ClusterRole", "name": "view"}, "subjects": subjects}));
    let plan = Plan { inputs: [plan().inputs, vec![role, binding]].concat(), ..plan() };
    Controller::new(&["site"], reconcile).outcome_as(Some(User::service_account("default", "robot")), &plan).await
}

fn copy_settings(it: &Reconcile) {
    it.ensure("child", it.get("settings")["data"].clone());
}

#[tokio::test(start_paused = true)]
async fn a_forbidden_write_is_one_finding_that_gives_the_rule() {
    let outcome = with_rules(&[], copy_settings).await;
    assert_eq!(lines(&outcome), ["rejected child"]);
    let fix = &outcome.findings[0].fields[0].fix;
    assert!(fix.starts_with(r#"add {apiGroups: [""], resources: ["configmaps"], verbs: ["create"]}"#), "{fix}");
    assert_eq!((outcome.findings[0].writes.is_empty(), outcome.summary.made.len()), (false, 0));
}

#[tokio::test(start_paused = true)]
async fn what_was_granted_and_not_used_is_listed() {
    let outcome = with_rules(&[rule("", "configmaps", "create delete")], copy_settings).await;
    assert_eq!(lines(&outcome), NONE);
    let unused = outcome.summary.unused_permissions.unwrap();
    let verbs: Vec<_> = unused.iter().filter(|it| it.resource == "configmaps").map(|it| it.verb.as_str()).collect();
    assert_eq!(verbs, ["delete", "list"]);
}

#[tokio::test(start_paused = true)]
async fn a_role_that_it_makes_may_hold_only_what_it_has() {
    let grant_secrets = |it: &Reconcile| {
        it.write(Verb::Create, &rbac("Role", "reader", tree!({"rules": [rule("", "secrets", "get")]})));
    };
    let roles = rule("rbac.authorization.k8s.io", "roles", "create");
    let outcome = with_rules(std::slice::from_ref(&roles), grant_secrets).await;
    assert!(first_cause(&outcome).ends_with("itself may not do: get secrets in the namespace default"));

    let outcome = with_rules(&[roles, rule("", "secrets", "get")], grant_secrets).await;
    assert_eq!(lines(&outcome), NONE);
    assert!(outcome.summary.unused_permissions.unwrap().iter().all(|it| it.resource != "secrets"));
}
