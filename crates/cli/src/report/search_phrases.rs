//! The words on a search for the bugs of a real operator, which text, JUnit and Markdown share.

use reconcile_sim_fuzz::operator::Coverage;
use reconcile_sim_report::wording::{counted, some_of};
use reconcile_sim_report::{Input, OperatorFailure, OperatorSearch, ReportedFinding};
use reconcile_sim_simulator::Code;

use super::phrases::unused_permissions;

/// The operator's own words are left out of what gets passed around, since they may hold a password.
pub(super) const SOME_COMMAND: &str = "COMMAND";

/// What happens after the operator has started, as numbered sentences.
pub(super) fn steps(failure: &OperatorFailure) -> Vec<String> {
    if failure.steps.is_empty() {
        return vec!["The inputs show it as they are.".into()];
    }
    failure.steps.iter().zip(1..).map(|(step, number)| format!("{number}. {step}.")).collect()
}

pub(super) fn replay_command(search: &OperatorSearch, failure: &OperatorFailure, command: &str) -> String {
    let file = shlex::try_quote(&failure.file).unwrap_or_default();
    format!("sim run {} --trace {file} --fresh -- {command}", search.replay.flags)
}

/// The flag that accepts a difference from a fresh install, which may rightly depend on the past.
pub(super) fn acceptance(input: &Input) -> Option<String> {
    let is_difference = |finding: &&ReportedFinding| matches!(finding.code, Code::MissedUpdate | Code::StaleField);
    let finding = input.runs.iter().flat_map(|run| &run.findings).find(is_difference)?;
    let (code, object, path) = (finding.code.name(), &finding.object, &finding.fields[0].path);
    let rule = if path.is_empty() {
        format!("{code}:{}/{}", object.kind, object.name)
    } else {
        format!("{code}:{}@{path}", object.kind)
    };
    Some(format!("--ignore {}", shlex::try_quote(&rule).ok()?))
}

/// How much was tried, in sentences that name at most `most` fields.
pub(super) fn coverage(search: &OperatorSearch, most: usize) -> Vec<String> {
    let Coverage { fields, fields_changed, fields_without_effect, writes, writes_with_fault, .. } = &search.coverage;
    let mut sentences = vec![format!("Changed {fields_changed} of {}.", counted(*fields, "field"))];
    if !fields_without_effect.is_empty() {
        let count = fields_without_effect.len();
        sentences
            .push(format!("No effect on any child was seen from {count}: {}.", some_of(fields_without_effect, most)));
    }
    sentences.push(format!("A fault met {writes_with_fault} of the operator's {}.", counted(*writes, "write")));
    sentences.extend(search.coverage.unused_permissions.as_ref().map(|unused| unused_permissions(unused, "any case")));
    sentences
}

/// A sentence for each thing that may mean that the search shows less than it seems to.
pub(super) fn cautions(search: &OperatorSearch) -> Vec<String> {
    let Coverage { inconclusive, first_inconclusive, unconfirmed, not_taken, cautions, .. } = &search.coverage;
    let mut cautions = cautions.clone();
    if let Some(why) = first_inconclusive {
        cautions.push(format!("No verdict on {}; in the first, {why}.", counted(*inconclusive as usize, "case")));
    }
    cautions.extend(not_taken.iter().map(|change| format!("Not taken, and so not judged: {change}.")));
    if !unconfirmed.is_empty() {
        cautions.push(format!("Suspected in haste, and not confirmed with the full wait: {}.", unconfirmed.join(", ")));
    }
    cautions
}

/// `Seed 3: 2 distinct failures in 24 cases of 130 steps.`
pub(super) fn total(search: &OperatorSearch) -> String {
    let OperatorSearch { seed, shard, coverage, failures, .. } = search;
    let shard = if shard.of > 1 { format!(", shard {}/{}", shard.index, shard.of) } else { String::new() };
    let [failures, cases, steps] =
        [(failures.len(), "distinct failure"), (coverage.cases as usize, "case"), (coverage.steps, "step")]
            .map(|(count, noun)| counted(count, noun));
    format!("Seed {seed}{shard}: {failures} in {cases} of {steps}.")
}
