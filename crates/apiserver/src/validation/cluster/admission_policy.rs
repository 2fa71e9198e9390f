//! ValidatingAdmissionPolicies and their bindings.
//!
//! Upstream:
//! - `pkg/apis/admissionregistration/validation`: `ValidateValidatingAdmissionPolicy`,
//!   `ValidateValidatingAdmissionPolicyBinding`, `validateParamKind`, `validateValidation`, `validateMatchResources`

use super::common::{distinct, distinct_by, optional, optional_enum, required_enum};
use super::webhook::{self, expression};
use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::{names, selector};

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
    webhook::match_conditions(spec.field("matchConditions"));
    for variable in spec.field("variables").each() {
        if variable["name"].str().trim().is_empty() {
            variable.field("name").missing("a variable needs a name");
        } else {
            variable.field("name").is(identifier);
        }
        expression(variable.field("expression"));
    }
    let (validations, annotations) = (spec.field("validations"), spec.field("auditAnnotations"));
    if validations.is_null() && annotations.is_null() {
        for list in [validations, annotations] {
            list.missing("a policy needs validations or auditAnnotations");
        }
    }
    validations.each().for_each(validation);
    annotations.at_most(20);
    distinct_by(annotations, "key");
    for annotation in annotations.each() {
        let key = format!("{}/{}", check.object.at("metadata.name").str(), annotation["key"].str());
        annotation.field("key").check_text(&key, names::qualified_name);
        expression(annotation.field("valueExpression"));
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
    const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var \
         void while";
    let is_valid = !text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        && !RESERVED.split(' ').any(|word| word == text);
    if is_valid { Ok(()) } else { Err("must be a CEL identifier") }
}

fn validation(validation: At) {
    expression(validation.field("expression"));
    match validation.given("messageExpression") {
        Some(blank) if blank.str().trim().is_empty() => blank.invalid("may not be blank"),
        Some(message) => expression(message),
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
    let actions = spec.field("validationActions");
    actions.required();
    actions.each().for_each(|action| action.one_of(&["Audit", "Deny", "Warn"]));
    distinct(actions);
    if actions.contains("Deny") && actions.contains("Warn") {
        actions.invalid("may not hold both Deny and Warn");
    }
}
