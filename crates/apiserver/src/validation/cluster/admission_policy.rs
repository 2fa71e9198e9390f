//! Admission policies and their bindings.
//!
//! Upstream:
//! - `pkg/apis/admissionregistration/validation`: `ValidateValidatingAdmissionPolicy`,
//!   `ValidateValidatingAdmissionPolicyBinding`, `validateParamKind`, `validateValidation`, `validateMatchResources`,
//!   `ValidateMutatingAdmissionPolicy`, `ValidateMutatingAdmissionPolicyBinding`

use super::common::{distinct, distinct_by, optional, optional_enum, required_enum};
use super::webhook;
use crate::cel::{Checked, Scope, Type};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{expression, names, selector};

pub(super) fn policy(check: &Check) {
    let spec = check.object.field("spec");
    optional_enum(spec.field("failurePolicy"), &["Fail", "Ignore"]);
    if let Some(kind) = spec.given("paramKind") {
        kind.field("apiVersion").required_as(api_version);
        kind.field("kind").required_as(|kind| names::dns_1035_label(&kind.to_ascii_lowercase()));
    }
    if let Some(constraints) = spec.field("matchConstraints").required() {
        matching(constraints);
        constraints.field("resourceRules").required();
    }
    let has_params = spec["paramKind"].is_set();
    webhook::match_conditions(spec.field("matchConditions"), has_params);
    let mut scope = Scope::of_admission(spec.kubernetes().minor(), has_params);
    for variable in spec.field("variables").each() {
        if variable["name"].str().trim().is_empty() {
            variable.field("name").missing("a variable needs a name");
        } else {
            variable.field("name").is(identifier);
        }
        let checked = expression::require(variable.field("expression"), &scope, &[]);
        scope.add_variable(variable["name"].str(), checked.as_ref().map_or(&Type::Dyn, Checked::ty));
    }
    if check.resource.is("MutatingAdmissionPolicy") {
        mutating(spec, &scope.with_patches())
    } else {
        validating(check, &scope)
    }
}

fn mutating(spec: At, scope: &Scope) {
    without_deletes(spec.field("matchConstraints.resourceRules"));
    required_enum(spec.field("reinvocationPolicy"), &["IfNeeded", "Never"]);
    let mutations = spec.field("mutations");
    mutations.required();
    for mutation in mutations.each() {
        required_enum(mutation.field("patchType"), &["ApplyConfiguration", "JSONPatch"]);
        let (own, other, result) = match mutation["patchType"].str() {
            "ApplyConfiguration" => ("applyConfiguration", "jsonPatch", Type::named("Object")),
            "JSONPatch" => ("jsonPatch", "applyConfiguration", Type::list(Type::named("JSONPatch"))),
            _ => continue,
        };
        match mutation.given(own) {
            Some(patch) => drop(expression::require(patch.field("expression"), scope, &[result])),
            None => mutation.field(own).missing("must be specified for this patchType"),
        }
        mutation.if_given(other, |other| other.invalid("must not be specified for this patchType"));
    }
}

/// There is nothing to mutate in a delete.
fn without_deletes(rules: At) {
    for rule in rules.each() {
        if rule["operations"].contains("DELETE") {
            rules.field("operations").holding(&"DELETE".into()).one_of(&["*", "CONNECT", "CREATE", "UPDATE"]);
        }
    }
}

fn validating(check: &Check, scope: &Scope) {
    let spec = check.object.field("spec");
    let (validations, annotations) = (spec.field("validations"), spec.field("auditAnnotations"));
    if validations.is_null() && annotations.is_null() {
        for list in [validations, annotations] {
            list.missing("a policy needs validations or auditAnnotations");
        }
    }
    validations.each().for_each(|it| validation(it, scope));
    annotations.at_most(20);
    distinct_by(annotations, "key");
    for annotation in annotations.each() {
        let key = format!("{}/{}", check.object.at("metadata.name").str(), annotation["key"].str());
        annotation.field("key").check_text(&key, names::qualified_name);
        expression::require(annotation.field("valueExpression"), scope, &[Type::named("string"), Type::named("null")]);
    }
}

fn api_version(text: &str) -> Result<(), &'static str> {
    let (group, version) = text.split_once('/').unwrap_or(("", text));
    if !group.is_empty() {
        names::dns_subdomain(group)?;
    }
    names::dns_1035_label(version)
}

fn identifier(text: &str) -> Result<(), &'static str> {
    let is_valid = !text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !names::is_reserved_in_cel(text);
    if is_valid { Ok(()) } else { Err("must be a CEL identifier") }
}

fn validation(validation: At, scope: &Scope) {
    expression::require(validation.field("expression"), scope, &[Type::named("bool")]);
    match validation.given("messageExpression") {
        Some(blank) if blank.str().trim().is_empty() => blank.invalid("may not be blank"),
        Some(message) => {
            drop(expression::check(message, &scope.clone().without_authorizer(), &[Type::named("string")]))
        }
        None => {}
    }
    if let Some(message) = validation.given("message")
        && (message.str().trim().is_empty() || message.str().trim().contains('\n'))
    {
        message.invalid("must be one line of text");
    }
    optional_enum(validation.field("reason"), &["Forbidden", "Invalid", "RequestEntityTooLarge"]);
}

fn matching(matching: At) {
    optional_enum(matching.field("matchPolicy"), &["Equivalent", "Exact"]);
    selector::label_selector(matching.field("namespaceSelector"));
    selector::label_selector(matching.field("objectSelector"));
    matching.field("resourceRules").each().for_each(webhook::rule);
    matching.field("excludeResourceRules").each().for_each(webhook::rule);
}

pub(super) fn binding(check: &Check) {
    let spec = check.object.field("spec");
    spec.field("policyName").required_as(names::dns_subdomain);
    if let Some(parameter) = spec.given("paramRef") {
        let (name, labels) = (parameter.field("name"), parameter.field("selector"));
        optional(name, names::path_segment);
        selector::label_selector(labels);
        match (name.is_set(), labels.is_set()) {
            (true, true) => {
                [name, labels].iter().for_each(|field| field.forbidden("give `name` or `selector`, not both"))
            }
            (false, false) => parameter.missing("needs `name` or `selector`"),
            _ => {}
        }
        required_enum(parameter.field("parameterNotFoundAction"), &["Allow", "Deny"]);
    }
    matching(spec.field("matchResources"));
    if check.resource.is("MutatingAdmissionPolicyBinding") {
        return without_deletes(spec.field("matchResources.resourceRules"));
    }
    let actions = spec.field("validationActions");
    actions.required();
    actions.each().for_each(|action| action.one_of(&["Audit", "Deny", "Warn"]));
    distinct(actions);
    if actions.contains("Deny") && actions.contains("Warn") {
        actions.invalid("may not hold both Deny and Warn");
    }
}
