//! Measures `sim` beside the real server in one run, and fails if a target is missed.

mod audit;
mod chart;
mod check;
mod cores;
mod envtest;
mod fuzz;
mod growth;
mod journal;
mod process;
mod replay;
mod run;
mod search;
mod serve;
mod served;
mod watchers;
mod writes;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use reconcile_sim_tree::{Value, yaml};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A release build of `sim`
    sim: PathBuf,
    /// Measure only these
    parts: Vec<Part>,
    /// A folder of real projects' manifests
    #[arg(long, value_name = "DIR", default_value = "../shared/manifests")]
    manifests: PathBuf,
    /// Another build of `sim`, such as the last release, which the part `run` must be no slower than
    #[arg(long, value_name = "SIM")]
    against: Option<PathBuf>,
    /// A large chart with its dependencies, such as kube-prometheus-stack, whose memory the part `chart` measures
    #[arg(long, value_name = "DIR")]
    large_chart: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    Cold,
    Long,
    Cores,
    Growth,
    Writes,
    Serve,
    Envtest,
    Check,
    Chart,
    Fuzz,
    Journal,
    Audit,
    Run,
    Search,
}

pub(crate) fn run(Arguments { sim, manifests, parts, against, large_chart }: &Arguments) -> Result<()> {
    let measure = |part: &Part| match part {
        Part::Cold => replay::cold(sim),
        Part::Long => replay::long(sim, manifests),
        Part::Cores => cores::run(sim),
        Part::Growth => growth::run(sim),
        Part::Writes => writes::run(manifests),
        Part::Serve => serve::run(sim, manifests),
        Part::Envtest => envtest::run(sim),
        Part::Check => check::run(sim, manifests),
        Part::Chart => chart::run(sim, large_chart.as_deref()),
        Part::Fuzz => fuzz::run(sim),
        Part::Journal => journal::run(sim),
        Part::Audit => audit::run(sim),
        Part::Run => run::run(sim, against.as_deref()),
        Part::Search => search::run(sim),
    };
    if let [part] = parts.as_slice() {
        return measure(part);
    }
    // Each part gets a process, since Linux counts a parent's peak memory into its children's. All run, so that one
    // missed target does not hide the other figures.
    let (parts, mut missed) = (if parts.is_empty() { Part::value_variants() } else { parts }, 0);
    for part in parts.iter().filter_map(Part::to_possible_value) {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("bench").arg(sim).args([part.get_name(), "--manifests"]).arg(manifests);
        if let Some(other) = against {
            command.arg("--against").arg(other);
        }
        if let Some(chart) = large_chart {
            command.arg("--large-chart").arg(chart);
        }
        missed += usize::from(!command.status()?.success());
    }
    ensure!(missed == 0, "{missed} of {} parts missed a target", parts.len());
    Ok(())
}

fn bundle(file: &Path) -> Result<Vec<Value>> {
    let text = std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(text.split("\n---").filter_map(|piece| Some(yaml::parse(piece).ok()?.value)).filter(Value::is_map).collect())
}
