//! `sim check --tool`, under the tools that are models. `checks/cases` has Helm, and `checks/manual_check.py` has git.

use crate::sandbox::{Output, Sandbox};

const CONFIG: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {mode: a}}";
const CLAIM: &str = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, annotations: {MARK}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
const JOB: &str = "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {MARK}},
  spec: {template: {spec: {restartPolicy: Never, containers: [{name: migrate, image: 'migrate:1'}]}}}}";
const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
  spec: {replicas: 3, selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}},
  spec: {containers: [{name: web, image: 'web:1', envFrom: [{configMapRef: {name: app}}]}]}}}}";
const AUTOSCALER: &str = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web},
  spec: {maxReplicas: 9, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}";

fn check_in(sandbox: &Sandbox, flags: &str, releases: &[&[&str]]) -> Output {
    let mut command = format!("check {flags}");
    for (index, objects) in releases.iter().enumerate() {
        sandbox.write(&format!("v{}.yaml", index + 1), objects.join("\n---\n").replace("MARK", ""));
        command += &format!(" v{}.yaml", index + 1);
    }
    sandbox.sim(&command)
}

fn check(flags: &str, releases: &[&[&str]]) -> Output {
    check_in(&Sandbox::with(""), flags, releases)
}

#[track_caller]
fn assert_says(output: &Output, status: i32, text: &str) {
    let unwrapped = output.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(output.status == status && unwrapped.contains(text), "{text} is not in {output:?}");
}

#[test]
fn a_dropped_claim_is_lost_unless_it_was_marked_as_the_fix_says() {
    for (tool, mark) in [
        ("--tool flux", "kustomize.toolkit.fluxcd.io/prune: disabled"),
        ("--tool argocd", "argocd.argoproj.io/sync-options: Prune=false,Delete=false"),
    ] {
        let dropped = check(tool, &[&[CLAIM, CONFIG], &[CONFIG]]);
        assert_says(&dropped, 1, "destructive-change in PersistentVolumeClaim default/data, the upgrade to v2.yaml");
        assert_says(&dropped, 1, mark);
        let marked = CLAIM.replace("MARK", &format!("{}'", mark.replace(": ", ": '")));
        assert_says(&check(tool, &[&[&marked, CONFIG], &[CONFIG]]), 0, "It leaves behind PersistentVolumeClaim");
    }
    assert_says(&check("--tool kubectl", &[&[CLAIM, CONFIG], &[CONFIG]]), 0, "It leaves behind");
}

#[test]
fn a_jobs_new_image_is_refused_unless_it_is_marked_as_the_fix_says() {
    for (tool, mark) in [
        ("--tool flux", "kustomize.toolkit.fluxcd.io/force: enabled"),
        ("--tool argocd", "argocd.argoproj.io/sync-options: Replace=true,Force=true"),
    ] {
        let later = JOB.replace("migrate:1", "migrate:2");
        assert_says(&check(tool, &[&[JOB], &[&later]]), 1, mark);
        let marked = later.replace("MARK", &format!("{}'", mark.replace(": ", ": '")));
        assert_says(&check(tool, &[&[JOB], &[&marked]]), 0, "It deletes Job default/migrate");
    }
}

#[test]
fn a_job_that_expires_may_change() {
    for (ttl, status) in [(0, 0), (86_400, 1)] {
        let job = JOB.replace("spec: {template", &format!("spec: {{ttlSecondsAfterFinished: {ttl}, template"));
        assert_says(&check("--tool kubectl", &[&[&job], &[&job.replace("migrate:1", "migrate:2")]]), status, "kubectl");
    }
}

#[test]
fn a_default_inside_a_list_keeps_argo_cd_out_of_sync_until_either_fix() {
    let definition = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: paths.demo.example},
      spec: {group: demo.example, scope: Namespaced, names: {kind: Path, plural: paths}, versions: [{name: v1, served: true,
      storage: true, schema: {openAPIV3Schema: {type: object, properties: {rules: {type: array, items: {type: object,
      properties: {host: {type: string}, weight: {type: integer, default: 1}}}}}}}}]}}";
    let path = "{apiVersion: demo.example/v1, kind: Path, rules: [{host: a}],
      metadata: {name: shop, annotations: {argocd.argoproj.io/sync-options: ServerSideApply=true}}}";
    let sandbox = Sandbox::with("");
    let report = check_in(&sandbox, "--tool argocd --format json", &[&[definition, path]]).json();
    let field = &report["runs"][0]["findings"][0]["fields"][0];
    assert!(field["cause"].as_str().unwrap().contains("stays OutOfSync"), "{field}");

    assert_says(
        &check("--tool argocd", &[&[definition, &path.replace("host: a", "host: a, weight: 1")]]),
        0,
        "no findings",
    );
    write_application(&sandbox, field["fix"].as_str().unwrap().split('`').nth(1).unwrap());
    assert_says(&check_in(&sandbox, "--tool argocd --application app.yaml", &[&[definition, path]]), 0, "no findings");
}

fn write_application(sandbox: &Sandbox, spec: &str) {
    let head = "apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}";
    sandbox.write("app.yaml", format!("{{{head}, spec: {{{spec}}}}}"));
}

#[test]
fn argo_cd_stops_fighting_an_autoscaler_with_the_application_that_the_fix_gives() {
    let (sandbox, release): (_, &[&str]) = (Sandbox::with(""), &[CONFIG, DEPLOYMENT, AUTOSCALER]);
    let report = check_in(&sandbox, "--tool argocd --format json", &[release]).json();
    let findings = report["runs"][0]["findings"].as_array().unwrap();
    let fix = findings.iter().find(|it| it["code"] == "fight").unwrap()["fields"][0]["fix"].as_str().unwrap();
    let spec =
        format!("{}, syncPolicy: {{syncOptions: [RespectIgnoreDifferences=true]}}", fix.split('`').nth(1).unwrap());
    write_application(&sandbox, &spec);
    assert_says(&check_in(&sandbox, "--tool argocd --application app.yaml", &[release]), 0, "OK ");
}

#[test]
fn what_is_dropped_or_left_out_is_told() {
    assert_says(
        &check("--tool flux", &[&[CONFIG, DEPLOYMENT], &[DEPLOYMENT]]),
        1,
        "Deployment default/web still refers to it",
    );
    let unscaled = DEPLOYMENT.replace("replicas: 3, ", "");
    assert_says(&check("--tool kubectl", &[&[DEPLOYMENT], &[&unscaled]]), 1, "falls from 3 to the default of 1");

    let user = DEPLOYMENT.replace(
        "envFrom: [{configMapRef: {name: app}}]",
        "env: [{name: M, valueFrom: {configMapKeyRef: {name: app, key: mode}}}]",
    );
    let [null, empty] = ["null", "''"].map(|value| CONFIG.replace("mode: a", &format!("mode: {value}")));
    assert_says(&check("--tool kubectl", &[&[CONFIG, &user], &[&null, &user]]), 1, "takes for a removal");
    assert_says(&check("--tool kubectl", &[&[CONFIG, &user], &[&empty, &user]]), 0, "OK ");

    let newer = DEPLOYMENT.replace("web:1", "web:2");
    let report = check("--tool flux --format json", &[&[DEPLOYMENT, JOB], &[&newer, CONFIG]]).json();
    let kinds = ["created", "changed", "deleted", "restarted"].map(|key| report[key][0]["kind"].as_str());
    assert_eq!(kinds, ["ConfigMap", "Deployment", "Job", "Deployment"].map(Some));
}

#[test]
fn what_was_not_checked_is_in_the_verdict_of_every_format() {
    let release =
        "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: db}, spec: {a: '${SIZE}'}}";
    let secret =
        "{apiVersion: v1, kind: Secret, metadata: {name: key}, data: {a: 'ENC[AES256_GCM,data:x]'}, sops: {mac: x}}";
    for format in ["text", "json", "junit", "markdown"] {
        let output = check(&format!("--tool flux --format {format}"), &[&[release, secret]]);
        for part in ["for want of a CRD", "the chart or manifests behind", "SOPS has encrypted", "${SIZE}"] {
            assert_says(&output, 0, part);
        }
    }
}

#[test]
fn a_trace_adds_other_writers_and_may_name_manifest_files() {
    let sandbox = Sandbox::with(
        "events: [{type: write, manager: tuner, verb: merge-patch, body: {data: {mode: b}},
                   target: {apiVersion: v1, kind: ConfigMap, name: app}}]",
    );
    assert_says(&check_in(&sandbox, "--tool kubectl-server-side --trace t.yaml", &[&[CONFIG]]), 1, "--force-conflicts");
    sandbox.write("t.yaml", "events: [{type: deploy, files: [v1.yaml]}]");
    assert_says(&sandbox.sim("replay t.yaml --strategy helm3"), 0, "no findings, in 1 write");
}

#[test]
fn a_dump_tells_a_key_of_the_last_release_from_one_that_someone_added() {
    let dump = |owners: &[(&str, &str, &str)]| {
        let entry = |(manager, operation, key): &(&str, &str, &str)| {
            format!(
                "{{manager: {manager}, operation: {operation}, apiVersion: v1, time: '2025-01-01T00:00:00Z',
                   fieldsType: FieldsV1, fieldsV1: {{'f:data': {{'f:{key}': {{}}}}}}}}"
            )
        };
        let entries = owners.iter().map(entry).collect::<Vec<_>>().join(", ");
        Sandbox::with(&format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: app, managedFields: [{entries}]}}, data: {{mode: a, old: b}}}}"
        ))
    };
    let check = |sandbox| check_in(&sandbox, "--tool flux --from t.yaml", &[&[CONFIG]]);
    for deployer in [("kustomize-controller", "Apply", "old"), ("kubectl", "Apply", "old")] {
        assert_says(&check(dump(&[deployer])), 0, "no findings. Flux creates 0 objects and changes 1");
    }
    let edited = dump(&[("kustomize-controller", "Apply", "mode"), ("kubectl-edit", "Update", "old")]);
    assert_says(&check(edited), 1, "`kubectl-edit` set this");
    assert_says(&check(dump(&[])), 0, "without --show-managed-fields");
}

#[test]
fn a_finding_can_be_explained_and_keeps_a_secrets_value_out() {
    let sandbox = Sandbox::with("");
    let secret = |kind: &str| {
        format!(
            "{{apiVersion: v1, kind: Secret, metadata: {{name: key}}, type: {kind}, stringData: {{a: open-sesame}}}}"
        )
    };
    let output = check_in(&sandbox, "--tool kubectl", &[&[&secret("Opaque")], &[&secret("example.com/key")]]);
    let explained = sandbox.sim(output.stdout.split_once("came about: sim ").unwrap().1);
    assert_says(&explained, 0, "field is immutable");
    assert_eq!(sandbox.sim("report --out page.html").status, 0);
    let page = String::from_utf8(sandbox.read("page.html")).unwrap();
    assert!([output.stdout, explained.stdout, page].iter().all(|text| !text.contains("open-sesame")));
}

#[test]
fn bad_usage_is_refused() {
    check("--tool flux --strategy helm3", &[&[CONFIG]]).assert_refused("cannot be used with");
    check("--namespace shop", &[&[CONFIG]]).assert_refused("--tool");
    check("--tool flux --set a=b", &[&[CONFIG]]).assert_refused("are for a chart");
    check("--tool flux", &[&[], &[]]).assert_refused("there is no object in v1.yaml or v2.yaml");

    let sandbox = Sandbox::with(CONFIG);
    let output = sandbox.command("check t.yaml --tool helm").env("PATH", "").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("cannot start the `helm` on PATH"), "{output:?}");
}
