//! What kube-apiserver's flags ask for, and which of them cannot be heeded.

use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::path::{Path, PathBuf};

use reconcile_sim_apiserver::{Kubernetes, Settings, User};
use reconcile_sim_serve::{Options, Serving, ServingCertificate};

use crate::commands::envtest::flags::{Flags, bad};
use crate::error::Error;

/// These change no answer.
const HARMLESS: [&str; 8] = [
    "advertise-address",
    "enable-priority-and-fairness",
    "etcd-servers",
    "profiling",
    "service-account-key-file",
    "service-account-signing-key-file",
    "v",
    "vmodule",
];

/// The plugins that are on here without being asked for.
const ENABLED_PLUGINS: [&str; 17] = [
    "CertificateApproval",
    "CertificateSigning",
    "DefaultIngressClass",
    "DefaultStorageClass",
    "DefaultTolerationSeconds",
    "LimitRanger",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionWebhook",
    "NamespaceLifecycle",
    "PersistentVolumeClaimResize",
    "PodSecurity",
    "Priority",
    "RuntimeClass",
    "StorageObjectInUseProtection",
    "TaintNodesByCondition",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionWebhook",
];

/// The sizes of service range that the real server takes.
const PREFIX_LENGTHS: std::ops::RangeInclusive<u8> = 8..=29;

pub(super) struct Configuration {
    pub(super) options: Options,
    pub(super) serving: Serving,
    pub(super) warnings: Vec<String>,
}

impl Configuration {
    pub(super) fn read(mut flags: Flags, kubernetes: Kubernetes) -> Result<Self, Error> {
        let mut warnings = Vec::new();
        let settings = settings(&mut flags, &mut warnings)?;
        let tokens = flags.take::<PathBuf>("token-auth-file")?.map(|path| tokens(&path)).transpose()?;
        // Anyone on this machine could otherwise do anything.
        let admits_anonymous = flags.take("anonymous-auth")?.unwrap_or(true) && settings.enforces_roles;
        let mut address = flags.take("bind-address")?.unwrap_or(IpAddr::from(Ipv4Addr::LOCALHOST));
        if address.is_unspecified() {
            warnings.push(format!("--bind-address={address} is narrowed to loopback"));
            address = Ipv4Addr::LOCALHOST.into();
        }
        let serving = Serving {
            address: (address, flags.take("secure-port")?.unwrap_or(6443)).into(),
            certificate: certificate(&mut flags)?,
            client_authorities: flags.take::<PathBuf>("client-ca-file")?.map(|path| read(&path)).transpose()?,
            admits_anonymous,
        };
        let unheeded = flags.left().filter(|name| !HARMLESS.contains(name));
        warnings.extend(unheeded.map(|name| format!("not modelled: kube-apiserver's flag --{name}")));
        let options = Options { kubernetes, settings, tokens: tokens.unwrap_or_default(), ..Options::default() };
        Ok(Self { options, serving, warnings })
    }
}

fn settings(flags: &mut Flags, warnings: &mut Vec<String>) -> Result<Settings, Error> {
    let mut not_modelled = |what: String| warnings.push(format!("not modelled: {what}"));
    let mut settings =
        Settings { disabled_plugins: flags.take_list("disable-admission-plugins"), ..Settings::default() };
    let mut absent = flags.take_list("enable-admission-plugins");
    absent
        .extend((!settings.disabled_plugins.iter().any(|it| it == "ServiceAccount")).then(|| "ServiceAccount".into()));
    absent.retain(|plugin| !ENABLED_PLUGINS.contains(&plugin.as_str()));
    absent.iter().for_each(|plugin| not_modelled(format!("the admission plugin {plugin}")));

    const RANGE: &str = "service-cluster-ip-range";
    for (index, range) in flags.take_list(RANGE).iter().enumerate() {
        if index > 0 || range.contains(':') {
            not_modelled(format!("the service range {range}, as there is only one, of IPv4"));
            continue;
        }
        settings.service_range = range.parse().map_err(|why| bad(RANGE, range, why))?;
        if !PREFIX_LENGTHS.contains(&settings.service_range.prefix_len()) {
            return Err(bad(RANGE, range, "expected a prefix from /8 to /29"));
        }
    }
    const PORTS: &str = "service-node-port-range";
    if let Some(text) = flags.take::<String>(PORTS)? {
        let ports = text.split_once('-').and_then(|(first, last)| Some(first.parse().ok()?..=last.parse().ok()?));
        settings.node_ports =
            ports.filter(|it| !it.is_empty()).ok_or_else(|| bad(PORTS, &text, "expected FIRST-LAST"))?;
    }

    let issuers = flags.take_list("service-account-issuer");
    if let Some(issuer) = issuers.first() {
        (settings.issuer, settings.audiences) = (issuer.clone(), issuers.clone());
    }
    if flags.has("api-audiences") {
        settings.audiences = flags.take_list("api-audiences");
    }
    let modes = flags.take_list("authorization-mode");
    settings.enforces_roles = !modes.is_empty() && !modes.iter().any(|mode| mode == "AlwaysAllow");
    for mode in modes.iter().filter(|mode| !matches!(mode.as_str(), "RBAC" | "AlwaysAllow")) {
        not_modelled(format!("the authorization mode {mode}; roles alone decide"));
    }
    if flags.take("allow-privileged")? != Some(true) {
        not_modelled("refusing privileged containers, for want of --allow-privileged=true".into());
    }
    Ok(settings)
}

/// Like the real server, this makes a certificate of its own if `--cert-dir` has no key, and leaves it there for clients.
fn certificate(flags: &mut Flags) -> Result<ServingCertificate, Error> {
    let folder: Option<PathBuf> = flags.take("cert-dir")?;
    let named = flags.take("tls-cert-file")?.zip(flags.take("tls-private-key-file")?);
    let in_folder = folder.map(|folder| (folder.join("apiserver.crt"), folder.join("apiserver.key")));
    if let Some((certificate, key)) = named.or(in_folder.clone().filter(|(_, key)| key.exists())) {
        return Ok(ServingCertificate { certificate: read(&certificate)?, key: read(&key)? });
    }
    let made = ServingCertificate::generate(vec!["127.0.0.1".into(), "::1".into(), "localhost".into()])?;
    if let Some((path, _)) = in_folder {
        let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(&path, &made.certificate));
        written.map_err(|error| Error::Unwritable(path, error))?;
    }
    Ok(made)
}

/// Each line is a token, a name, a uid and perhaps groups.
fn tokens(path: &Path) -> Result<Vec<(String, User)>, Error> {
    let text = read(path)?;
    let mut lines = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut tokens = Vec::new();
    for (record, number) in lines.records().zip(1..) {
        let record = record.ok().filter(|record| record.len() >= 3 && !record[0].is_empty()).ok_or_else(|| {
            Error::Run(format!("{}: entry {number} must be a token, a user's name and a uid", path.display()))
        })?;
        let groups = record.get(3).unwrap_or_default().split(',').filter(|group| !group.is_empty());
        tokens.push((record[0].to_owned(), User { uid: record[2].into(), ..User::authenticated(&record[1], groups) }));
    }
    Ok(tokens)
}

fn read(path: &Path) -> Result<String, Error> {
    fs::read_to_string(path).map_err(|error| Error::Run(format!("{}: cannot be read: {error}", path.display())))
}
