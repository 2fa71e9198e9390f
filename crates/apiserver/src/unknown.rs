//! Fields that a built-in kind does not have. Each may be a slip, or newer than the version that is modelled.

use reconcile_sim_tree::Value;

use crate::decode::{Place, Segment};
use crate::schema::Type;
use crate::{Catalog, Kubernetes, Resource, Target, Warning};

impl Resource {
    /// A warning for each field of a whole object that this kind lacks, if it is built in. Parts that it shares
    /// with `told`, of which the warnings were given before, are passed over.
    pub fn unknown_fields(&self, object: &Value, told: &Value) -> Vec<Warning> {
        let mut found = Vec::new();
        if !self.is_custom() {
            collect(object, told, &self.ty, &mut Place::default(), &mut found);
        }
        found
    }
}

impl Catalog {
    /// What to tell the user of a warning about `target`. A client gets only the real server's words.
    pub fn describe(&self, target: &Target, warning: &Warning) -> String {
        if !self.is_unknown_built_in_field(target, warning) {
            warning.to_string()
        } else if let Some(newer) = self.first_to_have(target, warning) {
            format!("{warning}; Kubernetes {} lacks it, so try --kubernetes {newer}", self.kubernetes())
        } else if self.kubernetes().has_openapi() {
            format!("{warning}; the --openapi files lack it too")
        } else {
            format!("{warning}; if it is newer than Kubernetes {}, try --openapi DIR", Kubernetes::latest())
        }
    }

    fn first_to_have(&self, target: &Target, warning: &Warning) -> Option<Kubernetes> {
        let Warning::UnknownField(path) = warning else { return None };
        let has_it = |version: &Kubernetes| {
            let root = version.table().of_kind(&target.api_version, &target.kind);
            root.is_some_and(|root| path.split('.').try_fold(root, step_into).is_some())
        };
        self.kubernetes().newer().find(has_it)
    }

    /// Whether the warning is of an unknown field, and `target` of a built-in kind.
    pub fn is_unknown_built_in_field(&self, target: &Target, warning: &Warning) -> bool {
        matches!(warning, Warning::UnknownField(_))
            && self.find(&target.api_version, &target.kind).is_some_and(|resource| !resource.is_custom())
    }
}

/// `step` is such as `containers[0]`, or `#42` for a field that came as protobuf.
fn step_into<'a>(ty: &'a Type, step: &str) -> Option<&'a Type> {
    let name = step.split('[').next()?;
    let number = name.strip_prefix('#').and_then(|digits| digits.parse::<u32>().ok());
    let mut fields = ty.shape()?.fields().iter();
    let field = fields.find(|field| field.name == name || number.is_some_and(|number| field.numbers == [number]))?;
    Some(if let Type::List(list) = &field.ty { &list.item } else { &field.ty })
}

fn collect<'a>(value: &'a Value, told: &Value, ty: &Type, place: &mut Place<'a>, found: &mut Vec<Warning>) {
    if value.is_same(told) {
        return;
    }
    if let Type::List(list) = ty {
        for (index, item) in value.items().iter().enumerate() {
            place.0.push(Segment::Index(index));
            collect(item, &told[index], &list.item, place, found);
            place.0.pop();
        }
    }
    let Some(shape) = ty.shape() else { return };
    let mut told = told.in_key_order();
    for (key, inner) in value.entries() {
        place.0.push(Segment::Field(key));
        match shape.field(key).map(|field| &field.ty).or(shape.rest.as_ref()) {
            Some(ty) => collect(inner, told(key), ty, place, found),
            None => found.push(Warning::UnknownField(place.to_string())),
        }
        place.0.pop();
    }
}
