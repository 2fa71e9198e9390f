//! The `authorizer` of admission, whose methods build a question and then ask it.

use std::sync::Arc;

use crate::cel::evaluate::Authorize;
use crate::cel::{Outcome, Val, no_overload};
use crate::{Permission, User};

impl Val {
    pub(crate) fn authorizer(user: &User, permission: Permission) -> Self {
        Self::Check(Arc::new((user.clone(), permission)))
    }
}

pub(in crate::cel) fn call(name: &str, check: &(User, Permission), arguments: &[Val], authorize: Authorize) -> Outcome {
    let (mut user, mut permission) = check.clone();
    match (name, arguments) {
        ("serviceAccount", [Val::String(namespace), Val::String(name)]) => {
            user = User::service_account(namespace, name)
        }
        ("path", [Val::String(path)]) => permission.url = path.clone(),
        ("group", [Val::String(group)]) => permission.group = group.clone(),
        ("resource", [Val::String(resource)]) => permission.resource = resource.clone(),
        ("subresource", [Val::String(part)]) => {
            let plural = permission.resource.split('/').next().unwrap_or_default();
            permission.resource = format!("{plural}/{part}").trim_end_matches('/').into();
        }
        ("namespace", [Val::String(namespace)]) => permission.namespace = namespace.clone(),
        ("name", [Val::String(name)]) => permission.name = name.clone(),
        // No role can name a selector.
        ("fieldSelector" | "labelSelector", [Val::String(_)]) => {}
        ("check", [Val::String(verb)]) => {
            return Ok(Val::Decision(
                authorize(&user, &Permission { verb: verb.clone(), ..permission }).map(Into::into),
            ));
        }
        _ => return no_overload(),
    }
    Ok(Val::Check(Arc::new((user, permission))))
}

pub(super) fn of_decision(name: &str, operands: &[Val]) -> Option<Outcome> {
    let [Val::Decision(reason)] = operands else { return None };
    Some(Ok(match name {
        "allowed" => reason.is_some().into(),
        "reason" => reason.as_deref().unwrap_or_default().into(),
        "errored" => false.into(),
        "error" => "".into(),
        _ => return None,
    }))
}
