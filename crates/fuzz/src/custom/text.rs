//! Strings that suit a field's name and format.

use super::spelling::split_number;
use super::values::Place;

/// Endings of a field's name or its format, and values for it. The first row that matches counts. `#` is a number.
const BY_NAME: &[(&[&str], &[&str])] = &[
    (&["pullpolicy"], &["Always", "IfNotPresent"]),
    (&["servicetype", "service.type"], &["NodePort", "ClusterIP"]),
    (&["strategy.type", "strategytype"], &["RollingUpdate"]),
    (&["dnspolicy"], &["Default", "ClusterFirst"]),
    (&["restartpolicy"], &["Always"]),
    (&["preemptionpolicy"], &["PreemptLowerPriority"]),
    (&["concurrencypolicy"], &["Forbid", "Replace"]),
    (&["managementpolicy"], &["Parallel", "OrderedReady"]),
    (&["trafficpolicy"], &["Cluster", "Local"]),
    (&["ipfamilypolicy"], &["SingleStack", "PreferDualStack"]),
    (&["ipfamilies"], &["IPv4"]),
    (&["sessionaffinity"], &["ClientIP", "None"]),
    (&["pathtype"], &["Prefix", "Exact"]),
    (&["accessmode", "accessmodes"], &["ReadWriteOnce", "ReadWriteMany"]),
    (&["managementstate"], &["Unmanaged", "Managed"]),
    (&["priorityclassname"], &["system-cluster-critical", "system-node-critical"]),
    (&["namespace", "namespaces"], &["default", "kube-public"]),
    (&["protocol"], &["TCP", "UDP"]),
    (&["scheme"], &["HTTP", "HTTPS"]),
    (&["level"], &["debug", "info"]),
    (&["logformat"], &["json", "text"]),
    (&["image", "images"], &["registry.example/app:1.#"]),
    (&["repository", "registry"], &["registry.example/team-#"]),
    (&["version", "tag"], &["1.#.0", "v1.#.0"]),
    (&["schedule", "cron"], &["# * * * *"]),
    (&["timezone"], &["Etc/UTC", "Europe/Paris"]),
    (&["url", "urls", "uri", "endpoint", "endpoints"], &["https://app-#.example/"]),
    (&["hostname"], &["host-#"]),
    (&["host", "hosts", "hostnames", "domain", "domains", "dnsnames", "server"], &["app-#.example"]),
    (&["email"], &["team-#@app.example"]),
    (&["cidr", "cidrs", "subnet", "subnets", "ranges"], &["10.#.0.0/24"]),
    (&["ipv6"], &["2001:db8::#"]),
    (&[".ip", ".ips", "rip", "lips", "ipv4", "address", "addresses", "gateway", "nameservers"], &["192.0.2.#"]),
    (&["subpath"], &["part-#"]),
    (&["path", "paths", "dir", "directory"], &["/data-#"]),
    (&["args", "arguments", "flags"], &["--option-#=on"]),
    (&["topologykey"], &["kubernetes.io/hostname", "topology.kubernetes.io/zone"]),
    (&["finalizers"], &["example.com/keep-#"]),
    (&["port"], &["80#"]),
    (&["date-time"], &["2024-03-01T10:00:00Z", "2024-03-02T10:00:00Z"]),
    (&[".date"], &["2024-03-01", "2024-03-02"]),
    (&[".byte"], &["YQ==", "Yg=="]),
    (&["uuid"], &["00000000-0000-4000-8000-0000000000#"]),
];

fn by_name(place: Place) -> Option<&'static [&'static str]> {
    for name in [format!(".{}", place.schema["format"].str()), place.path.to_lowercase()] {
        if let Some((_, values)) = BY_NAME.iter().find(|(endings, _)| endings.iter().any(|end| name.ends_with(end))) {
            return Some(values);
        }
    }
    None
}

/// Whether nothing suggests that the field's text has a form.
pub(super) fn is_free(place: Place) -> bool {
    let is_constrained = ["enum", "pattern", "format", "minLength"].iter().any(|key| place.schema[*key].is_set());
    !is_constrained && !place.is_quantity() && !place.is_duration() && by_name(place).is_none()
}

/// Values for a field, the likeliest first.
pub(super) fn candidates(place: Place, variant: usize) -> Vec<String> {
    let options = if place.is_quantity() {
        quantities(place)
    } else if place.is_duration() {
        &["2m", "45s", "1h"]
    } else if let Some(options) = by_name(place) {
        options
    } else {
        // A port's name has at most 15 characters.
        let stem: String = place.name().chars().filter(char::is_ascii_lowercase).take(10).collect();
        let letter = char::from(b'a' + (variant % 26) as u8);
        let stem = if stem.is_empty() { "value" } else { &stem };
        return vec![format!("{stem}-{letter}"), format!("{stem}{letter}"), format!("{}", variant + 2)];
    };
    let number = (10 + variant % 50).to_string();
    (0..options.len()).map(|offset| options[(variant + offset) % options.len()].replace('#', &number)).collect()
}

/// Every request is below every limit.
fn quantities(place: Place) -> &'static [&'static str] {
    match (place.name().contains("cpu"), place.is_under("request")) {
        (true, true) => &["50m", "20m"],
        (true, false) => &["2", "3"],
        (false, true) if place.name().contains("mem") => &["32Mi", "48Mi"],
        (false, _) => &["2Gi", "3Gi"],
    }
}

/// Values with the form of `current`.
pub(super) fn near(place: Place, current: &str) -> Vec<String> {
    let is_amount = place.is_quantity() || place.is_duration();
    if let Some((number, unit)) = split_number(current)
        && (is_amount || matches!(unit, "Mi" | "Gi" | "Ti" | "s" | "m" | "h"))
    {
        // A request that grew could pass its limit, and a volume cannot shrink.
        if place.is_under("request") && !place.ends_with(&["storage"]) {
            return Vec::new();
        }
        return vec![format!("{}{unit}", number.saturating_mul(2))];
    }
    if is_amount {
        return Vec::new();
    }
    match by_name(place) {
        None => vec![successor(current)],
        Some(_) if place.ends_with(&["image", "version", "tag"]) && !current.contains('@') => vec![successor(current)],
        Some(_) => Vec::new(),
    }
}

/// `app:1.9` gives `app:1.10`, `true` gives `false`, and `blue` gives `blue-b`.
pub(super) fn successor(current: &str) -> String {
    if let Ok(switch) = current.parse::<bool>() {
        return (!switch).to_string();
    }
    if current.is_empty() {
        return "b".to_owned();
    }
    let stem = current.trim_end_matches(|c: char| c.is_ascii_digit());
    match current[stem.len()..].parse::<u32>() {
        // `worker-2` may be the name of the item after `worker-1`.
        Ok(number) if stem.is_empty() || stem.contains(['.', ':']) => format!("{stem}{}", u64::from(number) + 1),
        _ => format!("{current}-b"),
    }
}
