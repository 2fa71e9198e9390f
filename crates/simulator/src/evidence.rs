//! What a finding rests on, kept so that it can be explained later.

use std::fmt;
use std::sync::Arc;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Resource, Stage};
use reconcile_sim_tree::{FieldPath, Value};

use crate::WriteRecord;
use crate::fields::Node;

/// The wanted manifest, and the object at each point of the write that proves the finding.
#[derive(Clone, Default)]
pub struct Evidence {
    resource: Option<Arc<Resource>>,
    wanted: Value,
    before: Value,
    trail: Vec<(Stage, Value)>,
    after: Value,
}

/// One field's way through one write. Null stands for absent.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Course {
    /// In the manifest.
    pub wanted: Value,
    /// In the stored object before the write.
    pub before: Value,
    /// In the request, and then after each stage that changed it. Empty if the request was not read, or there was none.
    pub stages: Vec<(String, Value)>,
    /// In the stored object afterwards.
    pub stored: Value,
}

impl Evidence {
    pub(crate) fn of_write(resource: Option<&Arc<Resource>>, wanted: &Value, write: &WriteRecord) -> Self {
        let before = in_version_of(resource, write.before.body());
        Self { before, trail: write.trail.clone(), ..Self::of_object(resource, wanted, write.after.body()) }
    }

    /// For a finding that no write proves.
    pub(crate) fn of_object(resource: Option<&Arc<Resource>>, wanted: &Value, stored: &Value) -> Self {
        let after = in_version_of(resource, stored);
        Self { resource: resource.cloned(), wanted: wanted.clone(), before: after.clone(), trail: Vec::new(), after }
    }

    /// What happened to one field.
    pub fn course(&self, path: &FieldPath) -> Course {
        let ty = self.resource.as_ref().map_or(&Type::Any, |resource| &resource.ty);
        let at = |value| Node { value, ty }.at(path).value;
        let mut stages: Vec<_> = self.trail.iter().map(|(stage, object)| (stage, at(object))).collect();
        stages.dedup_by_key(|(_, value)| *value);
        Course {
            wanted: at(&self.wanted).clone(),
            before: at(&self.before).clone(),
            stages: stages.into_iter().map(|(stage, value)| (name(stage), value.clone())).collect(),
            stored: at(&self.after).clone(),
        }
    }
}

fn in_version_of(resource: Option<&Arc<Resource>>, object: &Value) -> Value {
    match resource {
        Some(resource) if object.is_set() => resource.convert(object),
        _ => object.clone(),
    }
}

fn name(stage: &Stage) -> String {
    match stage {
        Stage::Requested => "request".into(),
        Stage::Decoded => "decoding".into(),
        Stage::Defaulted => "defaulting".into(),
        Stage::Admitted(plugin) => format!("admission plugin {plugin}"),
        Stage::Webhook(webhook) => format!("webhook {}", webhook.name),
        Stage::Allocated => "allocation".into(),
        Stage::Prepared => "the kind's own rules".into(),
        Stage::Stored => "storage".into(),
    }
}

/// The kind is left out, since the objects name it.
impl PartialEq for Evidence {
    fn eq(&self, other: &Self) -> bool {
        (&self.wanted, &self.before, &self.trail, &self.after)
            == (&other.wanted, &other.before, &other.trail, &other.after)
    }
}

/// It may hold a Secret, and it is long.
impl fmt::Debug for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Evidence").finish_non_exhaustive()
    }
}
