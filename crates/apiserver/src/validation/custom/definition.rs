//! CustomResourceDefinitions, apart from their schemas.
//!
//! The real server validates an older form, where what all versions share sits in `spec`. Its paths say so.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation`: `ValidateCustomResourceDefinition`,
//!   `ValidateCustomResourceDefinitionUpdate`, `ValidateUpdateCustomResourceDefinitionStatus`,
//!   `ValidateCustomResourceDefinitionNames`, `ValidateCustomResourceDefinitionStoredVersions`,
//!   `ValidateCustomResourceSelectableFields`, `validateCustomResourceConversion`, `validateAPIApproval`

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use super::{rules, schema};
use crate::api::definition::{APPROVAL, is_protected};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{cluster, names};

const MAX_SELECTABLE_FIELDS: usize = 8;

pub(in crate::validation) fn definition(check: &Check, is_status: bool) {
    let (object, spec) = (check.object, check.object.field("spec"));
    kind_names(object.field("status.acceptedNames"));
    if is_status {
        return;
    }
    identity(check);
    approval(check);
    versions(spec);
    version_parts(spec, check.old.unwrap_or_default());
    stored_versions(object.field("status.storedVersions"), &spec["versions"]);
    conversion(spec.field("conversion"));
    if spec["preserveUnknownFields"].is_true() {
        spec.field("preserveUnknownFields").invalid("set x-kubernetes-preserve-unknown-fields in the schema instead");
        if spec.at("conversion.strategy") != "None" {
            spec.field("conversion.strategy").invalid("must be None with preserveUnknownFields");
        }
    }
}

fn identity(check: &Check) {
    let (metadata, spec) = (check.object.field("metadata"), check.object.field("spec"));
    let name = format!("{}.{}", spec.at("names.plural").str(), spec["group"].str());
    if check.old.is_none() {
        for field in ["name", "generateName"].into_iter().filter_map(|field| metadata.given(field)) {
            if field.str() != name {
                field.invalid(format_args!("must be {name:?}: the plural, a dot and the group"));
            }
        }
    }
    if let Some(group) = spec.field("group").required() {
        group.is(names::dns_subdomain);
        if !group.str().contains('.') {
            group.invalid("must be a domain with at least one dot");
        }
    }
    if let Some(scope) = spec.field("scope").required() {
        scope.one_of(&["Cluster", "Namespaced"]);
    }
    for path in ["names.plural", "names.singular", "names.kind", "names.listKind"] {
        spec.field(path).required();
    }
    kind_names(spec.field("names"));

    check.immutable("spec.group");
    check.immutable("spec.names.plural");
    let conditions = check.old.unwrap_or_default().at("status.conditions").items();
    if conditions.iter().any(|condition| condition["type"] == "Established" && condition["status"] == "True") {
        check.immutable("spec.scope");
        check.immutable("spec.names.kind");
    }
}

fn kind_names(at: At) {
    for (field, name) in at.members().filter(|(_, name)| !name.is_zero()) {
        match field {
            "kind" | "listKind" => name.check_text(&name.str().to_ascii_lowercase(), names::dns_1035_label),
            "categories" | "shortNames" => name.each().for_each(|name| name.is(names::dns_1035_label)),
            _ => name.is(names::dns_1035_label),
        }
    }
    if !at["kind"].is_zero() && at["kind"] == at["listKind"] {
        at.field("listKind").invalid("must differ from kind");
    }
}

fn approval(check: &Check) {
    #[derive(PartialEq)]
    enum Approval {
        Missing,
        Malformed,
        Stated,
    }
    let approval = |definition: &Value| match definition.at("metadata.annotations")[APPROVAL].str() {
        "" => Approval::Missing,
        text if text.starts_with("unapproved") || text.contains("://") => Approval::Stated,
        _ => Approval::Malformed,
    };
    let state = approval(&check.object);
    if !is_protected(check.object.at("spec.group").str()) || check.old.is_some_and(|old| approval(old) == state) {
        return;
    }
    let annotations = check.object.field("metadata.annotations");
    let rule = "a group of Kubernetes' own needs the URL of its approval, or a reason that starts with \"unapproved\"";
    match state {
        Approval::Missing => annotations.key(APPROVAL).missing(rule),
        Approval::Malformed => annotations.key(APPROVAL).invalid(rule),
        Approval::Stated => {}
    }
}

fn versions(spec: At) {
    let versions = spec.field("versions");
    for version in versions.each() {
        version.field("name").is(names::dns_1035_label);
        if version.at("schema.openAPIV3Schema").is_null() {
            version.field("schema.openAPIV3Schema").missing("every version needs a schema");
        }
        if let Some(warning) = version.given("deprecationWarning") {
            if !version["deprecated"].is_true() {
                warning.invalid("may be set only for a deprecated version");
            } else if !(1..=256).contains(&warning.str().len()) || warning.str().contains(char::is_control) {
                warning.invalid("must be 1 to 256 bytes of printable text");
            }
        }
    }
    if let Some(first) = versions[0]["name"].as_str().filter(|name| !name.is_empty()) {
        spec.field("version").check_text(first, names::dns_1035_label);
    }
    if versions.items().iter().map(|version| &version["name"]).collect::<BTreeSet<_>>().len() < versions.items().len() {
        versions.invalid("each version must have a name of its own");
    }
    if versions.items().iter().filter(|version| version["storage"].is_true()).count() != 1 {
        versions.invalid("must have exactly one version marked as storage version");
    }
}

/// Visits a part of each version, with the versions that have it: once, under `shared_name`, if all have the same.
fn each_part(spec: At, name: &str, shared_name: &str, visit: impl Fn(At, &[Value])) {
    let versions = spec.field("versions");
    let first = &versions[0][name];
    if versions.items().iter().all(|version| version[name] == *first) {
        visit(spec.field(shared_name).holding(first), versions.items());
    } else {
        versions.each().for_each(|version| visit(version.field(name), std::slice::from_ref(version.value)));
    }
}

fn version_parts(spec: At, old: &Value) {
    let has_status = |version: &Value| version.at("subresources.status").is_set();
    each_part(spec, "schema", "validation", |part, versions| {
        let has_status_now = versions.iter().any(has_status);
        // A schema can be large, and one that is stored has passed.
        let has_passed = |old: &Value| old["schema"] == *part && (has_status(old) || !has_status_now);
        if let Some(root) =
            part.given("openAPIV3Schema").filter(|_| !old.at("spec.versions").items().iter().any(has_passed))
        {
            schema::check(root, has_status_now);
        }
    });
    each_part(spec, "subresources", "subresources", |part, _| part.given("scale").into_iter().for_each(scale));
    each_part(spec, "additionalPrinterColumns", "additionalPrinterColumns", |part, _| part.each().for_each(column));
    each_part(spec, "selectableFields", "selectableFields", |part, versions| {
        selectable_fields(part, versions.first().unwrap_or_default().at("schema.openAPIV3Schema"));
    });
}

fn scale(scale: At) {
    let under = |path: Option<At>, parents: &[&str]| {
        if let Some(path) = path.filter(|path| !parents.iter().any(|parent| path.str().starts_with(parent))) {
            path.invalid(format_args!("{}: must start with {}", path.value, parents.join(" or ")));
        }
    };
    under(scale.field("specReplicasPath").required(), &[".spec."]);
    under(scale.field("statusReplicasPath").required(), &[".status."]);
    under(scale.given("labelSelectorPath").filter(|path| !path.is_zero()), &[".spec.", ".status."]);
}

fn column(column: At) {
    let among = |field: Option<At>, allowed: &[&str]| {
        if let Some(field) = field.filter(|field| !allowed.contains(&field.str())) {
            field.invalid(format_args!("{}: must be one of {allowed:?}", field.value));
        }
    };
    column.field("name").required();
    among(column.field("type").required(), &["boolean", "date", "integer", "number", "string"]);
    among(column.given("format"), &["byte", "date", "date-time", "double", "float", "int32", "int64", "password"]);
    let path = column.field("JSONPath").holding(&column["jsonPath"]);
    if path.required().is_some_and(|path| !path.str().starts_with('.')) {
        path.invalid("must start with a dot");
    }
}

fn selectable_fields(fields: At, schema: &Value) {
    let mut seen = BTreeSet::new();
    for field in fields.each() {
        let Some(path) = field.field("jsonPath").required() else { continue };
        let Some((_, found)) = rules::resolve(path.str(), schema).filter(|_| !path.str().contains('[')) else {
            path.invalid("must be a path to a field of the schema, such as .spec.color");
            continue;
        };
        if path.str().starts_with(".metadata.") || !matches!(found["type"].str(), "boolean" | "integer" | "string") {
            path.invalid("must lead to a string, a boolean or an integer outside metadata");
        }
        path.unique(&mut seen);
    }
    if seen.len() > MAX_SELECTABLE_FIELDS {
        fields.fail("FieldValueTooMany", format_args!("Too many: must have at most {MAX_SELECTABLE_FIELDS} items"));
    }
}

fn stored_versions(stored: At, versions: &Value) {
    if stored.is_zero() {
        return stored.invalid("must have at least one version");
    }
    let mut unlisted: BTreeSet<_> = stored.items().iter().collect();
    for version in versions.items() {
        if !unlisted.remove(&version["name"]) && version["storage"].is_true() {
            stored.invalid("must have the storage version");
        }
    }
    for name in stored.each().filter(|name| unlisted.contains(name.value)) {
        name.invalid(format_args!("{}: objects may be stored in it, so it must stay in spec.versions", name.value));
    }
}

fn conversion(conversion: At) {
    if let Some(strategy) = conversion.field("strategy").required() {
        strategy.one_of(&["None", "Webhook"]);
    }
    let client = conversion.field("webhookClientConfig").holding(conversion.at("webhook.clientConfig"));
    let reviews =
        conversion.field("conversionReviewVersions").holding(conversion.at("webhook.conversionReviewVersions"));
    if conversion["strategy"] != "Webhook" {
        for unwanted in
            [client, reviews].into_iter().filter(|field| field.is_set() && !(field.is_list() && field.is_zero()))
        {
            unwanted.forbidden("may be set only if the strategy is Webhook");
        }
        return;
    }
    cluster::webhook_client(client);
    let mut seen = BTreeSet::new();
    for version in reviews.each() {
        version.is(names::dns_1035_label);
        if !seen.insert(version.value) {
            version.invalid("is listed twice");
        }
    }
    if reviews.required().is_some() && !reviews.contains("v1") && !reviews.contains("v1beta1") {
        reviews.invalid("must include v1 or v1beta1");
    }
}
