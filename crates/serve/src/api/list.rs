//! Lists, and their selectors.

use reconcile_sim_apiserver::{Object, Selector, Server, Status};
use reconcile_sim_tree::Value;

use super::call::Call;
use super::route::Route;

/// `limit` is ignored, as a server may: a list always comes whole.
pub(super) fn list(server: &Server, route: &Route, call: &Call) -> Result<Value, Status> {
    if call.flag("watch") == Some(true) {
        return Err(Status::new(405, "MethodNotAllowed", "not modelled: watches"));
    }
    Ok(to_list(server, route, &selected(server, route, call)?))
}

pub(super) fn selected(server: &Server, route: &Route, call: &Call) -> Result<Vec<Object>, Status> {
    let labels = Selector::parse(call.option("labelSelector").unwrap_or_default())?;
    let fields = Selector::parse(call.option("fieldSelector").unwrap_or_default())?;
    if let Some(key) = fields.keys().find(|key| !route.resource.is_selectable_by(key)) {
        return Err(Status::bad_request(format!("field label not supported: {key}")));
    }
    let printed = |value: &Value| match value {
        Value::Bool(_) | Value::Int(_) => value.to_string().into(),
        text => text.str().into(),
    };
    let mut objects = server.list(&route.resource, &route.target.namespace);
    objects.retain(|Object { body, .. }| {
        labels.matches(body.at("metadata.labels"))
            && fields.matches(&Value::map(fields.keys().map(|key| (key, printed(body.at(key))))))
    });
    Ok(objects)
}

pub(super) fn to_list(server: &Server, route: &Route, objects: &[Object]) -> Value {
    let is_custom = route.resource.is_custom();
    let item = |object: &Object| {
        let mut item = object.to_value();
        item.make_map().retain(|key, _| is_custom || !matches!(key, "apiVersion" | "kind"));
        item
    };
    let mut list = Value::map([
        ("apiVersion", route.resource.api_version.clone().into()),
        ("items", Value::list(objects.iter().map(item))),
        ("kind", format!("{}List", route.resource.kind).into()),
    ]);
    list.set("metadata.resourceVersion", server.revision().to_string());
    list.set("metadata.continue", is_custom.then_some(""));
    list
}
