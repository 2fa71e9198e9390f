//! The report of `sim fuzz`. People script against the keys of its JSON, so they only ever grow.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use reconcile_sim_fuzz::{Campaign, Failure, Outcome};
use reconcile_sim_simulator::strategy::Candidate;
use reconcile_sim_simulator::{Code, FieldReport};
use serde::Serialize;

use super::outline::{Case, Detail, Item, Outline, Suite};
use super::page::Column;
use super::remark::tagged;
use super::text::{colour, counted};
use super::verdict::{NONE_IS_CLEAN, listed};
use super::{Page, Report, TraceReport, explain, json, junit, markdown};
use crate::error::Error;
use crate::options::ReportFormat;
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
    #[serde(skip)]
    strategies_were_named: bool,
    #[serde(skip)]
    journal: Option<&'a Path>,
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
    /// That of the replayed run, which is the one in the journal. A strategy that is not steady may leave none.
    id: Option<&'a str>,
    strategy: &'a str,
    code: &'static str,
    reason: &'static str,
    case: u64,
    file: String,
    #[serde(skip)]
    failure: &'a Failure,
    #[serde(skip)]
    replayed: &'a TraceReport,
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
        let failures = outcome.failures.iter().zip(files).zip(&runs.traces).map(|((failure, file), replayed)| Entry {
            id: id_in(replayed, failure),
            strategy: &failure.strategy,
            code: failure.finding.code.name(),
            reason: failure.reason.name(),
            case: failure.case,
            file: file.display().to_string(),
            failure,
            replayed,
        });
        Self {
            runs: runs.into(),
            seed: campaign.seed,
            cases: campaign.cases,
            shard: Shard { index: campaign.shard.index, of: campaign.shard.of, cases: campaign.share() },
            strategies: scores.collect(),
            failures: failures.collect(),
            strategies_were_named: runs.strategies_were_named,
            journal: runs.journal.as_deref(),
        }
    }

    pub(crate) fn has_passed(&self) -> bool {
        let mut are_clean = self.strategies.iter().map(|score| score.clean == self.shard.cases);
        if self.strategies_were_named { are_clean.all(|it| it) } else { are_clean.any(|it| it) }
    }

    pub(crate) fn print(&self, format: ReportFormat) -> Result<(), Error> {
        match format {
            ReportFormat::Text => terminal::print(&self.text()),
            ReportFormat::Json => terminal::print_json(self),
            ReportFormat::Junit => terminal::print(&junit::render(&self.outline())),
            ReportFormat::Markdown => terminal::print(&markdown::render(&self.outline())),
        }
    }

    fn text(&self) -> String {
        let mut page = Page::default();
        self.failures.iter().for_each(|entry| entry.render(&mut page));
        self.table(&mut page);
        page.gap();
        let advice =
            if self.failures.is_empty() { "" } else { " `sim replay FILE --strategy NAME` shows one in full." };
        page.paragraph(&format!("{}{advice}", self.total()));
        page.hint(self.explain());
        page.finish()
    }

    fn total(&self) -> String {
        let Shard { index, of, cases } = self.shard;
        let shard = if of > 1 { format!(", shard {index}/{of}") } else { String::new() };
        let (cases, failures) = (counted(cases as usize, "case"), counted(self.failures.len(), "distinct failure"));
        format!("Seed {}{shard}: {failures} in {cases}.", self.seed)
    }

    fn explain(&self) -> Option<String> {
        explain::command(self.failures.iter().find_map(|entry| entry.id), self.journal)
    }

    fn failures_of(&self, strategy: &str) -> impl Iterator<Item = &Entry<'a>> {
        self.failures.iter().filter(move |entry| entry.strategy == strategy)
    }

    fn codes_of(&self, strategy: &str) -> BTreeSet<Code> {
        self.failures_of(strategy).map(|entry| entry.failure.finding.code).collect()
    }

    /// No name holds the seed, so that CI can follow a case from one run to the next.
    fn outline(&self) -> Outline {
        let case = |&Score { name, clean }| Case {
            name: name.into(),
            failure: (self.strategies_were_named && clean < self.shard.cases)
                .then(|| format!("{name} shows {}", listed(&self.codes_of(name)))),
            summary: format!(
                "clean on {clean} of {} from seed {}",
                counted(self.shard.cases as usize, "case"),
                self.seed
            ),
            items: self.failures_of(name).map(Entry::item).collect(),
        };
        let suite = Suite {
            name: "generated histories".into(),
            failure: (!self.strategies_were_named && !self.has_passed()).then(|| NONE_IS_CLEAN.into()),
            cases: self.strategies.iter().map(case).collect(),
            is_ranked: false,
            caveats: Vec::new(),
        };
        Outline { suites: vec![suite], asides: vec![self.total()], explain: self.explain() }
    }

    fn table(&self, page: &mut Page) {
        let mut scores: Vec<_> = self.strategies.iter().collect();
        scores.sort_by_key(|score| std::cmp::Reverse(score.clean));
        let row = |&Score { name, clean }| {
            let codes = self.codes_of(name);
            ([name.into(), clean.to_string(), listed(&codes)], colour(codes.first()))
        };
        let columns = [Column::Text("strategy"), Column::Number("clean cases"), Column::Wrapped("findings")];
        page.table(&columns, &scores.into_iter().map(row).collect::<Vec<_>>());
    }
}

fn id_in<'a>(replayed: &'a TraceReport, Failure { finding, .. }: &Failure) -> Option<&'a str> {
    let mut findings = replayed.runs.iter().flat_map(|run| &run.findings);
    findings.find(|it| (it.code, it.event, &it.object) == (finding.code, finding.event, &finding.object))?.id.as_deref()
}

impl Entry<'_> {
    fn field(&self) -> Option<&FieldReport> {
        self.failure.finding.fields.iter().find(|field| field.reason == self.failure.reason)
    }

    fn item(&self) -> Item {
        let finding = &self.failure.finding;
        Item {
            id: self.id.map(Into::into),
            code: Some(finding.code),
            label: self.code.into(),
            object: finding.object.to_string(),
            moment: self.replayed.moment(finding.event),
            details: self.field().map(|field| Detail::new(field, Some(self.file.clone()), None)).into_iter().collect(),
        }
    }

    fn render(&self, page: &mut Page) {
        let Failure { finding, trace, .. } = self.failure;
        let summary = format!(
            "under {}: {}, in {}",
            tagged(self.strategy, self.id),
            finding.object,
            counted(trace.history.events.len(), "event")
        );
        page.item(colour(Some(&finding.code)).bold(), &format!("{} ", self.code), &summary);
        if let Some(field) = self.field() {
            let place = if field.path.is_empty() { String::new() } else { format!("{}: ", field.path) };
            page.item(PLAIN, "  ", &format!("{place}{}", field.cause));
        }
        page.item(PLAIN, "  ", &self.file);
        page.gap();
    }
}
