//! The strategies that have names.

use super::converge::Converge;
use super::{Build, Fallback, Method, Recipe, Strategy, When};

/// A named recipe, with what it stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct BuiltIn {
    /// Its name on the command line and in `expect`.
    pub name: &'static str,
    /// The tool or habit that it models.
    pub stands_for: &'static str,
    /// When it writes.
    pub writes_when: &'static str,
    /// What it sends.
    pub sends: &'static str,
    /// Only `converge` has none.
    recipe: Option<Recipe>,
}

impl BuiltIn {
    /// The parts that it is made of, unless it is not made of parts.
    pub fn recipe(&self) -> Option<Recipe> {
        self.recipe
    }

    /// An instance that remembers nothing yet.
    pub fn build(&self) -> Box<dyn Strategy> {
        match self.recipe {
            Some(recipe) => recipe.build(),
            None => Box::new(Converge),
        }
    }

    /// Whether it writes on every reconcile.
    pub fn always_writes(&self) -> bool {
        self.recipe().is_some_and(|recipe| recipe.always_writes())
    }
}

/// Every built-in strategy.
pub fn built_in() -> &'static [BuiltIn] {
    ALL
}

const fn untyped(build: Build, when: When, method: Method) -> Recipe {
    Recipe { build, typed: false, when, method, fallback: Fallback::Never }
}

const fn typed(build: Build, when: When, method: Method) -> Recipe {
    Recipe { typed: true, ..untyped(build, when, method) }
}

const fn always(method: Method) -> Recipe {
    untyped(Build::Desired, When::Always, method)
}

const PUTS_MERGED: &str = "PUT of desired, with live's labels and annotations";
const PATCHES_TO_COPY: &str = "JSON merge patch from live to that copy";

const ALL: &[BuiltIn] = &[
    BuiltIn {
        name: "replace",
        stands_for: "kubectl replace; always update",
        writes_when: "always",
        sends: "PUT of desired, with the live resourceVersion",
        recipe: Some(always(Method::Put)),
    },
    BuiltIn {
        name: "replace-unlocked",
        stands_for: "an update with no get and no optimistic lock",
        writes_when: "always, without reading",
        sends: "PUT of desired with no resourceVersion; a create on 404",
        recipe: Some(always(Method::PutUnlocked)),
    },
    BuiltIn {
        name: "create-or-update",
        stands_for: "controller-runtime's CreateOrUpdate, replacing the spec",
        writes_when: "a typed copy of live with desired's content is not semantically equal to live",
        sends: "PUT of that copy",
        recipe: Some(typed(Build::MutatedCopy, When::NotSemanticallyEqual, Method::Put)),
    },
    BuiltIn {
        name: "create-or-patch",
        stands_for: "controller-runtime's CreateOrPatch, replacing the spec",
        writes_when: "a typed copy of live with desired's content differs from live",
        sends: PATCHES_TO_COPY,
        recipe: Some(typed(Build::MutatedCopy, When::Differs, Method::MergeDiff)),
    },
    BuiltIn {
        name: "set-fields",
        stands_for: "CreateOrPatch that sets only its own fields",
        writes_when: "a typed copy of live with desired merged in differs from live",
        sends: PATCHES_TO_COPY,
        recipe: Some(typed(Build::OwnFields, When::Differs, Method::MergeDiff)),
    },
    BuiltIn {
        name: "set-defaults",
        stands_for: "CreateOrPatch that spells out the server's defaults",
        writes_when: "a typed copy of live with desired's defaulted content differs from live",
        sends: PATCHES_TO_COPY,
        recipe: Some(typed(Build::DefaultedCopy, When::Differs, Method::MergeDiff)),
    },
    BuiltIn {
        name: "set-fields-and-defaults",
        stands_for: "set-fields, with container lists rebuilt and defaulted",
        writes_when: "a typed copy of live with desired merged in and its containers replaced differs from live",
        sends: PATCHES_TO_COPY,
        recipe: Some(typed(Build::OwnFieldsAndContainers, When::Differs, Method::MergeDiff)),
    },
    BuiltIn {
        name: "deep-equal",
        stands_for: "Semantic.DeepEqual on untyped objects",
        writes_when: "content, labels or annotations differ from live's",
        sends: PUTS_MERGED,
        recipe: Some(untyped(Build::Merged, When::ContentDiffers, Method::Put)),
    },
    BuiltIn {
        name: "deep-derivative",
        stands_for: "Semantic.DeepDerivative(desired, live) on untyped objects",
        writes_when: "it is false",
        sends: PUTS_MERGED,
        recipe: Some(untyped(Build::Merged, When::NotDerivative, Method::Put)),
    },
    BuiltIn {
        name: "deep-derivative-swapped",
        stands_for: "DeepDerivative(live, desired)",
        writes_when: "it is false, which the server's metadata makes always",
        sends: PUTS_MERGED,
        recipe: Some(untyped(Build::Merged, When::NotDerivativeSwapped, Method::Put)),
    },
    BuiltIn {
        name: "deep-derivative-both",
        stands_for: "DeepDerivative in both orders, joined by &&",
        writes_when: "either is false",
        sends: PUTS_MERGED,
        recipe: Some(untyped(Build::Merged, When::NotDerivativeBothWays, Method::Put)),
    },
    BuiltIn {
        name: "deep-derivative-either",
        stands_for: "DeepDerivative in both orders, joined by ||",
        writes_when: "both are false",
        sends: PUTS_MERGED,
        recipe: Some(untyped(Build::Merged, When::NotDerivativeEitherWay, Method::Put)),
    },
    BuiltIn {
        name: "deep-derivative-typed",
        stands_for: "DeepDerivative(desired, live) on Go structs",
        writes_when: "it is false for content, labels or annotations",
        sends: PUTS_MERGED,
        recipe: Some(typed(Build::Merged, When::NotDerivative, Method::Put)),
    },
    BuiltIn {
        name: "preserve-additions",
        stands_for: "keeping whatever others have added to live",
        writes_when: "desired plus live's extra keys and items differs from live",
        sends: "PUT of that",
        recipe: Some(untyped(Build::WithAdditions, When::Differs, Method::Put)),
    },
    BuiltIn {
        name: "strategic-merge",
        stands_for: "desired as a strategic merge patch",
        writes_when: "always",
        sends: "that patch; a custom resource answers 415",
        recipe: Some(always(Method::StrategicPatch)),
    },
    BuiltIn {
        name: "strategic-merge-fallback",
        stands_for: "strategic-merge, falling back on 415",
        writes_when: "always",
        sends: "that patch, then desired as a JSON merge patch",
        recipe: Some(Recipe { fallback: Fallback::OnUnsupportedType, ..always(Method::StrategicPatch) }),
    },
    BuiltIn {
        name: "strategic-merge-fallback-any",
        stands_for: "strategic-merge, falling back on any error",
        writes_when: "always",
        sends: "that patch, then desired as a JSON merge patch",
        recipe: Some(Recipe { fallback: Fallback::OnAnyError, ..always(Method::StrategicPatch) }),
    },
    BuiltIn {
        name: "merge-patch",
        stands_for: "desired as a JSON merge patch",
        writes_when: "always",
        sends: "that patch",
        recipe: Some(always(Method::MergePatch)),
    },
    BuiltIn {
        name: "hash-annotation",
        stands_for: "a hash of desired, kept in an annotation",
        writes_when: "the hash differs",
        sends: PUTS_MERGED,
        recipe: Some(untyped(Build::Merged, When::HashDiffers, Method::Put)),
    },
    BuiltIn {
        name: "client-side-apply",
        stands_for: "kubectl apply",
        writes_when: "the three-way patch from the last-applied annotation is not empty",
        sends: "that patch: strategic, or JSON merge for a custom resource",
        recipe: Some(always(Method::KubectlPatch)),
    },
    BuiltIn {
        name: "helm3",
        stands_for: "Helm 3's upgrade",
        writes_when: "the patch from the previous release is not empty",
        sends: "three-way strategic patch, or two-way JSON merge patch for a custom resource",
        recipe: Some(always(Method::HelmPatch)),
    },
    BuiltIn {
        name: "server-side-apply",
        stands_for: "a plain forced apply",
        writes_when: "always",
        sends: "forced apply",
        recipe: Some(always(Method::Apply)),
    },
    BuiltIn {
        name: "apply-unforced",
        stands_for: "an apply that respects conflicts, as Helm 4's does",
        writes_when: "always",
        sends: "apply without force; a conflict answers 409",
        recipe: Some(always(Method::ApplyUnforced)),
    },
    BuiltIn {
        name: "dry-run-apply",
        stands_for: "Flux: a dry run first",
        writes_when: "the dry run's content, labels or annotations differ from live's",
        sends: "forced apply",
        recipe: Some(untyped(Build::Desired, When::DryRunDiffers, Method::Apply)),
    },
    BuiltIn {
        name: "apply-if-changed",
        stands_for: "client-go's ExtractInto; close to the Java Operator SDK's matcher",
        writes_when: "the fields that it owns differ from desired, or cannot be extracted",
        sends: "forced apply",
        recipe: Some(untyped(Build::Desired, When::AppliedFieldsDiffer, Method::Apply)),
    },
    BuiltIn {
        name: "converge",
        stands_for: "this project's own: a three-way merge, checked by a dry run",
        writes_when: "a dry run of live, with desired merged in and dropped fields taken out, differs from live",
        sends: "PUT of that, with the live resourceVersion",
        recipe: None,
    },
];
