//! Counts, rates and lists, in words.

use std::collections::BTreeSet;

use reconcile_sim_simulator::Code;

/// `1 write`, `2 writes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `fight, hot-loop`, or `none`.
pub fn listed(codes: &BTreeSet<Code>) -> String {
    if codes.is_empty() { "none".into() } else { codes.iter().map(|code| code.name()).collect::<Vec<_>>().join(", ") }
}

/// `a, b and 3 more`.
pub fn some_of(names: &[impl AsRef<str>], most: usize) -> String {
    let shown = names.iter().take(most).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if names.len() > most { format!("{shown} and {} more", names.len() - most) } else { shown }
}

/// Writes a minute, in the unit that keeps the number small.
pub fn rate(per_minute: f64) -> String {
    match per_minute {
        120.0.. => format!("{:.1}/s", per_minute / 60.0),
        1.0.. => format!("{per_minute:.1}/min"),
        _ => format!("{:.1}/h", per_minute * 60.0),
    }
}
