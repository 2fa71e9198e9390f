//! The outline of a history, as a proptest strategy. What a step can do depends on the steps before it, so each only
//! says what sort of thing happens, and carries a seed for the details.

use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use reconcile_sim_simulator::{Fault, Timing};

use super::foreign_write::ForeignWrite;
use super::manifest_change::ManifestChange;

/// Not every step fits every object, so a plan has some to spare.
const STEPS_PER_EVENT: usize = 3;

#[derive(Debug)]
pub(super) struct Plan {
    pub(super) events: usize,
    pub(super) objects: usize,
    /// The seed that chooses the objects and their first manifests.
    pub(super) objects_seed: u64,
    /// Whether someone else creates an object before the operator wants it.
    pub(super) adopts: bool,
    pub(super) steps: Vec<(Action, u64)>,
}

#[derive(Debug, Clone, Copy)]
pub(super) enum Action {
    Deploy(ManifestChange),
    RollBack,
    Redeploy,
    Undeploy,
    Write(ForeignWrite, Timing),
    Webhook,
    Fault(Fault),
}

impl Action {
    /// Whether it starts no reconcile by itself.
    pub(super) fn needs_a_deploy_to_show(self) -> bool {
        match self {
            Self::Write(_, Timing::Race) | Self::Fault(_) | Self::Webhook | Self::Undeploy => true,
            Self::Write(..) | Self::Deploy(_) | Self::RollBack | Self::Redeploy => false,
        }
    }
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
    (events, objects, any::<u64>(), prop::bool::weighted(0.1), steps).prop_map(
        |(events, objects, objects_seed, adopts, steps)| Plan { events, objects, objects_seed, adopts, steps },
    )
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

fn changes() -> impl Strategy<Value = ManifestChange> {
    prop_oneof![
        5 => Just(ManifestChange::Edit),
        2 => Just(ManifestChange::Alter),
        3 => Just(ManifestChange::Remove),
        1 => Just(ManifestChange::Swap),
        1 => Just(ManifestChange::SpellDefault),
        1 => Just(ManifestChange::RespellQuantity),
    ]
}

fn writes() -> impl Strategy<Value = Action> {
    let writes = prop_oneof![
        3 => Just(ForeignWrite::Label),
        3 => Just(ForeignWrite::Annotate),
        1 => Just(ForeignWrite::Finalizer),
        2 => Just(ForeignWrite::Sidecar),
        1 => Just(ForeignWrite::Restart),
        2 => Just(ForeignWrite::Scale),
        2 => Just(ForeignWrite::Status),
        2 => Just(ForeignWrite::Drift),
    ];
    let timings = prop_oneof![4 => Just(Timing::Once), 1 => Just(Timing::Race), 1 => Just(Timing::Insist)];
    (writes, timings).prop_map(|(write, timing)| Action::Write(write, timing))
}
