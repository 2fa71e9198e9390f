//! A strategy as a few small choices: what to build, when it is worth sending, how, and what follows a refusal.
//!
//! Strategy files spell the choices by the names that they have here.

use serde::Deserialize;

use super::Strategy;
use super::reconciler::RecipeReconciler;

/// How the new object is built.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename = "build", rename_all = "kebab-case")]
pub enum Build {
    /// Desired, as it is.
    Desired,
    /// Desired, with live's labels and annotations under its own.
    Merged,
    /// Live, with its content replaced by desired's, and desired's labels and annotations merged in.
    MutatedCopy,
    /// The same, after desired has been given the server's static defaults.
    DefaultedCopy,
    /// Live, with desired merged in strategically.
    OwnFields,
    /// The same, but each container list is replaced whole, with its defaults spelled out.
    OwnFieldsAndContainers,
    /// Desired, with whatever live has beyond it. Lists are matched by position.
    WithAdditions,
}

/// When the new object is worth sending.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename = "condition", rename_all = "kebab-case")]
pub enum When {
    /// Without comparing. A patch that is worked out as a difference is still not sent if it is empty.
    Always,
    /// It differs from live at all.
    Differs,
    /// It differs from live by `Semantic.DeepEqual`.
    NotSemanticallyEqual,
    /// Its content, labels or annotations differ from live's.
    ContentDiffers,
    /// `DeepDerivative(new, live)` is false.
    NotDerivative,
    /// `DeepDerivative(live, new)` is false.
    NotDerivativeSwapped,
    /// `DeepDerivative` is false in one order or in both.
    NotDerivativeBothWays,
    /// `DeepDerivative` is false in both orders.
    NotDerivativeEitherWay,
    /// A hash of desired differs from the one in an annotation.
    HashDiffers,
    /// A dry run gives other content, labels or annotations than live has.
    DryRunDiffers,
    /// The fields that the operator has applied differ from desired.
    AppliedFieldsDiffer,
}

/// How the new object is sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename = "method", rename_all = "kebab-case")]
pub enum Method {
    /// A PUT with live's resourceVersion.
    Put,
    /// A PUT with no resourceVersion, and a create on 404.
    PutUnlocked,
    /// Whole, as a JSON merge patch.
    MergePatch,
    /// As the JSON merge patch from live to it.
    MergeDiff,
    /// Whole, as a strategic merge patch.
    StrategicPatch,
    /// As a three-way patch from the manifest in the last-applied annotation.
    KubectlPatch,
    /// As a three-way patch from the last manifest that was deployed.
    HelmPatch,
    /// A forced server-side apply.
    Apply,
    /// A server-side apply that respects conflicts.
    ApplyUnforced,
}

/// Which refusals are followed by the new object as a JSON merge patch.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename = "fallback", rename_all = "kebab-case")]
pub enum Fallback {
    /// None.
    #[default]
    Never,
    /// 415.
    OnUnsupportedType,
    /// All.
    OnAnyError,
}

/// One combination of the choices.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Recipe {
    pub build: Build,
    /// Whether a built-in object passes through its Go struct on the client.
    pub typed: bool,
    pub when: When,
    pub method: Method,
    pub fallback: Fallback,
}

impl Recipe {
    /// A strategy that follows it, and remembers nothing yet.
    pub fn build(&self) -> Box<dyn Strategy> {
        Box::new(RecipeReconciler::new(*self))
    }

    /// Whether it writes on every reconcile, so that no change to a manifest could make it settle.
    pub fn always_writes(&self) -> bool {
        let sends_differences = matches!(self.method, Method::MergeDiff | Method::KubectlPatch | Method::HelmPatch);
        // Live has metadata of the server's, so it is never a derivative of what the operator builds.
        matches!(self.when, When::Always | When::NotDerivativeSwapped | When::NotDerivativeBothWays)
            && !sends_differences
    }
}
