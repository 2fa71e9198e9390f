//! A LimitRange's bounds.
//!
//! Upstream:
//! - `plugin/pkg/admission/limitranger`: `PodValidateLimitFunc`, `PersistentVolumeClaimValidateLimitFunc`

use reconcile_sim_tree::Value;

use super::Admission;
use crate::api::pod::container_total;
use crate::quantity::Quantity;

/// What a container, a Pod or a claim asks for of one resource.
struct Usage {
    request: Option<Quantity>,
    limit: Option<Quantity>,
}

pub(crate) fn check_bounds(object: &Value, Admission { store, target, .. }: &Admission) -> Result<(), String> {
    let spec = &object["spec"];
    for range in store.all_built_in("", "LimitRange", &target.namespace) {
        let mut faults = Vec::new();
        for bounds in range.at("spec.limits").items() {
            match (bounds["type"].str(), target.kind.as_str()) {
                ("Container", "Pod") => {
                    for container in spec["containers"].items().iter().chain(spec["initContainers"].items()) {
                        faults.extend(breaches(bounds, &|part, name| amount(container, part, name)));
                    }
                }
                ("Pod", "Pod") => faults.extend(breaches(bounds, &|part, name| total(spec, part, name))),
                ("PersistentVolumeClaim", "PersistentVolumeClaim") => faults.extend(breaches_of_claim(bounds, spec)),
                _ => {}
            }
        }
        let mut seen = std::collections::BTreeSet::new();
        faults.retain(|fault| seen.insert(fault.clone()));
        match faults.as_slice() {
            [] => {}
            [only] => return Err(only.clone()),
            _ => return Err(format!("[{}]", faults.join(", "))),
        }
    }
    Ok(())
}

fn amount(holder: &Value, part: &str, name: &str) -> Option<Quantity> {
    Quantity::parse(holder["resources"][part][name].str())
}

fn total(spec: &Value, part: &str, name: &str) -> Option<Quantity> {
    let own = amount(spec, part, name).filter(|_| matches!(name, "cpu" | "memory"));
    own.or_else(|| container_total(spec, part, name))
}

fn each_bound<'a>(bounds: &'a Value, field: &str) -> impl Iterator<Item = (&'a str, Quantity)> {
    bounds[field].entries().iter().filter_map(|(name, bound)| Some((name.as_str(), Quantity::parse(bound.str())?)))
}

fn breaches(bounds: &Value, amount: &dyn Fn(&str, &str) -> Option<Quantity>) -> Vec<String> {
    let per = bounds["type"].str();
    let usage = |name| Usage { request: amount("requests", name), limit: amount("limits", name) };
    let minima = each_bound(bounds, "min").filter_map(|(name, least)| usage(name).below(&least, name, per));
    let maxima = each_bound(bounds, "max").filter_map(|(name, most)| {
        let Usage { request, limit } = usage(name);
        let why = breach([("limit", limit), ("request", request)], |used| *used > most)?;
        Some(format!("maximum {name} usage per {per} is {most}{why}"))
    });
    let ratios = each_bound(bounds, "maxLimitRequestRatio").filter_map(|(name, most)| {
        let why = usage(name).above_ratio(&most)?;
        Some(format!("{name} max limit to request ratio per {per} is {most}, but {why}"))
    });
    minima.chain(maxima).chain(ratios).collect()
}

/// A claim's limits are not looked at.
fn breaches_of_claim(bounds: &Value, spec: &Value) -> Vec<String> {
    let per = bounds["type"].str();
    let request = |name| amount(spec, "requests", name);
    let minima = each_bound(bounds, "min")
        .filter_map(|(name, least)| Usage { request: request(name), limit: None }.below(&least, name, per));
    let maxima = each_bound(bounds, "max").filter_map(|(name, most)| {
        let why = breach([("request", request(name)), ("limit", None)], |used| *used > most)?;
        Some(format!("maximum {name} usage per {per} is {most}{why}"))
    });
    minima.chain(maxima).collect()
}

/// The first amount must be given, and neither may be out of bounds.
fn breach(amounts: [(&str, Option<Quantity>); 2], is_out: impl Fn(&Quantity) -> bool) -> Option<String> {
    if let (word, None) = amounts[0] {
        return Some(format!(".  No {word} is specified"));
    }
    amounts.into_iter().find_map(|(word, used)| Some(format!(", but {word} is {}", used.filter(&is_out)?)))
}

impl Usage {
    fn below(self, least: &Quantity, name: &str, per: &str) -> Option<String> {
        let why = breach([("request", self.request), ("limit", self.limit)], |used| used < least)?;
        Some(format!("minimum {name} usage per {per} is {least}{why}"))
    }

    fn above_ratio(&self, most: &Quantity) -> Option<String> {
        let size = |amount: &Option<Quantity>| amount.as_ref().map(Quantity::nanos).filter(|nanos| *nanos != 0);
        let Some(request) = size(&self.request) else { return Some("no request is specified or request is 0".into()) };
        let Some(limit) = size(&self.limit) else { return Some("no limit is specified or limit is 0".into()) };
        let ratio = limit as f64 / request as f64;
        (ratio * 1e3 > most.nanos() as f64 / 1e6).then(|| format!("provided ratio is {ratio:.6}"))
    }
}
