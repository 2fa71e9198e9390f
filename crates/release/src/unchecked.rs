//! What a release holds that only its real cluster can make sense of.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::{Catalog, Target, group_of};
use reconcile_sim_tree::Value;
use regex::Regex;

const MOST_NAMED: usize = 5;

/// `a, b and 3 more`.
pub(crate) fn some_of(names: impl IntoIterator<Item = impl ToString>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| name.to_string()).collect();
    let shown = names[..names.len().min(MOST_NAMED)].join(", ");
    if names.len() > MOST_NAMED { format!("{shown} and {} more", names.len() - MOST_NAMED) } else { shown }
}

/// A phrase for the objects that make a controller deploy something else, if there are any.
pub(crate) fn nested_releases<'a>(objects: impl Iterator<Item = &'a Value>) -> Option<String> {
    let deploys = |object: &&Value| {
        matches!(
            (group_of(object["apiVersion"].str()), object["kind"].str()),
            ("helm.toolkit.fluxcd.io", "HelmRelease")
                | ("kustomize.toolkit.fluxcd.io", "Kustomization")
                | ("argoproj.io", "Application" | "ApplicationSet")
        )
    };
    let nested: Vec<_> = objects.filter(deploys).map(Target::of).collect();
    (!nested.is_empty())
        .then(|| format!("the chart or manifests behind {}; check those by themselves", some_of(nested)))
}

/// Gives each value that SOPS has encrypted a stand-in. Returns whether the object was encrypted.
pub(crate) fn stand_in_for_sops(object: &mut Value) -> bool {
    if object.at("sops.mac").is_null() {
        return false;
    }
    object.remove("sops");
    // It is valid JSON, which some types of Secret need.
    let plain = "{}";
    for (field, stand_in) in [("stringData", plain.to_owned()), ("data", BASE64_STANDARD.encode(plain))] {
        let is_encrypted = |(_, value): &&(_, Value)| value.str().starts_with("ENC[");
        for (key, _) in object[field].clone().entries().iter().filter(is_encrypted) {
            object.make(field).insert(key, stand_in.as_str());
        }
    }
    true
}

/// The `${VARIABLE}`s that Flux may fill in.
pub(crate) fn variables(object: &Value) -> BTreeSet<String> {
    // `$${` is how a literal `${` is written.
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(\$+)\{([A-Za-z_][A-Za-z0-9_]*)").expect("the pattern is valid"));
    let text = object.to_string();
    let found = VARIABLE.captures_iter(&text).filter(|found| found[1].len() % 2 == 1);
    found.map(|found| format!("${{{}}}", &found[2])).collect()
}

/// Whether the server would create the object as it is written.
pub(crate) fn is_valid(object: &Value, catalog: &Catalog) -> bool {
    let resource = catalog.find(object["apiVersion"].str(), object["kind"].str());
    let is_refused = match (resource, catalog.fresh_install(object)) {
        (Some(resource), Some(install)) => resource.refuses(&install.stored, None),
        (Some(_), None) => true,
        (None, _) => false,
    };
    !is_refused && !object["metadata"]["namespace"].str().contains("${")
}
