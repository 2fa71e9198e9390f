//! `sim strategies`.

use reconcile_sim_replay::StrategyFile;
use reconcile_sim_simulator::strategy::BuiltIn;
use serde::Serialize;

use crate::Outcome;
use crate::choice::StrategyChoice;
use crate::error::Error;
use crate::options::Format;
use crate::report::{JSON_VERSION, Page};
use crate::terminal::{self, PLAIN, STRONG};

/// List the update strategies
#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    choice: StrategyChoice,

    /// How to print the list
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Serialize)]
struct Listing {
    version: u32,
    strategies: Vec<Entry>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Entry {
    name: String,
    stands_for: &'static str,
    writes_when: &'static str,
    sends: &'static str,
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let entry = |&BuiltIn { name, stands_for, writes_when, sends, .. }| Entry {
        name: name.into(),
        stands_for,
        writes_when,
        sends,
    };
    let strategies: Vec<_> =
        arguments.choice.built_in().map(entry).chain(arguments.choice.own().iter().map(own_entry)).collect();
    match arguments.format {
        Format::Text => terminal::print(&text(&strategies))?,
        Format::Json => terminal::print_json(&Listing { version: JSON_VERSION, strategies })?,
    }
    Ok(Outcome::Passed)
}

fn own_entry(own: &StrategyFile) -> Entry {
    let decided = if own.is_command() { "as its command decides" } else { "as its parts say" };
    Entry { name: own.name.clone(), stands_for: "your strategy file", writes_when: decided, sends: decided }
}

fn text(strategies: &[Entry]) -> String {
    let mut page = Page::wide();
    for strategy in strategies {
        page.gap();
        page.item(STRONG, &format!("{}: ", strategy.name), strategy.stands_for);
        page.item(PLAIN, "  writes when: ", strategy.writes_when);
        page.item(PLAIN, "  sends:       ", strategy.sends);
    }
    page.finish()
}
