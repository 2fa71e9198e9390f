//! The metadata that every object has.

use reconcile_sim_tree::Value;

use super::field::At;
use super::names::{self, Format};

const MAX_ANNOTATION_BYTES: usize = 256 << 10;

/// `standard_finalizers` says whether a finalizer without a domain must be one of Kubernetes' own.
pub(super) fn object_meta(metadata: At, name_format: Format, standard_finalizers: bool) {
    if let Some(prefix) = metadata.given("generateName") {
        // The suffix will follow, so a dash at the end is fine.
        prefix.check_text(
            &prefix.str().strip_suffix('-').map_or_else(|| prefix.str().to_owned(), |start| format!("{start}a")),
            name_format,
        );
    }
    match metadata.given("name") {
        Some(name) => name.is(name_format),
        None => metadata.field("name").missing("name or generateName is required"),
    }
    metadata.field("generation").not_negative();
    labels(metadata.field("labels"));
    annotations(metadata.field("annotations"));
    owners(metadata.field("ownerReferences"));

    let finalizers = metadata.field("finalizers");
    for finalizer in finalizers.each() {
        finalizers.check_text(finalizer.str(), names::qualified_name);
        let is_standard = matches!(finalizer.str(), "kubernetes" | "orphan" | "foregroundDeletion");
        if standard_finalizers && !is_standard && !finalizer.str().contains('/') {
            finalizer.invalid("name is neither a standard finalizer name nor is it fully qualified");
        }
    }
    if finalizers.contains("orphan") && finalizers.contains("foregroundDeletion") {
        finalizers.invalid("finalizer orphan and foregroundDeletion cannot be both set");
    }
}

pub(super) fn object_meta_update(metadata: At, old: &Value) {
    let finalizers = metadata.field("finalizers");
    if old["deletionTimestamp"].is_set()
        && finalizers.items().iter().any(|finalizer| !old["finalizers"].contains(finalizer.str()))
    {
        finalizers.forbidden("no new finalizers can be added if the object is being deleted");
    }
    for field in ["uid", "deletionTimestamp", "deletionGracePeriodSeconds"] {
        if metadata[field] != old[field] {
            metadata.field(field).invalid("field is immutable");
        }
    }
}

pub(super) fn labels(labels: At) {
    for (key, value) in labels.entries() {
        labels.check_text(key, names::qualified_name);
        labels.check_text(value.str(), names::label_value);
    }
}

pub(super) fn annotations(annotations: At) {
    for (key, _) in annotations.entries() {
        annotations.check_text(&key.to_ascii_lowercase(), names::qualified_name);
    }
    if !annotations_fit(&annotations) {
        annotations
            .fail("FieldValueTooLong", format_args!("Too long: may not be more than {MAX_ANNOTATION_BYTES} bytes"));
    }
}

pub(crate) fn annotations_fit(annotations: &Value) -> bool {
    annotations.entries().iter().map(|(key, value)| key.len() + value.str().len()).sum::<usize>()
        <= MAX_ANNOTATION_BYTES
}

fn owners(owners: At) {
    for owner in owners.items() {
        let owner = owners.holding(owner);
        for field in ["apiVersion", "kind", "name", "uid"].into_iter().filter(|field| owner[*field].is_zero()) {
            owner.field(field).invalid("must not be empty");
        }
    }
    if owners.items().iter().filter(|owner| owner["controller"].is_true()).count() > 1 {
        owners.invalid("only one reference can have controller set to true");
    }
}
