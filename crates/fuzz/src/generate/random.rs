//! Random choices. A seed gives the same history only while the same draws are made in the same order.

pub use fastrand::Rng;

/// `options` must not be empty.
pub(super) fn pick<T: Clone>(options: &[T], rng: &mut Rng) -> T {
    options[rng.usize(..options.len())].clone()
}

pub(super) fn pick_any<T: Clone>(options: &[T], rng: &mut Rng) -> Option<T> {
    if options.is_empty() { None } else { Some(pick(options, rng)) }
}
