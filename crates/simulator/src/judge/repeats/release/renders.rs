//! What differs from one render of a release to the next.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_tree::{FieldPath, Text, Value};

use super::{Deploy, DeployKind};
use crate::fields::Difference;
use crate::judge::object::JudgedObject;

#[derive(Default)]
pub(super) struct Renders {
    last: BTreeMap<ObjectId, Value>,
    /// The fields that the first redeploy changed.
    changed: BTreeSet<(ObjectId, FieldPath)>,
    /// The kinds of which it made an object under a new name.
    renamed: BTreeSet<Text>,
}

impl Renders {
    pub(super) fn has_suspects(&self) -> bool {
        !self.changed.is_empty() || !self.renamed.is_empty()
    }

    /// Returns the fields that have now changed in two redeploys in a row. The empty path stands for the name.
    pub(super) fn compare(
        &mut self,
        deploy: &Deploy,
        objects: &BTreeMap<ObjectId, JudgedObject>,
    ) -> Vec<(Target, FieldPath)> {
        let render = deploy.wanted.iter().map(|manifest| (Target::of(manifest).id(), manifest.clone())).collect();
        let earlier = std::mem::replace(&mut self.last, render);
        let mut churning = Vec::new();
        if matches!(deploy.kind, DeployKind::Earlier | DeployKind::Last) || deploy.has_failed {
            return churning;
        }
        let is_second = deploy.kind == DeployKind::Confirmation;
        for manifest in deploy.wanted {
            let target = Target::of(manifest);
            match earlier.get(&target.id()) {
                Some(old) if old == manifest => {}
                Some(_) => {
                    for path in changed_fields(deploy, &target, &objects[&target.id()]) {
                        if !self.changed.insert((target.id(), path.clone())) && is_second {
                            churning.push((target.clone(), path));
                        }
                    }
                }
                None => {
                    let is_counted_up =
                        |old: &Value| counts_revisions(old.at("metadata.name").str(), &target.name, deploy);
                    if earlier.values().any(is_counted_up) {
                        continue;
                    }
                    if !is_second {
                        self.renamed.insert(target.kind);
                    } else if self.renamed.contains(&target.kind) {
                        churning.push((target, FieldPath::default()));
                    }
                }
            }
        }
        churning
    }
}

/// Those that the manifest wants, and in which the stored object has changed.
fn changed_fields(deploy: &Deploy, target: &Target, object: &JudgedObject) -> Vec<FieldPath> {
    let [before, after] = [deploy.before, deploy.after].map(|it| object.kind.content(&it.get(target).ok().into()));
    let mut paths = Vec::new();
    object.kind.node(&before).differences(&after, &mut |path, difference| {
        let follows_revision = match difference {
            Difference::Value(old, new) => counts_revisions(&old.value.to_string(), &new.value.to_string(), deploy),
            Difference::Order(_) => false,
        };
        if !follows_revision && object.desired().is_some_and(|desired| desired.wants(path)) {
            paths.push(path.clone());
        }
    });
    paths
}

/// Whether two texts differ only in Helm's revision, which a chart uses when it means something to change each time.
fn counts_revisions(old: &str, new: &str, deploy: &Deploy) -> bool {
    let Some(revision) = deploy.revision else { return false };
    let step = [revision - 1, revision].map(|number| number.to_string());
    let [old, new] = [old, new]
        .map(|text| text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect::<Vec<_>>());
    let is_same_or_step = |(a, b): (&&[u8], &&[u8])| a == b || (*a, *b) == (step[0].as_bytes(), step[1].as_bytes());
    old != new && old.len() == new.len() && old.iter().zip(&new).all(is_same_or_step)
}
