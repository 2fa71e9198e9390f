//! Security contexts, and what an operating system or a user namespace rules out.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateSecurityContext`, `validatePodSpecSecurityContext`, `validateSysctls`,
//!   `validateHostUsers`, `validateWindowsHostProcessPod`, `validateLinux`, `validateWindows`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::common::{descending_path, each_container};
use crate::features::Feature;
use crate::validation::field::At;
use crate::validation::names;

const PROFILE_TYPES: [&str; 3] = ["Localhost", "RuntimeDefault", "Unconfined"];
/// Of a pod's context and of a container's.
const LINUX_ONLY: [&str; 16] = [
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxChangePolicy",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "sysctls",
];

fn id(id: At) {
    id.within(0..=i32::MAX.into());
}

fn has_own_users(spec: &Value) -> bool {
    spec["hostUsers"] == Value::Bool(false)
}

pub(super) fn of_pod(spec: At) {
    let context = spec.field("securityContext");
    common(context);
    context.if_given("fsGroup", id);
    context.field("supplementalGroups").each().for_each(id);
    context.if_given("fsGroupChangePolicy", |policy| policy.one_of(&["Always", "OnRootMismatch"]));
    context.if_given("supplementalGroupsPolicy", |policy| policy.one_of(&["Merge", "Strict"]));
    let policies: &[&str] =
        if spec.server_has(Feature::SELinuxMount) { &["MountOption", "Recursive"] } else { &["Recursive"] };
    context.if_given("seLinuxChangePolicy", |policy| policy.one_of(policies));
    sysctls(context.field("sysctls"), &spec);
    if spec["shareProcessNamespace"].is_true() && spec["hostPID"].is_true() {
        let holder = if spec.server_has(Feature::ExactFaultPaths) { spec } else { context };
        holder.field("shareProcessNamespace").invalid("may not be set together with hostPID");
    }
    if has_own_users(&spec) {
        for (field, reported) in [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")] {
            if spec[field].is_true() {
                spec.field(reported).forbidden("may not be set when hostUsers is false");
            }
        }
        each_container(spec, |container| {
            container.if_given("volumeDevices", |devices| devices.forbidden("may not be set when hostUsers is false"));
        });
    }
    host_processes(spec);
}

pub(super) fn of_container(context: At, spec: &Value) {
    common(context);
    if let Some(mount) = context.given("procMount") {
        mount.one_of(&["Default", "Unmasked"]);
        if *mount == "Unmasked" && !has_own_users(spec) {
            mount.invalid("Unmasked needs hostUsers to be false");
        }
    }
    if context["allowPrivilegeEscalation"] == Value::Bool(false)
        && (context["privileged"].is_true() || context.at("capabilities.add").contains("CAP_SYS_ADMIN"))
    {
        context.invalid("privileged and CAP_SYS_ADMIN need allowPrivilegeEscalation");
    }
}

fn common(context: At) {
    context.if_given("runAsUser", id);
    context.if_given("runAsGroup", id);
    if let Some(seccomp) = context.given("seccompProfile") {
        profile(seccomp, |path| path.is(descending_path));
    }
    if let Some(app_armor) = context.given("appArmorProfile") {
        if !PROFILE_TYPES.contains(&app_armor["type"].str()) {
            // Unlike seccomp's, a profile of an unknown type is checked no further.
            profile_type(app_armor);
        } else {
            profile(app_armor, |name| {
                if name.required().is_some() && name.str().trim() != name.str() {
                    name.invalid("must not start or end with white space");
                }
            });
        }
    }
    if let Some(name) = context.given("windowsOptions.gmsaCredentialSpecName") {
        name.is(names::dns_subdomain);
    }
    for field in ["windowsOptions.gmsaCredentialSpec", "windowsOptions.runAsUserName"] {
        if let Some(empty) = context.given(field).filter(|text| text.is_zero()) {
            empty.invalid("must not be empty");
        }
    }
}

fn profile_type(profile: At) {
    if let Some(kind) = profile.field("type").required() {
        kind.one_of(&PROFILE_TYPES);
    }
}

fn profile(profile: At, check_local: fn(At)) {
    profile_type(profile);
    let local = profile.field("localhostProfile");
    match (profile["type"] == "Localhost", local.is_set()) {
        (true, true) => check_local(local),
        (true, false) => local.missing("the type Localhost needs one"),
        (false, true) => local.invalid("needs the type Localhost"),
        (false, false) => {}
    }
}

fn sysctls(sysctls: At, spec: &Value) {
    const OF_IPC: [&str; 4] = ["kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue."];
    let mut seen = BTreeSet::new();
    for sysctl in sysctls.each() {
        let Some(name) = sysctl.field("name").required() else { continue };
        let dotted = name.str().replace('/', ".");
        if names::dns_subdomain(&dotted.replace('_', "-")).is_ok() {
            name.unique(&mut seen);
        } else {
            name.invalid("must be lower-case words, joined by '.' or '/'");
        }
        if (spec["hostNetwork"].is_true() && dotted.starts_with("net."))
            || (spec["hostIPC"].is_true() && OF_IPC.iter().any(|prefix| dotted.starts_with(prefix)))
        {
            name.invalid("belongs to a namespace that the pod shares with the host");
        }
    }
}

/// Windows host processes are all of a pod's containers or none.
fn host_processes(spec: At) {
    const FLAG: &str = "securityContext.windowsOptions.hostProcess";
    let (of_pod, mut hosted, mut total) = (spec.at(FLAG), 0, 0);
    each_container(spec, |container| {
        let own = container.field(FLAG);
        if own.is_set() && of_pod.is_set() && *own != *of_pod {
            own.invalid("must agree with the pod's hostProcess");
        }
        total += 1;
        hosted += usize::from(own.is_true() || (own.is_null() && of_pod.is_true()));
    });
    if hosted > 0 && hosted < total {
        spec.invalid("if one container is a host process, all must be");
    }
    if hosted > 0 && !spec["hostNetwork"].is_true() {
        spec.field("hostNetwork").invalid("must be true for host processes");
    }
}

pub(super) fn fits_os(spec: At) {
    let os = spec.value.at("os.name").str();
    let (of_context, of_spec): (&[&str], &[&str]) = match os {
        "linux" => (&["windowsOptions"], &[]),
        "windows" => (&LINUX_ONLY, &["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"]),
        _ => return,
    };
    let forbid = |holder: At, fields: &[&str]| {
        for field in fields {
            holder.if_given(field, |field| field.forbidden(format_args!("may not be set when the OS is {os}")));
        }
    };
    forbid(spec, of_spec);
    forbid(spec.field("securityContext"), of_context);
    each_container(spec, |container| forbid(container.field("securityContext"), of_context));
}
