//! `sim check`, and living with known findings.

use crate::sandbox::{KEY_REMOVED, Sandbox};

const V1: &str = include_str!("../../examples/releases/v1.yaml");
const V2: &str = include_str!("../../examples/releases/v2.yaml");
const UPGRADE: &str = "check v1.yaml v2.yaml --db :memory:";

fn releases() -> Sandbox {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.write("v1.yaml", V1);
    sandbox.write("v2.yaml", V2);
    sandbox
}

#[test]
fn the_report_points_into_the_files() {
    let sandbox = releases();
    for (name, flags) in
        [("check-helm3", "--strategy helm3"), ("check-switch", "--strategy dry-run-apply --switch-from helm3")]
    {
        let output = sandbox.sim(&format!("{UPGRADE} {flags}"));
        assert_eq!((output.status, output.stderr.as_str()), (1, ""));
        insta::with_settings!({snapshot_path => "../../snapshots/reports", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(name, output.stdout);
        });
    }
    let json = sandbox.sim(&format!("{UPGRADE} --strategy helm3 --format json")).json();
    let field = &json["runs"][0]["findings"][0]["fields"][0];
    assert_eq!((field["file"].as_str(), field["line"].as_u64()), (Some("v2.yaml"), Some(24)));
}

#[test]
fn with_no_strategy_a_pass_says_how_little_it_means() {
    let output = releases().sim(UPGRADE);
    assert_eq!(output.status, 0);
    assert!(output.stdout.contains("Status 0 means only that some strategy is clean"), "{output:?}");
}

#[test]
fn a_file_gives_the_same_result_however_it_was_saved() {
    let sandbox = releases();
    let objects = |bytes: &[u8]| {
        sandbox.write("saved", bytes);
        let output = sandbox
            .command("check - --strategy helm3 --db j.db")
            .stdin(std::fs::File::open(sandbox.path("saved")).unwrap())
            .output()
            .unwrap();
        (output.status.code(), sandbox.rows("j.db", "name, patch", "writes WHERE run = (SELECT max(run) FROM runs)"))
    };
    let clean = objects(V2.as_bytes());
    assert_eq!((clean.0, clean.1.len()), (Some(1), 9));
    let marked = format!("\u{feff}{}", V2.replace('\n', "\r\n"));
    assert_eq!(objects(marked.as_bytes()), clean);
    assert_eq!(objects(&marked.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()), clean);
    assert_eq!(objects(format!("---\n---\n# none\n---\n{V2}---\n").as_bytes()), clean);
}

#[test]
fn a_kustomization_that_changes_objects_must_be_built() {
    let sandbox = releases();
    std::fs::create_dir(sandbox.path("app")).unwrap();
    sandbox.write("app/all.yaml", V1);
    sandbox.write("app/kustomization.yaml", "resources: [./all.yaml]\n");
    assert_eq!(sandbox.sim("check app --strategy helm3 --db :memory:").status, 0);
    sandbox.write("app/kustomization.yaml", "resources: [all.yaml]\nnamePrefix: x-\n");
    sandbox
        .sim("check app --db :memory:")
        .assert_refused("kustomization.yaml:2: namePrefix: this kustomization must be built first");
}

#[test]
fn a_journal_that_helm_would_pack_is_warned_of() {
    let sandbox = releases();
    let warns =
        |flags: &str| sandbox.sim(&format!("check v1.yaml --strategy helm3 {flags}")).stderr.contains(".helmignore");
    assert!(!warns(""));
    sandbox.write("Chart.yaml", "name: web\n");
    assert!(warns("") && !warns("--db :memory:"));
    sandbox.write(".helmignore", ".git/\n.sim/\n");
    assert!(!warns(""));
}

#[test]
fn a_finding_can_be_ignored_by_its_path() {
    let status = |rule: &str| releases().sim(&format!("{UPGRADE} --strategy helm3 --ignore {rule}")).status;
    assert_eq!(status("needless-write:Deployment@.spec.template.spec.containers[*].resources"), 0);
    assert_eq!(status("needless-write:Deployment@.spec.replicas"), 1);
}

#[test]
fn a_baseline_lets_only_new_findings_fail() {
    let sandbox = releases();
    let check = |flags: &str| sandbox.sim(&format!("{UPGRADE} --strategy helm3 --baseline known.json {flags}"));
    check("").assert_refused("known.json: cannot be read");
    assert_eq!(check("--update-baseline").status, 0);
    assert_eq!(sandbox.read("known.json"), include_bytes!("../fixtures/baseline-1.json"));

    sandbox.write("v2.yaml", format!("# Lines move.\n{V2}"));
    assert_eq!(check("").status, 0);
    sandbox.write("v2.yaml", V2.replace("cpu: 1000m", "memory: 1024Mi"));
    let output = check("");
    assert_eq!(output.status, 1);
    assert!(output.stdout.contains("limits.memory") && output.stdout.contains("No longer found: 1 line"), "{output:?}");
}

#[test]
fn only_a_baseline_is_replaced_by_one() {
    let sandbox = releases();
    sandbox.sim(&format!("{UPGRADE} --baseline t.yaml --update-baseline")).assert_refused("this is not a baseline");
    assert_eq!(sandbox.read("t.yaml"), KEY_REMOVED.as_bytes());
}

#[test]
fn the_published_schema_is_the_programs_and_fits_every_trace() {
    let schema = releases().sim("schema");
    assert_eq!(schema.stdout, include_str!("../../docs/trace.schema.json"), "run `just snapshots`");
    let (mut schemas, mut compiler) = (boon::Schemas::new(), boon::Compiler::new());
    compiler.add_resource("urn:trace", schema.json()).unwrap();
    let compiled = compiler.compile("urn:trace", &mut schemas).unwrap();
    for file in std::fs::read_dir(crate::sandbox::TRACES).unwrap() {
        let mut trace: serde_json::Value =
            serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        schemas.validate(&trace, compiled).unwrap();
        trace["events"][0]["timming"] = "race".into();
        assert!(schemas.validate(&trace, compiled).is_err());
    }
}
