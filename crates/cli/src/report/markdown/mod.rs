//! `--format markdown`: a comment for a pull request, with the verdict first and the worst findings next.

mod blocks;
mod comment;
mod inline;

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_report::wording::{counted, listed};
use reconcile_sim_report::{JudgedRun, Report, Source};
use reconcile_sim_simulator::Code;

use self::blocks::Block;
use self::comment::Comment;
use self::inline::{cell, code, prose};
use super::hint::explain_command;
use super::{phrases, search_phrases};

const MOST_FAILURES: usize = 20;
const MOST_CAVEATS: usize = 15;
const MOST_ROWS: usize = 30;
const MOST_NAMED: usize = 8;
const MOST_CHANGES: usize = 100;

pub(super) fn render(report: &Report) -> String {
    let mut comment = Comment::default();
    verdict(&mut comment, report);
    let item = |sentence: &String| format!("- {}\n", prose(sentence));
    if let Some(search) = report.operator_search() {
        comment.paragraph(&prose(&search_phrases::total(search)));
        comment.parts(search_phrases::coverage(search, MOST_NAMED).iter().map(item), usize::MAX, "line");
    } else if report.is_of_writers() {
        table_of_writers(&mut comment, report);
    } else {
        table_of_strategies(&mut comment, report);
    }
    // These come before the findings, which may take all the room.
    let most_named = if report.upgrade().is_some() { MOST_CHANGES } else { MOST_NAMED };
    comment.parts(phrases::done(report, most_named).iter().map(item), usize::MAX, "line");
    comment.parts(phrases::caveats(report).iter().map(item), MOST_CAVEATS, "caveat");
    findings(&mut comment, report);
    for remark in report.remarks_on_verdict() {
        comment.paragraph(&prose(&remark));
    }
    if let Source::Fuzz(search) = &report.source {
        comment.paragraph(&prose(&phrases::search_total(report, search)));
    }
    if let Some(command) = explain_command(report) {
        comment.paragraph(&format!("To see how a finding came about, run {} where the journal is.", code(&command)));
    }
    comment.finish()
}

fn verdict(comment: &mut Comment, report: &Report) {
    let subject = match report.inputs.as_slice() {
        [input] => code(&input.name),
        inputs => counted(inputs.len(), "input"),
    };
    let verdict = if report.has_passed() { "Passed" } else { "Failed" };
    let is_partial = report.upgrade().is_some_and(|upgrade| !upgrade.not_checked.is_empty());
    comment.paragraph(&format!(
        "### {verdict}{}: sim on {subject}",
        if is_partial { ", with parts not checked" } else { "" }
    ));
    let lines = report.failures().into_iter().map(|(input, failure)| {
        let why = prose(&failure.to_string());
        if report.inputs.len() == 1 {
            format!("- **Failed:** {why}\n")
        } else {
            format!("- **Failed** on {}: {why}\n", code(&input.name))
        }
    });
    comment.parts(lines, MOST_FAILURES, "failure");
}

fn row(names: &str, outcome: &str, codes: &BTreeSet<Code>) -> String {
    format!("| {} | {} | {} |\n", cell(names), cell(&prose(outcome)), listed(codes))
}

fn table_of_writers(comment: &mut Comment, report: &Report) {
    let writers: Vec<_> = report.runs().collect();
    let rows = writers.iter().map(|run| row(&code(run.title()), &phrases::outcome(report, run), &run.codes()));
    comment.lead("| Writer | Outcome | Findings |\n|---|---|---|\n");
    comment.parts(rows, MOST_ROWS, "table row");
}

/// How a strategy did on all inputs. The best sort first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Standing {
    inputs_with_findings: usize,
    harm: Vec<bool>,
    /// Of two counts in the same words, the shorter is the lower.
    outcome_length: usize,
    outcome: String,
    codes: BTreeSet<Code>,
}

/// Strategies that came out the same share a row.
fn table_of_strategies(comment: &mut Comment, report: &Report) {
    let mut runs_by_name: BTreeMap<&str, Vec<&JudgedRun>> = BTreeMap::new();
    for run in report.runs() {
        runs_by_name.entry(&run.name).or_default().push(run);
    }
    let mut names_by_standing: BTreeMap<Standing, Vec<String>> = BTreeMap::new();
    for (name, runs) in runs_by_name {
        let codes: BTreeSet<_> = runs.iter().flat_map(|run| run.codes()).collect();
        let inputs_with_findings = runs.iter().filter(|run| !run.is_clean()).count();
        let outcome = if report.inputs.len() == 1 {
            phrases::outcome(report, runs[0])
        } else {
            format!("clean on {} of {}", runs.len() - inputs_with_findings, runs.len())
        };
        let harm = phrases::harm(&codes);
        let standing = Standing { inputs_with_findings, harm, outcome_length: outcome.len(), outcome, codes };
        names_by_standing.entry(standing).or_default().push(code(name));
    }
    let rows =
        names_by_standing.iter().map(|(standing, names)| row(&names.join(", "), &standing.outcome, &standing.codes));
    comment.lead("| Under | Outcome | Findings |\n|---|---|---|\n");
    comment.parts(rows, MOST_ROWS, "table row");
}

/// Those that fail the command are in the open. The others are folded away, or only counted if there are many inputs.
fn findings(comment: &mut Comment, report: &Report) {
    const OTHER: &str = "other finding";
    let (failing, others): (Vec<_>, Vec<_>) = blocks::of(report).into_iter().partition(|block| block.fails);
    let text = |block: Block| block.text;
    comment.parts(failing.into_iter().map(text), usize::MAX, "failing finding");
    if report.inputs.len() > 1 && !report.is_of_writers() {
        comment.leave_out(others.len(), OTHER);
    } else if !others.is_empty() {
        comment
            .paragraph(&format!("<details><summary>Findings that do not fail, and notes ({})</summary>", others.len()));
        comment.parts(others.into_iter().map(text), usize::MAX, OTHER);
        comment.paragraph("</details>");
    }
}
