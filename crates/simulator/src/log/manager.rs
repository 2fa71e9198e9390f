//! Who made a change that only a watch saw.

use std::collections::BTreeMap;

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_apiserver::{Catalog, Object};
use reconcile_sim_tree::{Text, Value};

use crate::fields::{Difference, Node, judged_with_status};

/// The field manager that owns the changed fields afterwards, and the subresource that it wrote to. The manager is
/// empty if nobody does, as after a write that only removed fields.
pub fn manager_of_change(before: &Value, after: &Value, catalog: &Catalog) -> (Text, Text) {
    let resource = catalog.find(after["apiVersion"].str(), after["kind"].str());
    let ty = &resource.map_or_else(Type::of_unknown_kind, |resource| resource.ty.clone());
    let (owned, [old, new]) = (Object::from_value(after.clone()), [before, after].map(judged_with_status));
    let mut fields = BTreeMap::<Text, usize>::new();
    Node { value: &old, ty }.differences(&new, &mut |path, difference| {
        if matches!(difference, Difference::Value(_, new) if new.exists()) {
            owned
                .owners_of(ty.owned_part(path))
                .for_each(|(manager, _)| *fields.entry(manager.into()).or_default() += 1);
        }
    });
    let entries = |object: &Value, manager: &str| -> Vec<Value> {
        object.at("metadata.managedFields").items().iter().filter(|it| it["manager"] == manager).cloned().collect()
    };
    // Of those that share the fields, it is the one whose entry moved.
    let claim = |(manager, count): &(Text, usize)| (*count, entries(before, manager) != entries(after, manager));
    let claims: Vec<_> = fields.into_iter().collect();
    let best = claims.iter().map(claim).max();
    let mut leaders = claims.iter().filter(|it| Some(claim(it)) == best);
    let manager = leaders.next().filter(|_| leaders.next().is_none()).map(|(manager, _)| manager.clone());
    let is_status = old["status"] != new["status"] && old["spec"] == new["spec"];
    (manager.unwrap_or_default(), if is_status { "status".into() } else { Text::default() })
}
