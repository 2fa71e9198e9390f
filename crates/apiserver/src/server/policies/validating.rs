//! ValidatingAdmissionPolicies.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/policy/validating`: `dispatcher.Dispatch`, `validator.Validate`

use reconcile_sim_tree::Value;

use super::{Handling, Invocation, Objects};
use crate::cel::{Activation, Budget, Error, Val};
use crate::{Cause, Status, Warning};

const KIND: &str = "ValidatingAdmissionPolicy";

enum Objection {
    /// A validation is false. These are its message and its `reason`.
    False(String, Value),
    /// The binding's actions say what comes of it, if the policy fails closed.
    Error(Error),
    /// It refuses the request whatever those actions.
    Misconfigured(Error),
}

impl Handling<'_> {
    /// Every policy is run, and the first refusal is the answer.
    pub(in crate::server) fn validate_by_policies(&mut self, objects: Objects) -> Result<(), Status> {
        let mut refusal = None;
        for invocation in self.invocations(KIND, objects) {
            let objections = match &invocation.params {
                Ok(_) => self.invoke(&invocation, objects, |activation, _| objections(&invocation, activation))?,
                Err(why) => vec![Objection::Misconfigured(Error::Failed(why.clone()))],
            };
            for objection in objections {
                let is_decisive = matches!(objection, Objection::Misconfigured(_));
                let (message, reason) = match objection {
                    Objection::False(message, reason) => (Some(message), reason),
                    Objection::Error(error) | Objection::Misconfigured(error) => {
                        (self.policy_failure(&invocation, &error), Value::Null)
                    }
                };
                let Some(message) = message else { continue };
                let (actions, names) = (invocation.binding.at("spec.validationActions"), invocation.names());
                if is_decisive || actions.contains("Deny") {
                    refusal.get_or_insert_with(|| {
                        self.denial(format!("{KIND} {names} denied request: {message}"), &reason)
                    });
                } else if actions.contains("Warn") {
                    self.warn_once(Warning::Webhook(format!("Validation failed for {KIND} {names}: {message}")));
                }
            }
        }
        refusal.map_or(Ok(()), Err)
    }

    fn denial(&self, message: String, reason: &Value) -> Status {
        let (code, reason) = match reason.str() {
            "Forbidden" => (403, "Forbidden"),
            "Unauthorized" => (401, "Unauthorized"),
            "RequestEntityTooLarge" => (413, "RequestEntityTooLarge"),
            _ => (422, "Invalid"),
        };
        Status { code, reason: reason.into(), causes: vec![Cause::new("", "", &message)], ..self.forbidden(message) }
    }
}

fn objections(invocation: &Invocation, activation: &Activation) -> Vec<Objection> {
    match activation.all_hold(invocation.spec("matchConditions").items()) {
        Ok(true) => {}
        Ok(false) => return Vec::new(),
        Err(error) => return vec![Objection::Error(error)],
    }
    let (mut objections, budget) = (Vec::new(), Budget::default());
    for validation in invocation.spec("validations").items() {
        let source = validation["expression"].str();
        match activation.evaluate(source, &budget) {
            Ok(Val::Bool(true)) => {}
            Ok(_) => {
                let fixed = Some(validation["message"].str().trim()).filter(|text| !text.is_empty());
                let message = activation.message(&validation["messageExpression"], &budget).or(fixed.map(Into::into));
                let message = message.unwrap_or_else(|| format!("failed expression: {}", source.trim()));
                objections.push(Objection::False(message, validation["reason"].clone()));
            }
            Err(error) if budget.is_spent() => return vec![Objection::Error(error)],
            Err(error) => objections.push(Objection::Error(error.in_expression(source))),
        }
    }
    let budget = Budget::default();
    for annotation in invocation.spec("auditAnnotations").items() {
        let source = annotation["valueExpression"].str();
        let failure = activation.evaluate(source, &budget).err();
        objections.extend(failure.map(|error| Objection::Misconfigured(error.in_expression(source))));
    }
    objections
}
