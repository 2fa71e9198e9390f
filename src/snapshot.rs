//! A run as text for snapshot tests. It leaves out whatever is worded for people, which may change.

use reconcile_sim_tree::json_patch_between;

use crate::{Finding, Run, WriteRecord};

pub(crate) fn render(run: &Run) -> String {
    let mut text = String::new();
    for write in run.write_records() {
        if write.by_operator() {
            text += &render_write(write);
        }
    }
    for finding in run.findings() {
        text += &render_finding(finding);
    }
    text + if run.fixed_point() { "fixed point\n" } else { "no fixed point\n" }
}

fn render_write(write: &WriteRecord) -> String {
    let mut text = format!("event {}: {} {}: {}\n", write.event(), write.verb(), write.object(), write.status());
    let (before, after) = (&write.inner.before, &write.inner.after);
    if !before.exists() || !after.exists() {
        return text;
    }
    for operation in json_patch_between(before.body(), after.body()).items() {
        let (op, path) = (operation["op"].str(), operation["path"].str());
        if path == "/metadata/resourceVersion" {
            continue;
        }
        text += &match operation.get("value") {
            Some(value) if write.object().kind() != "Secret" => format!("  {op} {path} {value}\n"),
            _ => format!("  {op} {path}\n"),
        };
    }
    text
}

fn render_finding(finding: &Finding) -> String {
    let mut text = format!("{} in {}, event {}\n", finding.code(), finding.object(), finding.event());
    for field in finding.fields() {
        if !field.path().is_empty() {
            text += &format!("  {}\n", field.path());
        }
    }
    text
}
