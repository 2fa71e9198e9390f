//! Argo CD's own diff never comes out empty. That is a `hot-loop`, since each sync leaves the reason for the next.

use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::fields::{Difference, Node};
use crate::judge::kind::Kind;
use crate::{FieldReport, Reason};

/// A report for each field in which the live object differs from the one that Argo CD expects.
pub(in crate::judge) fn explain(kind: &Kind, target: &Target, live: &Value, expected: &Value) -> Vec<FieldReport> {
    let mut reports = Vec::new();
    kind.node(live).innermost_differences(expected, &mut |path, difference| {
        let (what, edit) = match difference {
            Difference::Order(_) => ("the items in another order".into(), "write the items in the stored order"),
            Difference::Value(held, wanted) => {
                let [held_text, wanted_text] = [held, wanted].map(|it| kind.show(path, it.value));
                let edit = if held.exists() { "write the value as it is stored" } else { "leave the field out" };
                (format!("{wanted_text} where the cluster stores {held_text}"), edit)
            }
        };
        let cause = format!("Argo CD expects {what}, so the app stays OutOfSync after every sync");
        let fix = format!("{edit}, or {}", ignore_differences(target, kind.node(live), path));
        reports.push(FieldReport::new(path.clone(), Reason::Respelled, cause, fix, &Value::Null));
    });
    reports
}

/// The fix for a fight over this field.
pub(in crate::judge) fn fix_for_fight(kind: &Kind, target: &Target, live: &Value, path: &FieldPath) -> String {
    let ignore = ignore_differences(target, kind.node(live), path);
    format!("leave the field out of the manifest, or {ignore} and the sync option RespectIgnoreDifferences=true")
}

fn ignore_differences(target: &Target, live: Node, path: &FieldPath) -> String {
    let (group, kind, name, pointer) = (target.group(), &target.kind, &target.name, pointer(live, path));
    format!(
        "give the Application `ignoreDifferences: [{{group: {group:?}, kind: {kind}, name: {name:?}, jsonPointers: [{pointer:?}]}}]`"
    )
}

/// It ends at a list that lacks the item.
fn pointer(mut node: Node, path: &FieldPath) -> String {
    let mut pointer = String::new();
    for step in path.iter() {
        let child = node.child(step);
        let token = match step {
            Step::Field(name) => Some(name.replace('~', "~0").replace('/', "~1")),
            _ => node.value.items().iter().position(|it| std::ptr::eq(it, child.value)).map(|it| it.to_string()),
        };
        let Some(token) = token else { break };
        pointer += &format!("/{token}");
        node = child;
    }
    pointer
}
