//! Measures a default `sim run` of the example operator, perhaps beside another build of `sim`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::process::{measure, middle};

const EXAMPLE: &str = "examples/go-operator";
const TURNS: usize = 5;

struct Variant {
    name: &'static str,
    flags: &'static [&'static str],
    status: i32,
}

const VARIANTS: [Variant; 2] = [
    Variant { name: "without its bug", flags: &[], status: 0 },
    Variant { name: "with its bug", flags: &["--bug"], status: 1 },
];

pub(super) fn run(sim: &Path, other: Option<&Path>) -> Result<()> {
    // The system's temporary folder may be in memory.
    let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
    let operator = build_example(folder.path())?;

    let mut is_met = true;
    for variant in &VARIANTS {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        // The two take turns, since the machine's speed drifts.
        for _ in 0..TURNS {
            ours.push(time(sim, &operator, variant)?);
            if let Some(other) = other {
                theirs.push(time(other, &operator, variant)?);
            }
        }
        let ours = middle(ours);
        let line = format!("A default run of the example operator, {}: {ours:.2?}", variant.name);
        let Some(other) = other else {
            println!("{line}");
            continue;
        };
        let theirs = middle(theirs);
        println!(
            "{line} against {theirs:.2?} for {}, {:.2} times as long",
            other.display(),
            ours.div_duration_f64(theirs)
        );
        is_met &= ours <= theirs;
    }
    ensure!(is_met, "a default run must take no longer than with the other binary");
    Ok(())
}

pub(super) fn build_example(folder: &Path) -> Result<PathBuf> {
    let operator = folder.canonicalize()?.join("operator");
    let built = Command::new("go").args(["build", "-C", EXAMPLE, "-o"]).arg(&operator).arg("./cmd").status();
    ensure!(built.context("cannot run go")?.success(), "{EXAMPLE} did not build");
    Ok(operator)
}

pub(super) fn example_inputs() -> [String; 2] {
    ["config/crd/bases", "config/samples"].map(|inputs| format!("--apply={EXAMPLE}/{inputs}"))
}

fn time(sim: &Path, operator: &Path, variant: &Variant) -> Result<Duration> {
    let folder = tempfile::tempdir_in(operator.with_file_name("."))?;
    let mut command = Command::new(sim);
    command.args(["run", "--db"]).arg(folder.path().join("journal.db"));
    command.args(example_inputs());
    command.arg("--").arg(operator).args(variant.flags);
    Ok(measure(&mut command, variant.status)?.time)
}
