//! Measures `sim check` on the largest real bundle, on ten copies of it, and on input that it must refuse.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use reconcile_sim_tree::Value;

use super::bundle;
use super::process::{Cost, cost};

const BUNDLE: &str = "kube-prometheus-0.18.0.yaml";
const MOST_MEGABYTES: f64 = 200.0;
const MOST_GROWTH: f64 = 12.0;
const LONGEST_REFUSAL: Duration = Duration::from_secs(1);

pub(super) fn run(sim: &Path, manifests: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let check = |what: &str, text: String, status| {
        let file = folder.path().join("release.yaml");
        std::fs::write(&file, text)?;
        let cost = cost(sim, &[Path::new("check"), &file], status, 5)?;
        println!("{what:34} {:.2?}, {:.1} MB at the peak", cost.time, cost.megabytes);
        anyhow::Ok(cost)
    };

    let objects = bundle(&manifests.join(BUNDLE))?;
    let one = check("check, the largest bundle", copies(&objects, 1), 0)?;
    let ten = check("check, ten copies of it", copies(&objects, 10), 0)?;
    let growth = ten.time.div_duration_f64(one.time);
    println!("{:34} {growth:.1} times the time of one", "");
    let refusals = [
        check("refusing an alias bomb", alias_bomb(), 2)?,
        check("refusing 100,000 nested lists", format!("a: {}{}", "[".repeat(100_000), "]".repeat(100_000)), 2)?,
    ];

    ensure!(one.megabytes <= MOST_MEGABYTES, "the largest bundle must fit in {MOST_MEGABYTES} MB");
    ensure!(growth <= MOST_GROWTH, "ten copies may take {MOST_GROWTH} times the time of one");
    for Cost { time, megabytes, .. } in refusals {
        ensure!(time <= LONGEST_REFUSAL && megabytes <= MOST_MEGABYTES, "a refusal must be quick and small");
    }
    Ok(())
}

fn copies(objects: &[Value], count: usize) -> String {
    let copy = |number: usize| {
        // The name of a CRD or an APIService is fixed by what it serves, so those are there once.
        let can_rename =
            |object: &Value| object["kind"] != "CustomResourceDefinition" && object["kind"] != "APIService";
        objects.iter().filter(move |object| number == 0 || can_rename(object)).map(move |object| {
            let mut object = object.clone();
            if number > 0 {
                object.set("metadata.name", format!("{}-{number}", object.at("metadata.name").str()));
            }
            format!("---\n{object}\n")
        })
    };
    (0..count).flat_map(copy).collect()
}

fn alias_bomb() -> String {
    let level = |depth: usize| format!("a{}: &a{0} [{}]\n", depth + 1, vec![format!("*a{depth}"); 10].join(", "));
    format!("a0: &a0 text\n{}", (0..12).map(level).collect::<String>())
}
