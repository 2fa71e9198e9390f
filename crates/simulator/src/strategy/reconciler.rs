//! The requests that a [`Recipe`] leads to.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::patch::three_way_strategic;
use reconcile_sim_apiserver::{LAST_APPLIED, Object, ObjectId, Resource, Status, Target, Verb};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, merge_patch};

use super::{Build, Client, Fallback, Method, Recipe, SendOptions, Strategy, When, build_object, compare};
use crate::Tool;

pub(super) struct RecipeReconciler {
    recipe: Recipe,
    /// The manifests last deployed. Helm keeps them in the cluster, so they outlive a restart.
    releases: BTreeMap<ObjectId, Value>,
}

impl RecipeReconciler {
    pub(super) fn new(recipe: Recipe) -> Self {
        Self { recipe, releases: BTreeMap::new() }
    }
}

impl Strategy for RecipeReconciler {
    fn reconcile(&mut self, client: &mut dyn Client, desired: &Value) -> Result<(), Status> {
        let id = Target::of(desired).id();
        let resource = client.resource();
        let release = self.releases.get(&id);
        Reconcile { recipe: self.recipe, client, resource, desired, release, live: Value::Null }.run()?;
        if self.recipe.method == Method::HelmPatch {
            self.releases.insert(id, desired.clone());
        }
        Ok(())
    }

    fn tool(&self) -> Option<Tool> {
        match self.recipe.method {
            Method::HelmPatch => Some(Tool::Helm),
            Method::KubectlPatch => Some(Tool::Kubectl),
            _ => None,
        }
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
    /// What was read, if anything.
    live: Value,
}

impl Reconcile<'_> {
    fn run(&mut self) -> Result<(), Status> {
        let recipe = self.recipe;
        let needs_no_read =
            recipe.build == Build::Desired && recipe.when == When::Always && recipe.method == Method::PutUnlocked;
        if needs_no_read {
            return self.put_unlocked(self.desired.clone());
        }
        let (Some(live), Some(resource)) = (self.client.get()?, self.resource.clone()) else { return self.create() };
        self.live.clone_from(&live.body);
        let mut new = self.annotated(build_object::build(recipe.build, self.desired, &live.body, &resource)?);
        if recipe.typed {
            // What its struct cannot hold is sent as it is, for the server to refuse.
            new = resource.as_typed_like(&new, &live.body).unwrap_or(new);
        }
        if !self.is_worth_sending(&new, &live, &resource)? {
            return Ok(());
        }
        let Err(refusal) = self.send_update(new.clone(), &live.body, &resource) else { return Ok(()) };
        let falls_back = match recipe.fallback {
            Fallback::Never => false,
            Fallback::OnUnsupportedType => refusal.code == 415,
            Fallback::OnAnyError => true,
        };
        if falls_back { self.send(Verb::MergePatch, new) } else { Err(refusal) }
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
            object.make("metadata.annotations").insert(build_object::HASH, build_object::hash(self.desired));
        }
        if self.recipe.method == Method::KubectlPatch {
            object.make("metadata.annotations").insert(LAST_APPLIED, build_object::last_applied(self.desired));
        }
        object
    }

    fn is_worth_sending(&mut self, new: &Value, live: &Object, resource: &Resource) -> Result<bool, Status> {
        let old = &live.body;
        // A custom resource has no Go struct here, so it is compared untyped.
        let has_struct = self.recipe.typed && !resource.is_custom();
        let derives = |a, b| {
            if has_struct {
                compare::is_typed_derivative(a, b, &resource.ty)
            } else if self.recipe.typed {
                compare::is_derivative(&compare::content(a), &compare::content(b))
            } else {
                compare::is_derivative(a, b)
            }
        };
        Ok(match self.recipe.when {
            When::Always => true,
            When::Differs => new != old,
            When::NotSemanticallyEqual if has_struct => !resource.ty.same_meaning(new, old),
            When::NotSemanticallyEqual => new != old,
            When::ContentDiffers => compare::content(new) != compare::content(old),
            When::NotDerivative => !derives(new, old),
            When::NotDerivativeSwapped => !derives(old, new),
            When::NotDerivativeBothWays => !derives(new, old) || !derives(old, new),
            When::NotDerivativeEitherWay => !derives(new, old) && !derives(old, new),
            When::HashDiffers => {
                new.at("metadata.annotations")[build_object::HASH] != old.at("metadata.annotations")[build_object::HASH]
            }
            When::DryRunDiffers => {
                let options = SendOptions { force: self.recipe.method != Method::ApplyUnforced, dry_run: true };
                compare::content(&self.client.send(Verb::Apply, new.clone(), options)?.body) != compare::content(old)
            }
            When::AppliedFieldsDiffer => {
                let Some(mut applied) = resource.extract_applied(live, crate::OPERATOR) else { return Ok(true) };
                for path in ["apiVersion", "kind", "metadata.name", "metadata.namespace"] {
                    applied.copy_from(new, path);
                }
                applied != *new
            }
        })
    }

    fn send_update(&mut self, mut new: Value, live: &Value, resource: &Resource) -> Result<(), Status> {
        let three_way = |previous: &Value| {
            if resource.is_custom() {
                return Ok((Verb::MergePatch, merge_patch::three_way(previous, &new, live)));
            }
            three_way_strategic(previous, &new, live, &resource.ty).map(|patch| (Verb::StrategicPatch, patch))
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
        if self.recipe.typed
            && matches!(verb, Verb::Create | Verb::Update)
            && let Some(resource) = &self.resource
        {
            body = resource.as_protobuf(&body, &self.live).unwrap_or(body);
        }
        let force = verb == Verb::Apply && self.recipe.method == Method::Apply;
        self.client.send(verb, body, SendOptions { force, dry_run: false }).map(drop)
    }
}
