//! Sends generated requests to the real server and the fake, and shrinks each difference to a conformance case.

mod play;
mod script;
mod shrink;
mod tally;

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use reconcile_sim_apiserver::Catalog;
use reconcile_sim_fuzz::generate::{Rng, seeds};
use reconcile_sim_tree::{Value, tree};

use self::play::{Exchange, Player};
use self::tally::Tally;
use crate::real::RealServer;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long)]
    seed: u64,
    /// How many writes to send, shared evenly among the kinds
    #[arg(long, default_value_t = 20_000)]
    requests: usize,
    /// Take only these kinds
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<String>,
    /// Shrink each difference in an accepted request, and append it to this file as a recorded case
    #[arg(long, value_name = "FILE")]
    keep: Option<PathBuf>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let server = RealServer::start()?;
    let kubernetes = server.kubernetes()?;
    let player = Player { kubernetes, real: &server.client, cases: 0.into() };
    let is_chosen =
        |seed: &&Value| arguments.kinds.is_empty() || arguments.kinds.iter().any(|kind| seed["kind"] == kind.as_str());
    let catalog = Catalog::of(kubernetes);
    let is_served = |seed: &&Value| {
        seed["kind"] == "Widget" || catalog.find(seed["apiVersion"].str(), seed["kind"].str()).is_some()
    };
    let chosen: Vec<&Value> = seeds().iter().filter(is_served).filter(is_chosen).collect();
    let (mut tally, mut seen) = (Tally::default(), BTreeSet::new());
    let mut rng = Rng::with_seed(arguments.seed);
    for seed in &chosen {
        let kind = format!("{} {}", seed["kind"].str(), seed["apiVersion"].str());
        while tally.sent_for(&kind) < arguments.requests.div_ceil(chosen.len()) {
            let steps = script::generate(kubernetes, seed, &mut rng);
            let exchanges = player.play(&steps, Duration::ZERO);
            exchanges.iter().for_each(|exchange| tally.add(&kind, exchange));
            let Some(symptom) = symptom(&exchanges).filter(|symptom| seen.insert(format!("{kind} {symptom}"))) else {
                continue;
            };
            let Some(file) = &arguments.keep else {
                describe(&kind, &exchanges[exchanges.len() - 1..]);
                continue;
            };
            let small = shrink::shrink(&steps, |steps| {
                self::symptom(&player.play(steps, Duration::ZERO)).as_ref() == Some(&symptom)
            });
            // Cases are checked under a clock that ticks, so they are recorded a second apart.
            let recorded = player.play(&small, Duration::from_secs(1));
            describe(&kind, &recorded);
            let steps = Value::list(recorded.into_iter().map(|exchange| exchange.step));
            writeln!(
                File::options().create(true).append(true).open(file)?,
                "{}",
                tree!({"name": format!("differential: {kind} {symptom}"), "steps": steps})
            )?;
        }
    }
    tally.report()
}

/// Where the fake's answer to an accepted request was wrong.
fn symptom(exchanges: &[Exchange]) -> Option<String> {
    let last = exchanges.last().filter(|last| last.is_accepted())?;
    let (place, _) = last.differences.first()?.split_once(": want")?;
    Some(
        without_numbers(&format!("{place} {}", last.fake_answer.at("details.causes")[0]["field"].str()))
            .trim_end()
            .into(),
    )
}

fn without_numbers(text: &str) -> String {
    let without_index = |part: &str| part.trim_start_matches(|symbol: char| symbol.is_ascii_digit()).to_owned();
    text.split('[').map(without_index).collect::<Vec<_>>().join("[")
}

fn describe(kind: &str, exchanges: &[Exchange]) {
    println!("DIFFERENT {kind}");
    for Exchange { step, differences, fake_answer, .. } in exchanges {
        let body = step["body"].to_string();
        println!(
            "  {} {} {} {}",
            step["method"].str(),
            step["path"].str(),
            step["contentType"].str(),
            &body[..body.floor_char_boundary(700)]
        );
        differences.iter().take(4).for_each(|difference| println!("    {difference} {}", fake_answer["message"].str()));
    }
}
