//! Generated histories as a proptest strategy.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::sync::Arc;

use proptest::arbitrary::{Arbitrary, any};
use proptest::strategy::{NewTree, Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use reconcile_sim_fuzz::Shrinker;
use reconcile_sim_fuzz::generate::Generator;
use reconcile_sim_replay::{self as replay, names};
use reconcile_sim_simulator::{self as simulator, History, Options};

use crate::starting_point::StartingPoint;
use crate::{Error, Trace};

/// A proptest [`Strategy`] whose values are generated [`Trace`]s. `any::<Trace>()` is [`Traces::new`].
///
/// They are the histories that [`Fuzz`](crate::Fuzz) plays, for a property of your own. One that fails is shrunk by
/// dropping objects, events and then fields, for as long as its manifests stay valid.
///
/// ```
/// use proptest::prelude::*;
/// use reconcile_sim::Traces;
///
/// # let config = ProptestConfig {
/// #     cases: 8,
/// #     rng_seed: proptest::test_runner::RngSeed::Fixed(1),
/// #     failure_persistence: None,
/// #     ..ProptestConfig::default()
/// # };
/// proptest!(config, |(trace in Traces::new())| {
///     let run = trace.replay("dry-run-apply")?;
///     prop_assert!(run.findings().iter().all(|finding| finding.code() != "hot-loop"));
/// });
/// ```
#[derive(Clone, Default)]
pub struct Traces {
    start: StartingPoint,
    generator: Arc<Generator>,
}

impl Traces {
    /// Histories of the common kinds and of custom resources.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the histories for this version, such as `"1.37"` or `"latest"`, in place of the default one.
    ///
    /// # Errors
    ///
    /// If the version is not modelled, or does not serve one of the manifests.
    pub fn on_kubernetes(self, version: &str) -> Result<Self, Error> {
        Self::of(self.start.on_kubernetes(version)?)
    }

    /// Starts the histories from the manifests in a file or folder.
    ///
    /// # Errors
    ///
    /// If they cannot be read, or the version does not serve one of them.
    pub fn starting_from(self, manifests: impl AsRef<Path>) -> Result<Self, Error> {
        Self::of(self.start.with_manifests(manifests.as_ref())?)
    }

    fn of(start: StartingPoint) -> Result<Self, Error> {
        Ok(Self { generator: Arc::new(start.generator()?), start })
    }
}

impl fmt::Debug for Traces {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Traces").field("kubernetes", &self.generator.kubernetes.name()).finish_non_exhaustive()
    }
}

impl Strategy for Traces {
    type Tree = TraceTree;
    type Value = Trace;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let seed = any::<u64>().new_tree(runner)?.current();
        Ok(TraceTree { generated: self.generator.history(seed, 0), shrinking: None })
    }
}

impl Arbitrary for Trace {
    type Parameters = ();
    type Strategy = Traces;

    fn arbitrary_with((): ()) -> Traces {
        Traces::new()
    }
}

/// The [`ValueTree`] of [`Traces`]. Only proptest needs to use it.
#[derive(Clone)]
pub struct TraceTree {
    generated: History,
    /// Most histories pass, and never need this.
    shrinking: Option<Shrinking>,
}

#[derive(Clone)]
struct Shrinking {
    shrinker: Shrinker,
    most_warnings: usize,
}

impl Shrinking {
    /// A history with a new warning, as of another writer that is now refused, could fail for that reason alone.
    fn try_propose(&mut self) -> bool {
        while let Some(smaller) = self.shrinker.propose() {
            if warnings_on(smaller) <= self.most_warnings {
                return true;
            }
        }
        false
    }
}

/// The strategy under test is hidden in the property, so a sound one takes its place.
fn warnings_on(history: &History) -> usize {
    let strategy = names::strategy("dry-run-apply").expect("it is built in");
    simulator::replay(history, &mut *strategy.build(), &Options::default()).warnings.len()
}

impl ValueTree for TraceTree {
    type Value = Trace;

    fn current(&self) -> Trace {
        let history = match &self.shrinking {
            Some(shrinking) => shrinking.shrinker.current().clone(),
            None => self.generated.clone(),
        };
        Trace(replay::Trace { name: "generated".into(), description: None, history, expect: BTreeMap::new() })
    }

    /// The current history fails, so the next is cut from it.
    fn simplify(&mut self) -> bool {
        let shrinking = self.shrinking.get_or_insert_with(|| Shrinking {
            shrinker: Shrinker::new(self.generated.clone()),
            most_warnings: warnings_on(&self.generated),
        });
        shrinking.shrinker.accept();
        shrinking.try_propose()
    }

    /// The current history passes, so another cut is tried. With none left, the last that failed is current again.
    fn complicate(&mut self) -> bool {
        let Some(shrinking) = &mut self.shrinking else { return false };
        if !shrinking.shrinker.has_proposal() {
            return false;
        }
        shrinking.try_propose();
        true
    }
}

impl fmt::Debug for TraceTree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("TraceTree").field(&self.current()).finish()
    }
}
