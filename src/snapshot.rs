//! A run as text for snapshot tests. It leaves out whatever is worded for people, which may change.

use reconcile_sim_simulator::{Finding, Run, WriteRecord};
use reconcile_sim_tree::{Value, json_patch_between};

pub(crate) fn render(run: &Run) -> String {
    let verdict = if run.fixed_point { "fixed point\n" } else { "no fixed point\n" };
    run.operator_writes().map(write).chain(run.findings.iter().map(finding)).chain([verdict.into()]).collect()
}

fn write(WriteRecord { event, action, target, status, before, after, .. }: &WriteRecord) -> String {
    let heading = format!("event {event}: {} {target}: {status}\n", action.name());
    if !before.exists() || !after.exists() {
        return heading;
    }
    let change = |operation: &Value| {
        let value = operation.get("value").filter(|_| target.kind != "Secret");
        let value = value.map(|value| format!(" {value}")).unwrap_or_default();
        format!("  {} {}{value}\n", operation["op"].str(), operation["path"].str())
    };
    let patch = json_patch_between(before.body(), after.body());
    let changes = patch.items().iter().filter(|operation| operation["path"] != "/metadata/resourceVersion");
    [heading].into_iter().chain(changes.map(change)).collect()
}

fn finding(Finding { code, event, object, fields, .. }: &Finding) -> String {
    let paths = fields.iter().filter(|field| !field.path.is_empty()).map(|field| format!("  {}\n", field.path));
    [format!("{} in {object}, event {event}\n", code.name())].into_iter().chain(paths).collect()
}
