//! MutatingAdmissionPolicies.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/policy/mutating`: `dispatcher.dispatchInvocations`
//! - `k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch`: `ApplyStructuredMergeDiff`, `jsonPatcher.Patch`

use reconcile_sim_tree::Value;

use super::{Handling, Invocation};
use crate::cel::{Activation, Budget, Error};
use crate::ownership::merge_mutation;
use crate::patch::apply_json_patch;
use crate::schema::Type;
use crate::server::mutate::Changes;
use crate::webhooks::internal_error;
use crate::{Cause, Object, Status};

const KIND: &str = "MutatingAdmissionPolicy";

impl Handling<'_> {
    pub(in crate::server) fn mutate_by_policies(
        &mut self,
        new: &mut Object,
        old: Option<&Object>,
        changes: &mut Changes,
    ) -> Result<(), Status> {
        let (mut failures, mut matched) = (Vec::new(), Vec::new());
        // Every condition is tested before any policy has changed the object.
        for invocation in self.invocations(KIND, [Some(new), old]) {
            let holds =
                |activation: &Activation, _: &Value| activation.all_hold(invocation.spec("matchConditions").items());
            let holds = match &invocation.params {
                Ok(_) => self.invoke(&invocation, [Some(new), old], holds)?,
                Err(why) => Err(Error::Failed(why.clone())),
            };
            match holds {
                Ok(holds) => matched.extend(holds.then_some(invocation)),
                Err(error) => failures.extend(self.mutation_failure(&invocation, "Forbidden", &error)),
            }
        }
        for invocation in matched {
            let params = invocation.params.as_ref().unwrap_or(&Value::Null);
            let key = format!("{} {}", invocation.names(), params.at("metadata.name"));
            if !changes.is_due(&key) {
                continue;
            }
            for mutation in invocation.spec("mutations").items() {
                if let Err(error) = self.run_mutation(&invocation, mutation, new, old, changes)? {
                    failures.extend(self.mutation_failure(&invocation, "Invalid", &error));
                }
            }
            changes.was_called(key, invocation.spec("reinvocationPolicy"));
        }
        let Some((reason, message)) = failures.first().cloned() else { return Ok(()) };
        let causes = failures.into_iter().map(|(_, message)| Cause::new("", "", message)).collect();
        Err(Status { reason: reason.into(), message, causes, ..self.forbidden("") })
    }

    fn mutation_failure(
        &mut self,
        invocation: &Invocation,
        reason: &'static str,
        error: &Error,
    ) -> Option<(&'static str, String)> {
        let why = self.policy_failure(invocation, error)?;
        Some((reason, format!("policy {} denied request: {why}", invocation.names())))
    }

    /// The inner error is the policy's own, which its `failurePolicy` may excuse.
    fn run_mutation(
        &mut self,
        invocation: &Invocation,
        mutation: &Value,
        new: &mut Object,
        old: Option<&Object>,
        changes: &mut Changes,
    ) -> Result<Result<(), Error>, Status> {
        let ty = if self.is_scaling() { &self.server.catalog.scale().ty } else { &invocation.version.ty };
        let run =
            |activation: &Activation, object: &Value| Ok((object.clone(), mutated(object, ty, mutation, activation)?));
        let (seen, patched) = match self.invoke(invocation, [Some(new), old], run)? {
            Ok(objects) => objects,
            Err(error) => return Ok(Err(error)),
        };
        let version = if self.is_scaling() { self.server.catalog.scale() } else { &invocation.version };
        if let Some(unknown) = version.unknown_fields(&patched, &seen).first() {
            return Err(internal_error(format!("strict decoding error: {unknown}")));
        }
        let patched = self.read_patched(version, &seen, patched, new).map_err(internal_error)?;
        let name = format!("{KIND}/{}", invocation.name());
        changes.note(self.take_patched(&name, &patched, new, old.is_none())?);
        Ok(Ok(()))
    }
}

fn mutated(object: &Value, ty: &Type, mutation: &Value, activation: &Activation) -> Result<Value, Error> {
    let is_patch = mutation["patchType"] == "JSONPatch";
    let source = mutation[if is_patch { "jsonPatch" } else { "applyConfiguration" }]["expression"].str();
    let budget = Budget::default();
    let result =
        activation.evaluate(source, &budget).map_err(|error| error.in_expression(source))?.to_value(&budget)?;
    if !is_patch {
        return merge_mutation(object, &result, ty)
            .map_err(|why| Error::Failed(format!("error applying patch: {why}")));
    }
    let mut patched = object.clone();
    for operation in result.items() {
        match apply_json_patch(&patched, &Value::list([operation.clone()])) {
            Ok(next) => patched = next,
            // A test that fails is how a patch says that it is not needed.
            Err(_) if operation["op"] == "test" => return Ok(object.clone()),
            Err(_) => {
                let (op, path) = (operation["op"].str(), operation["path"].str());
                return Err(Error::Failed(format!("JSON Patch: {op} operation does not apply: {path}")));
            }
        }
    }
    Ok(patched)
}
