use reconcile_sim_tree::{tree, yaml};

use super::*;

fn parse(text: &str) -> Value {
    yaml::parse(text).unwrap().value
}

fn deployment(name: &str, containers: &str) -> Value {
    parse(&format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {name}, namespace: system}}, spec: {{template: {{
          metadata: {{labels: {{app: {name}}}}}, spec: {{serviceAccountName: {name}, containers: [{containers}]}}}}}}}}"
    ))
}

/// A CRD, and what lets the Deployment `operator` watch it.
fn definition_and_role() -> Vec<Value> {
    let texts = [
        "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
          spec: {group: example.com, names: {kind: Site, plural: sites}}}",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: sites},
          rules: [{apiGroups: [example.com], verbs: [watch]}]}",
        "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: sites},
          subjects: [{kind: ServiceAccount, name: operator, namespace: system}]}",
    ];
    texts.map(parse).into()
}

fn setup(command: &str, deployment: Option<&str>, inputs: &[Value], own: &[(&str, &str)]) -> Result<Setup, Error> {
    let command: Vec<_> = command.split(' ').map(OsString::from).collect();
    let environment = &own.iter().map(|(name, value)| (name.into(), value.into())).collect();
    Setup::of(&Given { command: &command, environment, deployment, inputs, events: &[] })
}

/// The container's name, `none`, or `unclear` if there is a warning.
fn chosen(command: &str, inputs: &[Value]) -> String {
    let setup = setup(command, None, inputs, &[]).unwrap();
    match setup.notes.first() {
        Some(note) => note.split('"').nth(1).unwrap().into(),
        None if setup.warnings.is_empty() => "none".into(),
        None => "unclear".into(),
    }
}

#[test]
fn the_container_is_chosen_by_name_and_then_by_role() {
    let mut inputs = definition_and_role();
    inputs.extend([
        deployment("operator", "{name: proxy, image: proxy}, {name: manager, command: [/manager], image: sites}"),
        deployment("agent", "{name: agent, command: [/manager, agent]}"),
        deployment("web", "{name: web, image: 'localhost:5000/team/web:1@sha256:0'}"),
        deployment("tools", "{name: a, image: bitnami/kubectl}, {name: b, command: [sh]}, {name: c, image: python3}"),
        deployment("script", "{name: script, command: [python], args: [/app/Cargo.toml]}"),
    ]);
    for (command, container) in [
        ("bin/manager", "manager"),
        ("bin/web", "web"),
        ("bin/renamed", "manager"),
        ("go run ./cmd", "manager"),
        // Any file of the crate's will do for a script.
        ("python3 Cargo.toml", "unclear"),
        ("timeout 9 kubectl apply -f Cargo.toml", "none"),
        ("sh -c deploy", "unclear"),
        ("kubectl apply", "none"),
        ("/usr/bin/helm3 install manager", "none"),
    ] {
        assert_eq!(chosen(command, &inputs), container, "{command}");
    }
    let without_role = &inputs[3..];
    assert_eq!(chosen("python3.13 -u Cargo.toml", without_role), "script");
    assert_eq!(chosen("python3 src/lib.rs Cargo.toml", without_role), "none");
}

#[test]
fn an_operand_is_not_taken_for_the_operator() {
    let mut inputs = definition_and_role();
    inputs.push(deployment("web", "{name: web, command: [/serve], image: manager}"));
    assert_eq!(chosen("bin/manager", &inputs), "none");
}

#[test]
fn a_script_is_not_taken_for_an_operator_of_another_name() {
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, "#!/bin/sh\n").unwrap();
    let mut inputs = definition_and_role();
    inputs.push(deployment("operator", "{name: manager}"));
    assert_eq!(chosen(script.path().to_str().unwrap(), &inputs), "unclear");
}

#[test]
fn the_user_decides_between_equals() {
    let inputs = [
        deployment("one", "{name: first, command: [/manager]}"),
        deployment("two", "{name: second, command: [/manager]}, {name: third}"),
    ];
    assert_eq!(chosen("manager", &inputs), "unclear");
    let named = |name| setup("manager", Some(name), &inputs, &[]).map(|it| it.notes.concat());
    assert!(named("one").unwrap().contains(r#""first""#));
    assert!(named("two/third").unwrap().contains(r#""third""#));
    assert!(named("two").unwrap_err().to_string().contains("could be"));
    assert!(named("one/third").unwrap_err().to_string().contains("no such"));
}

fn with_variables(fields: &str, own: &[(&str, &str)]) -> (String, Vec<String>) {
    let inputs = [
        deployment("operator", &format!("{{name: manager, command: [/manager], {fields}}}")),
        parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: other}, data: {A: wrong}}"),
        parse("{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: system}, data: {A: a, PRELOAD: $(A)}}"),
        parse(
            "{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: system},
              data: {one: aHVudGVyMg==, two: b2xk, bad: hunter2!, nul: AA==}, stringData: {two: new}}",
        ),
    ];
    let Setup { variables, warnings, notes, .. } = setup("manager", None, &inputs, own).unwrap();
    assert!(!format!("{warnings:?}{notes:?}").contains("hunter2"));
    (variables.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" "), warnings)
}

#[test]
fn variables_come_from_values_fields_and_other_inputs() {
    let fields = r#"envFrom: [{configMapRef: {name: c}}, {secretRef: {name: absent, optional: true}}], env: [
        {name: B, value: "$(A)|$$(A)|$(Z)|$A|$(A"},
        {name: C, valueFrom: {secretKeyRef: {name: s, key: one}}},
        {name: D, valueFrom: {secretKeyRef: {name: s, key: two}}},
        {name: A, valueFrom: {configMapKeyRef: {name: c, key: absent, optional: true}}},
        {name: E, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}},
        {name: F, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}},
        {name: G, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}},
        {name: H, valueFrom: {fieldRef: {fieldPath: metadata.name}}},
        {name: Z}]"#;
    let expected =
        "A=a B=a|$(A)|$(Z)|$A|$(A C=hunter2 D=new E=system F=operator G=reconcile-sim H=operator-0 PRELOAD=$(A) Z=";
    assert_eq!(with_variables(fields, &[]), (expected.into(), Vec::new()));
}

#[test]
fn the_users_variables_win_and_are_not_otherwise_read() {
    let fields = r#"env: [{name: A, value: a}, {name: B, value: "$(A) $(TOKEN)"}]"#;
    assert_eq!(with_variables(fields, &[("A", "mine"), ("TOKEN", "t")]), ("B=mine $(TOKEN)".into(), Vec::new()));
}

#[test]
fn what_cannot_be_set_is_a_warning() {
    let reserved =
        "KUBECONFIG KUBERNETES_SERVICE_HOST HELM_KUBEAPISERVER SIM_OTHER_KUBECONFIG https_proxy PATH HOME TMPDIR";
    let mut cases: Vec<_> = reserved.split(' ').map(|name| format!("{{name: {name}, value: hunter2}}")).collect();
    for source in [
        "secretKeyRef: {name: s, key: bad}",
        "secretKeyRef: {name: s, key: nul}",
        "secretKeyRef: {name: s, key: absent}",
        "configMapKeyRef: {name: absent, key: A}",
        "resourceFieldRef: {resource: limits.cpu}",
    ] {
        cases.push(format!("{{name: A, valueFrom: {{{source}}}}}"));
    }
    cases.push("{name: A=B, value: c}".into());
    cases.push(format!("{{name: A, value: a}}{}", r#", {name: A, value: "$(A)$(A)"}"#.repeat(64)));
    for case in cases {
        let (variables, warnings) = with_variables(&format!("env: [{case}]"), &[]);
        assert_eq!((variables.as_str(), warnings.len()), ("", 1), "{case}");
    }
    assert_eq!(with_variables("envFrom: [{prefix: LD_, configMapRef: {name: c}}]", &[]).0, "");
}

/// The local ports and the late kinds, for one Service and a configuration with these webhooks.
fn routed(service_spec: &str, webhooks: &str, own: &[(&str, &str)]) -> (Vec<u16>, usize) {
    let mut inputs = definition_and_role();
    inputs.extend([
        deployment("operator", "{name: manager, ports: [{name: hooks, containerPort: 9444}]}"),
        tree!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "hooks", "namespace": "system"},
            "spec": parse(service_spec)}),
        tree!({"kind": "MutatingWebhookConfiguration", "webhooks": parse(&format!("[{webhooks}]"))}),
    ]);
    let setup = setup("manager", None, &inputs, own).unwrap();
    (setup.routes.iter().map(|route| route.local_port).collect(), setup.late_kinds.len())
}

#[test]
fn only_a_service_that_selects_the_operator_and_has_a_webhook_is_routed() {
    let hook = "{clientConfig: {service: {namespace: system, name: hooks}},
        rules: [{operations: [CREATE], apiGroups: [example.com], resources: [sites]}]}";
    let service = "{selector: {app: operator}, ports: [{port: 443, targetPort: 9443}, {port: 8443}]}";
    assert_eq!(routed(service, hook, &[]), (vec![9443], 1));
    assert_eq!(routed(&service.replace("9443", "hooks"), hook, &[]), (vec![9444], 1));
    assert_eq!(routed(service, &hook.replace("hooks", "hooks, port: 8443"), &[]), (vec![8443], 1));
    assert_eq!(routed(service, &hook.replace("CREATE", "UPDATE"), &[]), (vec![9443], 0));
    assert_eq!(routed(service, &hook.replace("sites", "pods"), &[]), (vec![9443], 0));

    let none = (Vec::new(), 0);
    assert_eq!(routed(&service.replace("9443", "absent"), hook, &[]), none);
    assert_eq!(routed(&service.replace("operator", "web"), hook, &[]), none);
    assert_eq!(routed(&service.replace("app: operator", ""), hook, &[]), none);
    assert_eq!(routed(service, "", &[]), none);
    assert_eq!(routed(service, hook, &[("ENABLE_WEBHOOKS", "false")]), none);
    assert_eq!(routed(service, &format!("{hook}, {{clientConfig: {{url: 'https://localhost:9443/a'}}}}"), &[]), none);
}
