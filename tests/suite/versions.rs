//! Choosing the version of Kubernetes. What each version answers is held to recordings in `crates/conformance`.

use crate::sandbox::{KEY_REMOVED, Sandbox};

/// 1.33 refuses it, and 1.34 does not.
const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 80}], trafficDistribution: PreferSameNode}}";

fn with_service(heading: &str) -> Sandbox {
    let sandbox = Sandbox::with(&format!("{heading}\nevents: [{{type: deploy, objects: [{SERVICE}]}}]"));
    sandbox.write("service.yaml", SERVICE);
    sandbox
}

#[test]
fn the_flag_goes_before_the_trace_and_says_so() {
    let overruled =
        "warning: t.yaml:1: kubernetes: the trace is for \"1.33\", and is played on 1.34 as the command line asks\n";
    for (heading, flags, version, warning) in [
        ("", "", "1.34", ""),
        ("", "--kubernetes 1.33", "1.33", ""),
        ("kubernetes: '1.33'", "", "1.33", ""),
        ("kubernetes: '1.33'", "--kubernetes 1.33", "1.33", ""),
        ("kubernetes: '1.33'", "--kubernetes 1.34", "1.34", overruled),
    ] {
        let sandbox = with_service(heading);
        let output = sandbox.sim(&format!("replay t.yaml --strategy server-side-apply --db j.db {flags}"));
        assert_eq!(
            (output.stderr.as_str(), output.stdout.contains("rejected")),
            (warning, version == "1.33"),
            "{output:?}"
        );
        assert_eq!(sandbox.rows("j.db", "kubernetes", "runs"), [format!("[{version:?}]")]);
    }
}

#[test]
fn traces_of_different_versions_play_side_by_side() {
    let sandbox = with_service("kubernetes: '1.33'");
    sandbox.write("u.yaml", with_service("").read("t.yaml"));
    sandbox.sim("replay t.yaml u.yaml --strategy server-side-apply --db j.db --jobs 2");
    let writes = "writes JOIN runs USING (run) WHERE kind = 'Service' GROUP BY run";
    assert_eq!(sandbox.rows("j.db", "kubernetes, min(status) < 300", writes), [r#"["1.33",0]"#, r#"["1.34",1]"#]);
}

#[test]
fn manifests_are_checked_on_the_chosen_version() {
    let sandbox = with_service("");
    let check = |arguments: &str| sandbox.sim(&format!("check {arguments} --strategy converge --db :memory:"));
    assert_eq!((check("service.yaml").status, check("service.yaml --kubernetes 1.33").status), (0, 1));
    sandbox.write("class.yaml", "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: a}}");
    check("class.yaml --kubernetes 1.33").assert_refused("Kubernetes 1.33 does not serve DeviceClass, and 1.34 does");
}

#[test]
fn the_environment_may_name_the_version_and_only_a_trace_may_not_say_latest() {
    let sandbox = with_service("");
    for (flags, version) in [("", "1.37"), ("--kubernetes 1.35", "1.35")] {
        let mut command = sandbox.command(&format!("replay t.yaml --strategy converge --db {version}.db {flags}"));
        assert!(command.env("SIM_KUBERNETES", "latest").output().unwrap().status.success());
        assert_eq!(sandbox.rows(&format!("{version}.db"), "kubernetes", "runs"), [format!("[{version:?}]")]);
    }
    with_service("kubernetes: latest").sim("replay t.yaml --db :memory:").assert_refused("\"latest\" is not modelled");
}

#[test]
fn a_mutating_policy_is_credited_as_a_webhook_is() {
    let sandbox = Sandbox::with("");
    sandbox.write(
        "app.yaml",
        r#"
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: injector}
spec:
  reinvocationPolicy: Never
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}
  mutations: [{patchType: ApplyConfiguration, applyConfiguration: {expression: "Object{data: {'added': 'yes'}}"}}]
---
{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingAdmissionPolicyBinding, metadata: {name: a}, spec: {policyName: injector}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {own: "yes"}}
"#,
    );
    let check = |flags: &str| sandbox.sim(&format!("check app.yaml --db :memory: {flags}"));
    check("").assert_refused("and 1.36 does: try --kubernetes 1.36");
    assert_eq!(check("--kubernetes 1.36 --strategy converge").status, 0);
    let report = check("--kubernetes 1.36 --strategy create-or-update").stdout;
    assert!(
        report.contains("clobbered in ConfigMap") && report.contains("MutatingAdmissionPolicy/injector"),
        "{report}"
    );
}

#[test]
fn a_shrunk_trace_names_its_version() {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.sim("fuzz --seed 1 --cases 3 --strategy deep-derivative --kubernetes 1.33 --out found --db :memory:");
    let file = sandbox.path("found").read_dir().unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(file).unwrap().contains(r#""kubernetes": "1.33""#));
}

#[cfg(unix)]
#[test]
fn the_server_describes_its_version() {
    let sandbox = Sandbox::with("");
    let served = crate::client::Served::start_with(&sandbox, "--kubernetes 1.33");
    let (_, version) = served.get("/version");
    assert_eq!([&version["minor"], &version["gitVersion"]], ["33", "v1.33.4"]);
    assert_eq!(served.get("/apis/resource.k8s.io/v1").0, 404);
    let (_, core) = served.get("/openapi/v3/api/v1");
    let fields = &core["components"]["schemas"]["io.k8s.api.core.v1.PodSpec"]["properties"];
    assert!(fields["hostname"].is_object() && fields["hostnameOverride"].is_null());
}

#[cfg(unix)]
#[test]
fn an_operator_runs_on_the_version_of_its_trace() {
    let sandbox = Sandbox::with("{kubernetes: '1.33', events: []}");
    sandbox.write("service.yaml", SERVICE);
    let output = sandbox.sim("run --trace t.yaml --apply service.yaml --db :memory: -- true");
    output.assert_refused("trafficDistribution");
}
