use reconcile_sim_tree::FieldPath;

use super::*;

fn rollout(texts: &[&str]) -> Result<Rollout, Diagnostic> {
    let release = |(index, text): (usize, &&str)| {
        Source::parse(&format!("v{}.yaml", index + 1), text.as_bytes()).map(Release::from)
    };
    Rollout::on(Kubernetes::default(), &texts.iter().enumerate().map(release).collect::<Result<Vec<_>, _>>()?, None)
}

fn outline(texts: &[&str]) -> Vec<String> {
    let describe = |event: &Event| {
        let targets = match event {
            Event::Deploy(objects) => objects.iter().map(Target::of).collect(),
            Event::Undeploy(targets) => targets.clone(),
            Event::Write(request, _) => vec![request.target.clone()],
            _ => Vec::new(),
        };
        format!("{} {}", event.name(), targets.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "))
    };
    rollout(texts).unwrap().trace.history.events.iter().map(describe).collect()
}

const CONFIG: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: shop}\ndata:\n  old: x\n";
const NAMESPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: shop}\n";

#[test]
fn namespaces_go_first_and_what_a_release_drops_is_undeployed() {
    let expected =
        ["deploy Namespace shop, ConfigMap shop/a", "deploy Namespace shop", "undeploy ConfigMap shop/a", "redeploy "];
    assert_eq!(outline(&[&format!("{CONFIG}---\n{NAMESPACE}"), NAMESPACE]), expected);
}

#[test]
fn what_a_release_uses_and_does_not_define_is_there_beforehand() {
    assert_eq!(outline(&[CONFIG, &format!("{CONFIG}---\n{NAMESPACE}")])[0], "write Namespace shop");
    let route = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {generateName: r-}\n";
    let expected = [
        "write CustomResourceDefinition httproutes.gateway.networking.k8s.io",
        "deploy HTTPRoute default/r-00001",
        "redeploy ",
    ];
    assert_eq!(outline(&[route]), expected);
}

#[test]
fn a_removed_field_is_found_in_the_release_that_had_it() {
    let origins = rollout(&[CONFIG, &CONFIG.replace("old", "new")]).unwrap().origins;
    let object =
        Target { api_version: "v1".into(), kind: "ConfigMap".into(), namespace: "shop".into(), name: "a".into() };
    let locate = |path| origins.locate(&object, 2, &FieldPath::of_fields(path)).unwrap().to_string();
    assert_eq!(
        [locate("data.old"), locate("data.new"), locate("data.absent")],
        ["v1.yaml:5", "v2.yaml:5", "v2.yaml:4"]
    );
}

#[test]
fn bad_input_is_placed() {
    let cases = [
        ("# nothing\n", "v1.yaml:1: there is no object in it"),
        ("a: 1\n", "v1.yaml:1: this is not a manifest"),
        ("kind: List\nitems:\n- apiVersion: v1\n", "v1.yaml:3: the object has no kind"),
        (
            &CONFIG.replace("x\n", "yes\n"),
            "v1.yaml:5: data.old: expected a string, but found a value of type boolean; put it in quotes",
        ),
        (&CONFIG.replace("x\n", "{{ .Values.x }}\n"), "v1.yaml:5: this looks like a template that was not rendered"),
        (
            "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n",
            "v1.yaml:1: apiVersion: \"policy/v1beta1\"",
        ),
    ];
    for (text, expected) in cases {
        let error = rollout(&[text]).unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[test]
fn slips_are_warned_of() {
    let warnings = |text: &str| rollout(&[text]).unwrap().warnings.iter().map(ToString::to_string).collect::<Vec<_>>();
    assert_eq!(
        warnings(&format!("{NAMESPACE}{NAMESPACE}")),
        ["v1.yaml:4: a `---` seems to be missing here, so the object above is lost"]
    );
    assert_eq!(
        warnings(&format!("{NAMESPACE}---\n{NAMESPACE}")),
        ["v1.yaml:5: Namespace shop is also at v1.yaml:1; this one wins"]
    );
}
