//! The outline of a history, as a proptest strategy. What a step can do depends on the steps before it, so each only
//! says what sort of thing happens, and carries a seed for the details.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use reconcile_sim_simulator::{Fault, Timing};

use super::author::Change;
use super::others::Meddling;

/// Not every step fits every object, so a plan has some to spare.
const STEPS_PER_EVENT: usize = 3;

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) events: usize,
    pub(super) objects: usize,
    /// The seed that chooses the objects and their first manifests.
    pub(super) cast: u64,
    /// Whether someone else creates an object before the operator wants it.
    pub(super) adopts: bool,
    pub(super) steps: Vec<(Action, u64)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Action {
    Deploy(Change),
    RollBack,
    Redeploy,
    Undeploy,
    Write(Meddling, Timing),
    Webhook,
    Fault(Fault),
}

impl Plan {
    /// Each case has a generator of its own, so that it does not depend on which others are drawn.
    pub(super) fn draw(events: RangeInclusive<usize>, seed: u64, case: u64) -> Self {
        let key = [seed, case, 0, 0].map(u64::to_le_bytes);
        let rng = TestRng::from_seed(RngAlgorithm::ChaCha, key.as_flattened());
        let mut runner = TestRunner::new_with_rng(ProptestConfig::default(), rng);
        plans(events).new_tree(&mut runner).expect("no strategy here filters").current()
    }
}

fn plans(events: RangeInclusive<usize>) -> impl Strategy<Value = Plan> {
    let steps = prop::collection::vec((actions(), any::<u64>()), events.end() * STEPS_PER_EVENT);
    let objects = prop_oneof![7 => Just(1), 1 => Just(2)];
    (events, objects, any::<u64>(), prop::bool::weighted(0.1), steps)
        .prop_map(|(events, objects, cast, adopts, steps)| Plan { events, objects, cast, adopts, steps })
}

fn actions() -> impl Strategy<Value = Action> {
    prop_oneof![
        11 => changes().prop_map(Action::Deploy),
        1 => Just(Action::RollBack),
        2 => Just(Action::Redeploy),
        1 => Just(Action::Undeploy),
        7 => writes(),
        1 => Just(Action::Webhook),
        2 => select(&Fault::ALL[..]).prop_map(Action::Fault),
    ]
}

fn changes() -> impl Strategy<Value = Change> {
    prop_oneof![
        5 => Just(Change::Edit),
        2 => Just(Change::Alter),
        3 => Just(Change::Remove),
        1 => Just(Change::Swap),
        1 => Just(Change::SpellDefault),
        1 => Just(Change::RespellQuantity),
    ]
}

fn writes() -> impl Strategy<Value = Action> {
    let meddlings = prop_oneof![
        3 => Just(Meddling::Label),
        3 => Just(Meddling::Annotate),
        1 => Just(Meddling::Finalizer),
        2 => Just(Meddling::Sidecar),
        1 => Just(Meddling::Restart),
        2 => Just(Meddling::Scale),
        2 => Just(Meddling::Status),
        2 => Just(Meddling::Drift),
    ];
    let timings = prop_oneof![4 => Just(Timing::Once), 1 => Just(Timing::Race), 1 => Just(Timing::Insist)];
    (meddlings, timings).prop_map(|(meddling, timing)| Action::Write(meddling, timing))
}
