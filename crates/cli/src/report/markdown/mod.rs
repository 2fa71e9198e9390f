//! `--format markdown`: a comment for a pull request, with the verdict first and the worst findings next.

mod comment;
mod inline;
mod shared;

use std::collections::{BTreeMap, BTreeSet};

use self::comment::Comment;
use self::inline::{cell, code, prose};
use self::shared::Shared;
use super::outline::{Case, Outline, Suite};
use super::text::{counted, harm};
use super::verdict::listed;

const MOST_FAILURES: usize = 20;
const MOST_CAVEATS: usize = 15;
const MOST_ROWS: usize = 30;

pub(super) fn render(Outline { suites, asides, explain }: &Outline) -> String {
    let mut comment = Comment::default();
    verdict(&mut comment, suites);
    match suites.as_slice() {
        [suite] if suite.is_ranked => ranking(&mut comment, suite),
        _ => table(&mut comment, suites),
    }
    // Before the findings, which may take all the room.
    let caveats: Vec<_> = suites.iter().flat_map(|suite| &suite.caveats).collect();
    comment.parts(caveats.iter().map(|caveat| format!("- {}\n", prose(caveat))), MOST_CAVEATS, "caveat");
    findings(&mut comment, suites);
    asides.iter().for_each(|aside| comment.paragraph(&prose(aside)));
    if let Some(command) = explain {
        comment.paragraph(&format!("For a finding's story, run {} where the journal is.", code(command)));
    }
    comment.finish()
}

fn verdict(comment: &mut Comment, suites: &[Suite]) {
    let failures: Vec<_> = suites.iter().flat_map(|suite| suite.failures().map(move |why| (suite, why))).collect();
    let subject = match suites {
        [suite] => code(&suite.name),
        _ => counted(suites.len(), "input"),
    };
    comment.paragraph(&format!("### {}: sim on {subject}", if failures.is_empty() { "Passed" } else { "Failed" }));
    let line = |(suite, why): &(&Suite, &str)| match suites {
        [_] => format!("- **Failed:** {}\n", prose(why)),
        _ => format!("- **Failed** on {}: {}\n", code(&suite.name), prose(why)),
    };
    comment.parts(failures.iter().map(line), MOST_FAILURES, "failure");
}

fn ranking(comment: &mut Comment, suite: &Suite) {
    let row = |case: &Case| {
        format!("| {} | {} | {} |\n", cell(&code(&case.name)), cell(&prose(&case.summary)), listed(&case.codes()))
    };
    comment.lead("| Writer | Outcome | Findings |\n|---|---|---|\n");
    comment.parts(suite.cases.iter().map(row), MOST_ROWS, "table row");
}

/// The least harmful come first, and names that came out the same share a row.
fn table(comment: &mut Comment, suites: &[Suite]) {
    let mut by_name: BTreeMap<&str, Vec<&Case>> = BTreeMap::new();
    suites.iter().flat_map(|suite| &suite.cases).for_each(|case| by_name.entry(&case.name).or_default().push(case));
    let mut rows: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (name, cases) in by_name {
        let codes: BTreeSet<_> = cases.iter().flat_map(|case| case.codes()).collect();
        let faulty = cases.iter().filter(|case| !case.codes().is_empty()).count();
        let outcome = match suites {
            [_] => cases[0].summary.clone(),
            _ => format!("clean on {} of {}", cases.len() - faulty, cases.len()),
        };
        // Of two counts in the same words, the shorter is the lower.
        rows.entry((faulty, harm(&codes), outcome.len(), outcome, codes)).or_default().push(code(name));
    }
    let row = |((.., outcome, codes), names): ((_, _, _, String, _), Vec<String>)| {
        format!("| {} | {} | {} |\n", cell(&names.join(", ")), cell(&prose(&outcome)), listed(&codes))
    };
    comment.lead("| Under | Outcome | Findings |\n|---|---|---|\n");
    comment.parts(rows.into_iter().map(row), MOST_ROWS, "table row");
}

/// Those that fail the command are in the open. The others are folded away, or only counted if there are many inputs.
fn findings(comment: &mut Comment, suites: &[Suite]) {
    let [failing, others] = [true, false].map(|failing| shared::among(suites, failing));
    let block = |shared: &Shared| shared.block(suites.len() > 1);
    comment.parts(failing.iter().map(block), usize::MAX, "failing finding");

    let noun = "other finding";
    if suites.len() > 1 {
        comment.leave_out(others.len(), noun);
    } else if !others.is_empty() {
        comment
            .paragraph(&format!("<details><summary>Findings that do not fail, and notes ({})</summary>", others.len()));
        comment.parts(others.iter().map(block), usize::MAX, noun);
        comment.paragraph("</details>");
    }
}
