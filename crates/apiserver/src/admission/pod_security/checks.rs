//! The Pod Security Standards, as each version has them.
//!
//! Upstream:
//! - `k8s.io/pod-security-admission/policy`: `DefaultChecks`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::{Level, Standard};
use crate::Kubernetes;

const DEFAULT_CAPABILITIES: &str = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP \
    SETGID SETPCAP SETUID SYS_CHROOT";

const RESTRICTED_VOLUMES: &str =
    "name configMap csi downwardAPI emptyDir ephemeral image persistentVolumeClaim projected secret";

/// By the minor version that first allows them.
const SAFE_SYSCTLS: [(u32, &str); 6] = [
    (0, "kernel.shm_rmid_forced net.ipv4.ip_local_port_range net.ipv4.tcp_syncookies net.ipv4.ping_group_range"),
    (0, "net.ipv4.ip_unprivileged_port_start"),
    (27, "net.ipv4.ip_local_reserved_ports"),
    (
        29,
        "net.ipv4.tcp_keepalive_time net.ipv4.tcp_fin_timeout net.ipv4.tcp_keepalive_intvl net.ipv4.tcp_keepalive_probes",
    ),
    (32, "net.ipv4.tcp_rmem net.ipv4.tcp_wmem"),
    (37, "net.ipv4.tcp_slow_start_after_idle net.ipv4.tcp_notsent_lowat"),
];

/// The phrase that names a check, and what breaks it.
pub(super) type Violation = (&'static str, String);

type Check = fn(&Pod) -> Option<Violation>;

pub(super) fn containers(pod: &Value) -> impl Iterator<Item = &Value> {
    ["initContainers", "containers", "ephemeralContainers"].into_iter().flat_map(|list| pod["spec"][list].items())
}

/// In the server's order. `pod` may be a template.
pub(super) fn violations(pod: &Value, standard: Standard, kubernetes: Kubernetes) -> Vec<Violation> {
    if standard.level == Level::Privileged {
        return Vec::new();
    }
    let minor = standard.minor.unwrap_or(u32::MAX).min(kubernetes.minor());
    let restricted_since = |first| standard.level == Level::Restricted && minor >= first;
    let is_windows = minor >= 25 && pod.at("spec.os.name") == "windows";
    let has_own_users = minor >= 35 && *pod.at("spec.hostUsers") == Value::Bool(false);
    let checks: [(bool, Check); 20] = [
        (true, app_armor),
        (!restricted_since(22), |pod| {
            Some(("non-default capabilities", added_capabilities(pod, DEFAULT_CAPABILITIES)?))
        }),
        (true, host_namespaces),
        (!restricted_since(0), host_paths),
        (true, host_ports),
        (minor >= 34, probe_hosts),
        (true, |pod| pod.forbid("privileged", "privileged", &true.into())),
        (!restricted_since(35) && !has_own_users, proc_mount),
        (true, se_linux),
        (minor < 19, seccomp_annotations),
        (!restricted_since(19) && minor >= 19, seccomp_types),
        (true, sysctls),
        (true, |pod| pod.forbid("hostProcess", "windowsOptions.hostProcess", &true.into())),
        (restricted_since(8) && !is_windows, privilege_escalation),
        (restricted_since(22) && !is_windows, restricted_capabilities),
        (restricted_since(35), proc_mount),
        (restricted_since(0), volume_types),
        (restricted_since(0) && !has_own_users, non_root),
        (restricted_since(23) && !has_own_users, root_user),
        (restricted_since(19) && !is_windows, |pod| seccomp_types(pod).or_else(|| absent_seccomp(pod))),
    ];
    let pod = Pod { object: pod, minor };
    checks.into_iter().filter(|(applies, _)| *applies).filter_map(|(_, check)| check(&pod)).collect()
}

struct Pod<'a> {
    object: &'a Value,
    minor: u32,
}

impl Pod<'_> {
    /// Such as `containers "a", "b"`, unless there are none.
    fn containers_where(&self, is_bad: impl Fn(&Value) -> bool) -> Option<String> {
        counted("container", containers(self.object).filter(|it| is_bad(it)).map(|it| it["name"].str()))
    }

    /// Who gives a field of a security context a bad value, and those values.
    fn setters(&self, field: &str, is_bad: impl Fn(&Value) -> bool) -> Option<(String, BTreeSet<&Value>)> {
        let (spec, path) = (&self.object["spec"], format!("securityContext.{field}"));
        let is_setter = |holder: &Value| holder.at(&path).is_set() && is_bad(holder.at(&path));
        let holders = containers(self.object).chain([spec]).filter(|holder| is_setter(holder));
        let names = [is_setter(spec).then(|| "pod".into()), self.containers_where(is_setter)];
        Some((joined(names, " and ")?, holders.map(|holder| holder.at(&path)).collect()))
    }

    fn forbid(&self, reason: &'static str, field: &str, value: &Value) -> Option<Violation> {
        let (setters, _) = self.setters(field, |given| given == value)?;
        Some((reason, format!("{setters} must not set securityContext.{field}={value}")))
    }

    /// The containers that neither set a field of their security context nor get it from the Pod.
    fn lacking(&self, field: &str) -> Option<String> {
        let lacks = |holder: &Value| holder["securityContext"][field].is_null();
        self.containers_where(lacks).filter(|_| lacks(&self.object["spec"]))
    }

    fn annotations(&self, is_bad: impl Fn(&str, &str) -> bool) -> Vec<String> {
        let entries = self.object.at("metadata.annotations").entries().iter();
        entries.filter(|(key, value)| is_bad(key, value.str())).map(|(key, value)| format!("{key}={value}")).collect()
    }
}

fn among(listed: &str, name: &str) -> bool {
    listed.split_ascii_whitespace().any(|word| word == name)
}

fn joined(parts: impl IntoIterator<Item = Option<String>>, separator: &str) -> Option<String> {
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(separator)).filter(|text| !text.is_empty())
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ")
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}

fn counted<'a>(noun: &str, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let names: Vec<_> = names.into_iter().collect();
    (!names.is_empty()).then(|| format!("{noun}{} {}", plural(names.len()), quoted(names)))
}

/// `who` is as [`counted`] gives it.
fn uses(who: &str, what: &str) -> String {
    let is_plural = who.split(' ').next().is_some_and(|noun| noun.ends_with('s'));
    format!("{who} use{} {what}", if is_plural { "" } else { "s" })
}

fn is_unconfined(profile_type: &Value) -> bool {
    !matches!(profile_type.str(), "RuntimeDefault" | "Localhost")
}

fn app_armor(pod: &Pod) -> Option<Violation> {
    let annotations = pod.annotations(|key, profile| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/")
            && !matches!(profile, "" | "runtime/default")
            && !profile.starts_with("localhost/")
    });
    let (setters, types) = pod.setters("appArmorProfile.type", is_unconfined).unzip();
    let annotated = (!annotations.is_empty()).then(|| format!("annotation{}", plural(annotations.len())));
    let values: Vec<_> =
        types.into_iter().flatten().map(Value::str).chain(annotations.iter().map(String::as_str)).collect();
    let reason = if values.len() == 1 { "forbidden AppArmor profile" } else { "forbidden AppArmor profiles" };
    let setters = joined([setters, annotated], " and ")?;
    Some((reason, format!("{setters} must not set AppArmor profile type to {}", quoted(values))))
}

fn added_capabilities(pod: &Pod, allowed: &str) -> Option<String> {
    let is_bad = |capability: &&Value| !among(allowed, capability.str());
    let (setters, lists) = pod.setters("capabilities.add", |added| added.items().iter().any(|it| is_bad(&it)))?;
    let added: BTreeSet<_> = lists.into_iter().flat_map(Value::items).filter(is_bad).map(Value::str).collect();
    Some(format!("{setters} must not include {} in securityContext.capabilities.add", quoted(added)))
}

fn restricted_capabilities(pod: &Pod) -> Option<Violation> {
    let keeping = pod.containers_where(|it| !it.at("securityContext.capabilities.drop").contains("ALL"));
    let keeping = keeping.map(|who| format!("{who} must set securityContext.capabilities.drop=[\"ALL\"]"));
    Some(("unrestricted capabilities", joined([keeping, added_capabilities(pod, "NET_BIND_SERVICE")], "; ")?))
}

fn host_namespaces(pod: &Pod) -> Option<Violation> {
    let shared = |field: &str| pod.object["spec"][field].is_true().then(|| format!("{field}=true"));
    Some(("host namespaces", joined(["hostNetwork", "hostPID", "hostIPC"].map(shared), ", ")?))
}

fn host_paths(pod: &Pod) -> Option<Violation> {
    let volumes = pod.object.at("spec.volumes").items().iter().filter(|volume| volume["hostPath"].is_set());
    Some(("hostPath volumes", counted("volume", volumes.map(|volume| volume["name"].str()))?))
}

fn volume_types(pod: &Pod) -> Option<Violation> {
    let volumes = pod.object.at("spec.volumes").items().iter().filter_map(|volume| {
        let (source, _) = volume.entries().iter().find(|(field, _)| !among(RESTRICTED_VOLUMES, field))?;
        Some((volume["name"].str(), source.as_str()))
    });
    let (names, types): (Vec<_>, BTreeSet<_>) = volumes.unzip();
    Some(("restricted volume types", uses(&counted("volume", names)?, &counted("restricted volume type", types)?)))
}

fn host_ports(pod: &Pod) -> Option<Violation> {
    let ports = |container: &Value| -> Vec<_> {
        let given = container["ports"].items().iter().map(|port| &port["hostPort"]);
        given.filter(|port| !port.is_zero()).map(Value::to_string).collect()
    };
    let who = pod.containers_where(|container| !ports(container).is_empty())?;
    let all: BTreeSet<_> = containers(pod.object).flat_map(ports).collect();
    Some(("hostPort", uses(&who, &format!("hostPort{} {}", plural(all.len()), Vec::from_iter(all).join(", ")))))
}

fn probe_hosts(pod: &Pod) -> Option<Violation> {
    const REASON: &str = "probe or lifecycle host";
    let handlers = ["livenessProbe", "readinessProbe", "startupProbe", "lifecycle.postStart", "lifecycle.preStop"];
    let hosts = containers(pod.object).flat_map(|container| {
        let given = handlers.map(|path| ["httpGet", "tcpSocket"].map(|how| &container.at(path)[how]["host"]));
        given.into_iter().flatten().filter(|host| !host.is_zero()).map(|host| (container["name"].str(), host.str()))
    });
    let (names, hosts): (BTreeSet<_>, BTreeSet<_>) = hosts.unzip();
    Some((REASON, uses(&counted("container", names)?, &counted(REASON, hosts)?)))
}

fn proc_mount(pod: &Pod) -> Option<Violation> {
    let (setters, types) = pod.setters("procMount", |given| given != "Default")?;
    let types = quoted(types.into_iter().map(Value::str));
    Some(("procMount", format!("{setters} must not set securityContext.procMount to {types}")))
}

fn se_linux(pod: &Pod) -> Option<Violation> {
    let is_bad_type = |name: &&str| match *name {
        "" | "container_t" | "container_init_t" | "container_kvm_t" => false,
        name => name != "container_engine_t" || pod.minor < 31,
    };
    let is_bad = |it: &Value| is_bad_type(&it["type"].str()) || !it["user"].is_zero() || !it["role"].is_zero();
    let (setters, options) = pod.setters("seLinuxOptions", is_bad)?;
    let types: BTreeSet<_> = options.iter().map(|it| it["type"].str()).filter(is_bad_type).collect();
    let set = |field: &str| options.iter().any(|it| !it[field].is_zero()).then(|| format!("{field} may not be set"));
    let what = joined([counted("type", types), set("user"), set("role")], "; ")?;
    Some(("seLinuxOptions", format!("{setters} set forbidden securityContext.seLinuxOptions: {what}")))
}

fn seccomp_annotations(pod: &Pod) -> Option<Violation> {
    let annotations = pod.annotations(|key, profile| {
        let container = key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
        (key == "seccomp.security.alpha.kubernetes.io/pod"
            || containers(pod.object).any(|it| it["name"].as_str() == container))
            && !matches!(profile, "runtime/default" | "docker/default")
            && !profile.starts_with("localhost/")
    });
    let detail = format!("forbidden annotation{} {}", plural(annotations.len()), annotations.join(", "));
    (!annotations.is_empty()).then_some(("seccompProfile", detail))
}

fn seccomp_types(pod: &Pod) -> Option<Violation> {
    let (setters, types) = pod.setters("seccompProfile.type", is_unconfined)?;
    let types = quoted(types.into_iter().map(Value::str));
    Some(("seccompProfile", format!("{setters} must not set securityContext.seccompProfile.type to {types}")))
}

fn absent_seccomp(pod: &Pod) -> Option<Violation> {
    let wanted = r#"securityContext.seccompProfile.type to "RuntimeDefault" or "Localhost""#;
    Some(("seccompProfile", format!("pod or {} must set {wanted}", pod.lacking("seccompProfile")?)))
}

fn sysctls(pod: &Pod) -> Option<Violation> {
    let is_safe = |name| SAFE_SYSCTLS.iter().any(|(since, names)| pod.minor >= *since && among(names, name));
    let names = pod.object.at("spec.securityContext.sysctls").items().iter().map(|sysctl| sysctl["name"].str());
    Some(("forbidden sysctls", joined(names.map(|name| (!is_safe(name)).then(|| name.into())), ", ")?))
}

fn privilege_escalation(pod: &Pod) -> Option<Violation> {
    let who = pod.containers_where(|it| *it.at("securityContext.allowPrivilegeEscalation") != Value::Bool(false))?;
    Some((
        "allowPrivilegeEscalation != false",
        format!("{who} must set securityContext.allowPrivilegeEscalation=false"),
    ))
}

fn non_root(pod: &Pod) -> Option<Violation> {
    const REASON: &str = "runAsNonRoot != true";
    let absent = || Some(format!("pod or {} must set securityContext.runAsNonRoot=true", pod.lacking("runAsNonRoot")?));
    pod.forbid(REASON, "runAsNonRoot", &false.into()).or_else(|| Some((REASON, absent()?)))
}

fn root_user(pod: &Pod) -> Option<Violation> {
    let (setters, _) = pod.setters("runAsUser", Value::is_zero)?;
    Some(("runAsUser=0", format!("{setters} must not set runAsUser=0")))
}
