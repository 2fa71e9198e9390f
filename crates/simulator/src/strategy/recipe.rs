//! A strategy as a few small choices: what to build, when it is worth sending, how, and what follows a refusal.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::patch::three_way_strategic;
use reconcile_sim_apiserver::{LAST_APPLIED, Object, ObjectId, Resource, Status, Target, Verb};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, merge_patch};

use super::{Client, SendOptions, Strategy, compare, compose};

/// How the new object is built.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fallback {
    /// None.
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
        Box::new(Composed { recipe: *self, releases: BTreeMap::new() })
    }

    /// Whether it writes on every reconcile, so that no change to a manifest could make it settle.
    pub fn always_writes(&self) -> bool {
        let sends_differences = matches!(self.method, Method::MergeDiff | Method::KubectlPatch | Method::HelmPatch);
        // Live has metadata of the server's, so it is never a derivative of what the operator builds.
        matches!(self.when, When::Always | When::NotDerivativeSwapped | When::NotDerivativeBothWays)
            && !sends_differences
    }
}

struct Composed {
    recipe: Recipe,
    /// The manifests last deployed. Helm keeps them in the cluster, so they outlive a restart.
    releases: BTreeMap<ObjectId, Value>,
}

impl Strategy for Composed {
    fn reconcile(&mut self, client: &mut dyn Client, desired: &Value) -> Result<(), Status> {
        let id = Target::of(desired).id();
        let resource = client.resource();
        Reconcile { recipe: self.recipe, client, resource, desired, release: self.releases.get(&id) }.run()?;
        if self.recipe.method == Method::HelmPatch {
            self.releases.insert(id, desired.clone());
        }
        Ok(())
    }

    fn forget(&mut self, target: &Target) {
        self.releases.remove(&target.id());
    }
}

struct Reconcile<'a> {
    recipe: Recipe,
    client: &'a mut dyn Client,
    resource: Option<Arc<Resource>>,
    desired: &'a Value,
    release: Option<&'a Value>,
}

impl Reconcile<'_> {
    fn run(&mut self) -> Result<(), Status> {
        let recipe = self.recipe;
        if (recipe.build, recipe.when, recipe.method) == (Build::Desired, When::Always, Method::PutUnlocked) {
            return self.put_unlocked(self.desired.clone());
        }
        let (Some(live), Some(resource)) = (self.client.get()?, self.resource.clone()) else { return self.create() };
        let mut new = self.annotated(compose::build(recipe.build, self.desired, &live.body, &resource)?);
        if recipe.typed {
            // What its struct cannot hold is sent as it is, for the server to refuse.
            new = resource.as_typed(&new).unwrap_or(new);
        }
        if !self.is_worth_sending(&new, &live, &resource)? {
            return Ok(());
        }
        match (self.deliver(new.clone(), &live.body, &resource), recipe.fallback) {
            (Err(_), Fallback::OnAnyError) | (Err(Status { code: 415, .. }), Fallback::OnUnsupportedType) => {
                self.send(Verb::MergePatch, new)
            }
            (outcome, _) => outcome,
        }
    }

    fn create(&mut self) -> Result<(), Status> {
        let new = self.annotated(self.desired.clone());
        match self.recipe.method {
            Method::Apply | Method::ApplyUnforced => self.send(Verb::Apply, new),
            Method::KubectlPatch => self.send(Verb::Create, merge_patch::without_nulls(&new)),
            _ => self.send(Verb::Create, new),
        }
    }

    /// `object` with the annotation in which the strategy keeps its notes, if it has one.
    fn annotated(&self, mut object: Value) -> Value {
        if self.recipe.when == When::HashDiffers {
            object.make("metadata.annotations").insert(compose::HASH, compose::hash(self.desired));
        }
        if self.recipe.method == Method::KubectlPatch {
            object.make("metadata.annotations").insert(LAST_APPLIED, compose::last_applied(self.desired));
        }
        object
    }

    fn is_worth_sending(&mut self, new: &Value, live: &Object, resource: &Resource) -> Result<bool, Status> {
        let old = &live.body;
        let typed = (self.recipe.typed && !resource.is_custom()).then_some(&resource.ty);
        let derives = |a, b| match typed {
            Some(ty) => compare::is_typed_derivative(a, b, ty),
            None if self.recipe.typed => compare::is_derivative(&compare::content(a), &compare::content(b)),
            None => compare::is_derivative(a, b),
        };
        Ok(match self.recipe.when {
            When::Always => true,
            When::Differs => new != old,
            When::NotSemanticallyEqual => typed.map_or_else(|| new != old, |ty| !ty.same_meaning(new, old)),
            When::ContentDiffers => compare::content(new) != compare::content(old),
            When::NotDerivative => !derives(new, old),
            When::NotDerivativeSwapped => !derives(old, new),
            When::NotDerivativeBothWays => !derives(new, old) || !derives(old, new),
            When::NotDerivativeEitherWay => !derives(new, old) && !derives(old, new),
            When::HashDiffers => {
                new.at("metadata.annotations")[compose::HASH] != old.at("metadata.annotations")[compose::HASH]
            }
            When::DryRunDiffers => {
                let options = SendOptions { force: self.recipe.method != Method::ApplyUnforced, dry_run: true };
                compare::content(&self.client.send(Verb::Apply, new.clone(), options)?.body) != compare::content(old)
            }
            When::AppliedFieldsDiffer => resource.extract_applied(live, crate::OPERATOR).is_none_or(|mut applied| {
                ["apiVersion", "kind", "metadata.name", "metadata.namespace"]
                    .iter()
                    .for_each(|path| applied.copy_from(new, path));
                applied != *new
            }),
        })
    }

    fn deliver(&mut self, mut new: Value, live: &Value, resource: &Resource) -> Result<(), Status> {
        let three_way = |previous: &Value| match resource.is_custom() {
            true => Ok((Verb::MergePatch, merge_patch::three_way(previous, &new, live))),
            false => three_way_strategic(previous, &new, live, &resource.ty).map(|patch| (Verb::StrategicPatch, patch)),
        };
        let (verb, body) = match (self.recipe.method, self.release) {
            (Method::Put, _) => {
                new.copy_from(live, "metadata.resourceVersion");
                (Verb::Update, new)
            }
            (Method::PutUnlocked, _) => return self.put_unlocked(new),
            (Method::MergePatch, _) => (Verb::MergePatch, new),
            (Method::StrategicPatch, _) => (Verb::StrategicPatch, new),
            (Method::Apply | Method::ApplyUnforced, _) => (Verb::Apply, new),
            (Method::MergeDiff, _) => (Verb::MergePatch, merge_patch::between(live, &new)),
            (Method::KubectlPatch, _) => {
                let previous = json::parse(live.at("metadata.annotations")[LAST_APPLIED].str(), Repeats::Replace);
                three_way(&previous.unwrap_or_default().value)?
            }
            (Method::HelmPatch, Some(previous)) if resource.is_custom() => {
                (Verb::MergePatch, merge_patch::between(previous, &new))
            }
            (Method::HelmPatch, previous) => three_way(previous.unwrap_or(&new))?,
        };
        if body.is_zero() { Ok(()) } else { self.send(verb, body) }
    }

    fn put_unlocked(&mut self, mut new: Value) -> Result<(), Status> {
        new.unset("metadata.resourceVersion");
        match self.send(Verb::Update, new) {
            Err(Status { code: 404, .. }) => self.create(),
            outcome => outcome,
        }
    }

    fn send(&mut self, verb: Verb, mut body: Value) -> Result<(), Status> {
        if let Some(resource) =
            self.resource.as_ref().filter(|_| self.recipe.typed && matches!(verb, Verb::Create | Verb::Update))
        {
            body = resource.as_protobuf(&body).unwrap_or(body);
        }
        let force = verb == Verb::Apply && self.recipe.method == Method::Apply;
        self.client.send(verb, body, SendOptions { force, dry_run: false }).map(drop)
    }
}
