//! Measures how a replay grows with its events, its objects and the items of a list.

use std::path::Path;

use anyhow::{Result, ensure};
use reconcile_sim_tree::{Value, tree};

use super::process::cost;

const MOST_GROWTH: f64 = 12.0;
/// They build on the live object, compute a three-way patch, and apply.
const STRATEGIES: &str = "create-or-update,client-side-apply,server-side-apply";

type Shape = fn(usize) -> Vec<Value>;

pub(super) fn run(sim: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (file, mut worst) = (folder.path().join("trace.json"), 0.0_f64);
    let shapes: [(_, Shape, _); 3] = [
        ("events", |count| (0..count).map(|version| deploy(version, 1, 1)).collect(), 300),
        ("objects", |count| vec![deploy(0, count, 1), deploy(1, count, 1)], 200),
        ("items in a list", |count| vec![deploy(0, 1, count), deploy(1, 1, count)], 400),
    ];
    for (what, events, count) in shapes {
        let [small, large] = [count, 10 * count].map(|count| {
            std::fs::write(&file, tree!({"events": events(count)}).to_string())?;
            cost(sim, &[Path::new("replay"), &file, Path::new("--strategy"), Path::new(STRATEGIES)], 1, 5)
        });
        let (small, large) = (small?, large?);
        let (time, memory) = (large.time.div_duration_f64(small.time), large.megabytes / small.megabytes);
        println!(
            "{:34} {:.1?} and {:.0} MB: {time:.1} times the time of a tenth, and {memory:.1} times the memory",
            format!("{} {what}", 10 * count),
            large.time,
            large.megabytes
        );
        worst = worst.max(time).max(memory);
    }
    ensure!(worst <= MOST_GROWTH, "ten times the input may take {MOST_GROWTH} times the time and the memory");
    Ok(())
}

/// Each version has a new image, and every second variable has a new value.
fn deploy(version: usize, objects: usize, variables: usize) -> Value {
    let variable = |number: usize| tree!({"name": format!("V{number}"), "value": (number % 2 * version).to_string()});
    let container =
        tree!({"name": "web", "image": format!("web:{version}"), "env": Value::list((0..variables).map(variable))});
    let object = |number: usize| {
        tree!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": format!("web-{number}")}, "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container]}}}})
    };
    tree!({"type": "deploy", "objects": Value::list((0..objects).map(object))})
}
