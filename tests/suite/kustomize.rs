//! Kustomizations among the inputs of `sim run`. A script stands in for kustomize.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{Output, Sandbox};

const SETTINGS: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}";
const ISSUER: &str = "{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: own}}";

fn project() -> Sandbox {
    let sandbox = Sandbox::with("");
    for folder in ["default", "samples", "bin", "path"] {
        fs::create_dir(sandbox.path(folder)).unwrap();
    }
    sandbox.write("default/kustomization.yaml", "namePrefix: shop-");
    sandbox.write("default/patch.yaml", "- {op: remove, path: /data}");
    sandbox.write("samples/kustomization.yaml", "resources: [sample.yaml]");
    sandbox.write("samples/sample.yaml", SETTINGS.replace("settings", "sample"));
    sandbox
}

fn install(sandbox: &Sandbox, program: &str, script: &str) {
    sandbox.write(program, format!("#!/bin/sh\necho {program} \"$@\" > called\n{script}\n"));
    fs::set_permissions(sandbox.path(program), Permissions::from_mode(0o755)).unwrap();
}

/// The command writes nothing, so the journal holds only the inputs.
fn run(sandbox: &Sandbox, flags: &str) -> Output {
    let mut command = sandbox.command(&format!("run --db j.db {flags} -- /bin/sh -c :"));
    let output = command.env("PATH", sandbox.path("path")).output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output { status: output.status.code().unwrap(), stdout, stderr }
}

fn is_stored(sandbox: &Sandbox, object: &str) -> bool {
    sandbox.sim(&format!("show {object} --db j.db")).status == 0
}

#[test]
fn the_nearest_builder_builds_a_folder_or_its_file() {
    let sandbox = project();
    run(&sandbox, "--apply default").assert_refused("nor kustomize or kubectl on PATH");
    for (program, subcommand) in
        [("path/kubectl", "kustomize"), ("path/kustomize", "build"), ("bin/kustomize", "build")]
    {
        install(&sandbox, program, &format!("echo '{SETTINGS}'"));
        for path in ["default", "default/kustomization.yaml"] {
            run(&sandbox, &format!("--apply {path}")).assert_refused("wrote nothing");
            assert_eq!(sandbox.read("called"), format!("{program} {subcommand} ./default\n").as_bytes());
            assert!(is_stored(&sandbox, "configmap/settings"));
        }
    }
    sandbox.sim("check default --strategy create-or-update").assert_refused("must be built first");
}

#[test]
fn a_builder_that_fails_is_heard() {
    let sandbox = project();
    install(&sandbox, "bin/kustomize", &format!("echo '{SETTINGS}'; echo no such base >&2; exit 3"));
    run(&sandbox, "--apply default").assert_refused("no such base\nerror: default: `bin/kustomize build` failed");
}

#[test]
fn a_plain_list_needs_no_builder_and_keeps_unlisted_files() {
    let sandbox = project();
    sandbox.write("samples/unlisted.yaml", ISSUER);
    run(&sandbox, "--apply samples").assert_refused("wrote nothing");
    assert!(is_stored(&sandbox, "configmap/sample") && is_stored(&sandbox, "issuer/own"));
}

#[test]
fn an_add_on_is_left_out_and_any_other_unknown_kind_is_an_error() {
    let sandbox = project();
    install(&sandbox, "bin/kustomize", &format!("echo '{SETTINGS}\n---\n{ISSUER}'"));
    let output = run(&sandbox, "--apply default --apply samples");
    output.assert_refused("Issuer own is left out");
    assert_eq!(output.stderr.matches("warning").count(), 1, "{output:?}");
    assert!(is_stored(&sandbox, "configmap/settings") && !is_stored(&sandbox, "issuer/own"));

    for (api_version, kind) in [("example.com/v1", "Site"), ("cert-manager.io/v1", "Isuer"), ("v1", "ConfigMapp")] {
        sandbox.write(
            "samples/sample.yaml",
            format!("{{apiVersion: {api_version}, kind: {kind}, metadata: {{name: a}}}}"),
        );
        run(&sandbox, "--apply default --apply samples").assert_refused(&format!("unknown kind {kind:?}"));
    }
}
