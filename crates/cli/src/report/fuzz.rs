//! The report of `sim fuzz`. People script against the keys of its JSON, so they only ever grow.

use std::collections::BTreeSet;
use std::path::PathBuf;

use reconcile_sim_replay::fuzz::{Campaign, Failure, Outcome};
use reconcile_sim_simulator::strategy::Candidate;
use serde::Serialize;

use super::page::Column;
use super::text::{colour, counted};
use super::verdict::listed;
use super::{Page, Report, json};
use crate::error::Error;
use crate::options::Format;
use crate::terminal::{self, PLAIN};

#[derive(Serialize)]
pub(crate) struct FuzzReport<'a> {
    #[serde(flatten)]
    runs: json::Document<'a>,
    seed: u64,
    cases: u64,
    shard: Shard,
    strategies: Vec<Score<'a>>,
    failures: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Shard {
    index: u64,
    of: u64,
    cases: u64,
}

#[derive(Serialize)]
struct Score<'a> {
    name: &'a str,
    clean: u64,
}

#[derive(Serialize)]
struct Entry<'a> {
    strategy: &'a str,
    code: &'static str,
    reason: &'static str,
    case: u64,
    file: String,
    #[serde(skip)]
    failure: &'a Failure,
}

impl<'a> FuzzReport<'a> {
    /// `files` and `runs` have one entry for each failure.
    pub(crate) fn new(
        campaign: &Campaign,
        candidates: &'a [Candidate],
        outcome: &'a Outcome,
        files: &[PathBuf],
        runs: &'a Report,
    ) -> Self {
        let scores = candidates.iter().zip(&outcome.clean).map(|(it, &clean)| Score { name: &it.name, clean });
        let failures = outcome.failures.iter().zip(files).map(|(failure, file)| Entry {
            strategy: &failure.strategy,
            code: failure.finding.code.name(),
            reason: failure.reason.name(),
            case: failure.case,
            file: file.display().to_string(),
            failure,
        });
        Self {
            runs: runs.into(),
            seed: campaign.seed,
            cases: campaign.cases,
            shard: Shard { index: campaign.shard.0, of: campaign.shard.1, cases: campaign.share() },
            strategies: scores.collect(),
            failures: failures.collect(),
        }
    }

    pub(crate) fn print(&self, format: Format) -> Result<(), Error> {
        match format {
            Format::Text => terminal::print(&self.text()),
            Format::Json => terminal::print_json(self),
        }
    }

    fn text(&self) -> String {
        let mut page = Page::default();
        self.failures.iter().for_each(|entry| entry.render(&mut page));
        self.table(&mut page);
        page.gap();
        let Shard { index, of, cases } = self.shard;
        let shard = if of > 1 { format!(", shard {index}/{of}") } else { String::new() };
        let (cases, failures) = (counted(cases as usize, "case"), counted(self.failures.len(), "distinct failure"));
        let advice =
            if self.failures.is_empty() { "" } else { " `sim replay FILE --strategy NAME` shows one in full." };
        page.paragraph(&format!("Seed {}{shard}: {failures} in {cases}.{advice}", self.seed));
        page.finish()
    }

    fn table(&self, page: &mut Page) {
        let mut scores: Vec<_> = self.strategies.iter().collect();
        scores.sort_by_key(|score| std::cmp::Reverse(score.clean));
        let row = |&Score { name, clean }| {
            let failures = self.failures.iter().filter(|entry| entry.strategy == name);
            let codes: BTreeSet<_> = failures.map(|entry| entry.failure.finding.code).collect();
            ([name.into(), clean.to_string(), listed(&codes)], colour(codes.first()))
        };
        let columns = [Column::Text("strategy"), Column::Number("clean cases"), Column::Wrapped("findings")];
        page.table(&columns, &scores.into_iter().map(row).collect::<Vec<_>>());
    }
}

impl Entry<'_> {
    fn render(&self, page: &mut Page) {
        let Failure { finding, reason, trace, .. } = self.failure;
        let summary =
            format!("under {}: {}, in {}", self.strategy, finding.object, counted(trace.history.events.len(), "event"));
        page.item(colour(Some(&finding.code)).bold(), &format!("{} ", self.code), &summary);
        if let Some(field) = finding.fields.iter().find(|field| field.reason == *reason) {
            let place = if field.path.is_empty() { String::new() } else { format!("{}: ", field.path) };
            page.item(PLAIN, "  ", &format!("{place}{}", field.cause));
        }
        page.item(PLAIN, "  ", &self.file);
        page.gap();
    }
}
