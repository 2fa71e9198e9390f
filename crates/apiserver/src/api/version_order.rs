//! Kubernetes' order of versions, which decides the one that clients prefer.

use std::cmp::Reverse;

/// Sorts stable before beta before alpha, each with its highest numbers first, and then other names alphabetically.
pub(crate) fn rank(version: &str) -> impl Ord + use<'_> {
    (Reverse(parse(version)), version)
}

/// Its maturity, and its two numbers.
fn parse(version: &str) -> Option<(u8, u64, u64)> {
    let numbers = version.strip_prefix('v')?;
    for (maturity, word) in [(0, "alpha"), (1, "beta")] {
        if let Some((major, minor)) = numbers.split_once(word) {
            return Some((maturity, major.parse().ok()?, minor.parse().ok()?));
        }
    }
    Some((2, numbers.parse().ok()?, 0))
}
