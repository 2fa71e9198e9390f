//! Looking up the names that users type, with the nearest one for a typo.

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_simulator::Code;
use reconcile_sim_simulator::strategy::{self, BuiltIn};

/// A longer list of choices helps nobody in a one-line message.
const MOST_CHOICES_LISTED: usize = 8;

/// The share of its letters that a name must have in common with another to be taken for a typo.
const LEAST_SIMILARITY: f64 = 0.5;

/// What the name of a user's strategy starts with, so that it is never taken for a typo, nor a typo for it.
pub const OWN: &str = "own.";

/// The full name of a user's strategy. It is safe in the name of a file.
pub fn own(name: &str) -> Result<String, String> {
    let is_plain = name.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it));
    if is_plain && (1..=63).contains(&name.len()) {
        Ok(format!("{OWN}{name}"))
    } else {
        Err(format!("{name:?} is not 1 to 63 letters, digits, dots, dashes and underscores"))
    }
}

/// Checks the name of a strategy that is built in or a user's own.
pub(crate) fn any_strategy(name: &str) -> Result<(), String> {
    match name.strip_prefix(OWN) {
        Some(name) => own(name).map(drop),
        None => strategy(name).map(drop),
    }
}

/// The built-in strategy of this name.
pub fn strategy(name: &str) -> Result<&'static BuiltIn, String> {
    if name == "helm4" {
        // The nearest name is helm3, which would give answers about another way to update.
        return Err(r#"unknown strategy "helm4"; Helm 4 updates as "apply-unforced" does"#.into());
    }
    let all = strategy::built_in();
    let names = || all.iter().map(|strategy| strategy.name);
    all.iter().find(|strategy| strategy.name == name).ok_or_else(|| unknown("strategy", name, names()))
}

/// The finding code of this name.
pub fn code(name: &str) -> Result<Code, String> {
    let all = || Code::ALL.iter().copied();
    all().find(|code| code.name() == name).ok_or_else(|| unknown("finding code", name, all().map(Code::name)))
}

/// The Kubernetes version of this name, if the server models it, or the newest for `latest`.
pub fn kubernetes(version: &str) -> Result<Kubernetes, String> {
    if version == "latest" { Ok(Kubernetes::latest()) } else { numbered_kubernetes(version) }
}

/// A file must mean the same to every release, so it cannot say `latest`.
pub(crate) fn numbered_kubernetes(version: &str) -> Result<Kubernetes, String> {
    Kubernetes::named(version).ok_or_else(|| {
        let mut known: Vec<_> = Kubernetes::all().map(Kubernetes::name).collect();
        known.sort_unstable();
        format!("Kubernetes {version:?} is not modelled; this release knows {}", known.join(", "))
    })
}

/// Says that `name` is no known `what`, and what was probably meant.
pub(crate) fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    let hint = match nearest(name, known.iter().copied()) {
        Some(nearest) => format!("; did you mean {nearest:?}?"),
        None if (1..=MOST_CHOICES_LISTED).contains(&known.len()) => format!("; expected one of {}", known.join(", ")),
        None => String::new(),
    };
    format!("unknown {what} {name:?}{hint}")
}

pub(crate) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    // A name over twice as long cannot be similar enough, and would be slow to compare.
    let candidates = known.into_iter().filter(|candidate| name.len() <= 2 * candidate.len());
    let scored = candidates
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&name, &candidate.to_lowercase()), candidate));
    let (score, best) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
    (score >= LEAST_SIMILARITY).then_some(best)
}
