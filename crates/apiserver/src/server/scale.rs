//! The `scale` subresource: a small object of its own, made from its parent and written back into it.

use reconcile_sim_tree::Value;

use super::{Accepted, Handling, Server};
use crate::resource::ScalePaths;
use crate::{Catalog, Cause, Object, Resource, Selector, Stage, Status, Target, Verb};

impl Server {
    /// Reads an object's `scale` subresource.
    pub fn get_scale(&self, target: &Target) -> Result<Object, Status> {
        let resource = self.resource(target)?;
        let paths = resource.scale.as_ref().ok_or_else(Status::not_served)?;
        Ok(scale_of(&self.catalog, &self.get(target)?.body, resource, paths))
    }
}

impl Handling<'_> {
    pub(super) fn scale(&mut self, live: &Object) -> Result<Accepted, Status> {
        let resource = self.resource.clone();
        let paths = resource.scale.as_ref().ok_or_else(Status::not_served)?;
        let old = Object {
            managers: live.managers.of_scale(&paths.wanted),
            ..scale_of(&self.server.catalog, &live.body, &resource, paths)
        };
        let mut scale = self.build(self.server.catalog.scale(), Some(&old))?;
        self.trail.drain(..self.trail.len().saturating_sub(1));
        self.mutate(&mut scale, Some(&old))?;
        self.move_trail_to_parent(&live.body, paths);

        let replicas = scale.body.at("spec.replicas").int();
        if replicas < 0 && !resource.is_custom() {
            let cause = Cause::invalid("spec.replicas", format_args!("{replicas}: must be greater than or equal to 0"));
            return Err(Status::invalid("Scale.autoscaling", &self.target.name, vec![cause]));
        }
        let mut new =
            Object::new(live.body.clone(), live.managers.after_scaling(&scale.managers, &resource, &paths.wanted));
        new.body.set(&paths.wanted, replicas);
        if self.request.verb == Verb::Update || scale.body.at("metadata.resourceVersion").is_set() {
            new.body.copy_from(&scale.body, "metadata.resourceVersion");
        }
        let (status, stored) = self.update(new, live)?;
        Ok((status, scale_of(&self.server.catalog, &stored.body, &resource, paths)))
    }

    pub(super) fn as_scale(&self, parent: &Object) -> Option<Object> {
        Some(scale_of(&self.server.catalog, &parent.body, &self.resource, self.resource.scale.as_ref()?))
    }

    /// A trail shows the parent. Of the Scale's stages, only what webhooks did to the count is worth keeping.
    fn move_trail_to_parent(&mut self, parent: &Value, paths: &ScalePaths) {
        if self.trail.len() == 1 {
            self.trail.clear();
        }
        for (stage, object) in &mut self.trail {
            let replicas = std::mem::replace(object, parent.clone()).at("spec.replicas").int();
            object.set(&paths.wanted, replicas);
            if let Stage::Webhook(webhook) = stage {
                let count = std::mem::replace(&mut webhook.patch, Value::EMPTY_MAP).at("spec.replicas").clone();
                webhook.patch.set(&paths.wanted, count);
            }
        }
    }
}

fn scale_of(catalog: &Catalog, parent: &Value, resource: &Resource, paths: &ScalePaths) -> Object {
    let mut body = catalog.scale().zero().clone();
    for field in ["name", "namespace", "uid", "resourceVersion", "creationTimestamp"] {
        body.make("metadata").set(field, &parent["metadata"][field]);
    }
    body.set("spec.replicas", parent.at(&paths.wanted).as_int().filter(|replicas| *replicas != 0));
    body.set("status.replicas", parent.at(&paths.current).int());
    let selector = match paths.selector.as_ref().map(|path| parent.at(path)).unwrap_or_default() {
        text if resource.is_custom() => text.str().to_owned(),
        labels if resource.is("ReplicationController") => Selector::of_labels(labels).to_string(),
        selector => Selector::of(selector).unwrap_or_default().to_string(),
    };
    body.set("status.selector", Some(selector).filter(|selector| !selector.is_empty()));
    Object { body, ..Object::default() }
}
