//! `sim fuzz -- COMMAND`: its wiring. The search itself is tested on a task, in `crates/live`.

use serde_json::{Value, json};

use crate::operator::under;
use crate::sandbox::Sandbox;

const SITE: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: site}, data: {disk: ssd}}";
const SCHEMA: &str = "{type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}";

fn with_inputs(schema: &str, size: &str) -> Sandbox {
    let definition = format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: zones.example.com}},
            spec: {{group: example.com, scope: Cluster, names: {{kind: Zone, plural: zones}},
                versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]}}}}"
    );
    let sample = format!("{{apiVersion: example.com/v1, kind: Zone, metadata: {{name: a}}, spec: {{size: {size}}}}}");
    let sandbox = Sandbox::with("events: []");
    sandbox.write("in.yaml", format!("---\n{definition}\n---\n{sample}\n---\n{SITE}\n"));
    sandbox
}

#[test]
fn a_failure_is_written_journalled_and_fails_again_under_sim_run() {
    let sandbox = with_inputs(SCHEMA, "1");
    let flags = "--apply in.yaml --quiet 1s --db j.db --format json";
    let search = format!("fuzz {flags} --seed 1 --cases 2 --jobs 1 --fail-fast --out found");
    let output = under(&sandbox, &search, "always-writes").output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let failure = &report["failures"][0];
    assert_eq!((output.status.code(), &failure["code"]), (Some(1), &json!("needless-write")), "{report}");
    assert_eq!((&failure["steps"], &report["coverage"]["fields"]), (&json!([]), &json!(1)));
    assert_eq!(report["runs"][0]["findings"][0]["id"], failure["id"]);
    assert_eq!(sandbox.rows("j.db", "DISTINCT code, kind", "findings"), [r#"["needless-write","Deployment"]"#]);

    let replay = format!("run {flags} --fresh --trace {}", failure["file"].as_str().unwrap());
    assert_eq!(under(&sandbox, &replay, "always-writes").output().unwrap().status.code(), Some(1));
}

#[test]
fn every_format_tells_the_coverage_of_a_clean_search() {
    for format in ["text", "markdown", "junit"] {
        let search =
            format!("fuzz --apply in.yaml --quiet 1s --seed 1 --cases 2 --jobs 1 --db :memory: --format {format}");
        let output = under(&with_inputs(SCHEMA, "1"), &search, "tidy").output().unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(output.status.success() && text.contains("Changed 1 of 1 field."), "{output:?}");
    }
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let sandbox = with_inputs(SCHEMA, "1");
    sandbox.write("site.yaml", SITE);
    sandbox.write("fails", "echo no luck; exit 3");
    for (arguments, cause) in [
        ("--apply in.yaml -- ./absent", "cannot start ./absent"),
        ("--apply in.yaml -- sh fails", "its last output: no luck"),
        ("--apply in.yaml -- true", "true wrote nothing"),
        ("--apply site.yaml -- true", "there is no custom resource to change"),
    ] {
        sandbox.sim(&format!("fuzz {arguments}")).assert_refused(cause);
    }
    with_inputs(SCHEMA, "big").sim("fuzz --apply in.yaml -- true").assert_refused("spec.size");
    let free_form = "{type: object, x-kubernetes-preserve-unknown-fields: true}";
    with_inputs(free_form, "1").sim("fuzz --apply in.yaml -- true").assert_refused("schema");
}

#[test]
fn the_flags_of_the_two_sorts_of_search_do_not_mix() {
    let sandbox = with_inputs(SCHEMA, "1");
    for flags in ["--time 1s", "--quiet 1s", "--apply in.yaml", "--apply in.yaml --strategy helm3 -- true"] {
        let output = sandbox.command(&format!("fuzz {flags}")).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{flags}");
    }
    let after_dashes = sandbox.command("fuzz --seed 1 --cases 1 --db :memory: -- in.yaml").output().unwrap();
    assert!(after_dashes.status.success(), "{after_dashes:?}");
}
