//! Counts the generated histories that `converge` is clean on, among those that some other strategy is clean on.

use anyhow::{Context, Result, ensure};
use reconcile_sim_fuzz::generate;
use reconcile_sim_simulator::strategy::{BuiltIn, built_in};
use reconcile_sim_simulator::{Options, replay};

const LEAST_SHARE: f64 = 0.99;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long)]
    seed: u64,
    /// How many histories with a clean rival to count
    #[arg(long, default_value_t = 20_000)]
    cases: u32,
}

pub(crate) fn run(Arguments { seed, cases }: &Arguments) -> Result<()> {
    let (ours, mut rivals): (Vec<&BuiltIn>, Vec<&BuiltIn>) =
        built_in().iter().partition(|known| known.name == "converge");
    let converge = *ours.first().context("converge is not built in")?;
    let (mut played, mut winnable, mut lost) = (0, 0, 0);
    while winnable < *cases {
        let history = generate::history(*seed, played, &[]);
        let findings = |strategy: &BuiltIn| replay(&history, strategy.build().as_mut(), &Options::default()).findings;
        if let Some(position) = rivals.iter().position(|rival| findings(rival).is_empty()) {
            // The last to be clean is the likeliest to be clean next.
            rivals[..=position].rotate_right(1);
            winnable += 1;
            if let Some(finding) = findings(converge).first() {
                lost += 1;
                let fields = finding.fields.iter().map(|field| format!("{}: {}", field.path, field.cause));
                println!(
                    "case {played}, lost to {}: {} {}",
                    rivals[0].name,
                    finding.code.name(),
                    fields.take(1).collect::<String>()
                );
            }
        }
        played += 1;
    }
    let share = 1.0 - f64::from(lost) / f64::from(winnable);
    println!("{played} played, {winnable} with a clean rival, {lost} lost: converge is clean on {:.2}%", share * 100.0);
    ensure!(share >= LEAST_SHARE, "converge must be clean on {}%", LEAST_SHARE * 100.0);
    Ok(())
}
