//! The findings of a comment: a strategy's once however many events and strategies show it, and a writer's once for each cause.

use reconcile_sim_report::wording::{counted, some_of};
use reconcile_sim_report::{AnyCode, Cause, Input, JudgedRun, Report, Reported, ReportedFinding, grouped};
use reconcile_sim_simulator::Code;

use super::inline::{code, prose};
use crate::report::phrases::{self, label, occurrence};
use crate::report::search_phrases;

const MOST_FIELDS: usize = 5;
const MOST_OBJECTS: usize = 25;

pub(super) struct Block {
    /// Whether it is among the reasons that the command fails.
    pub(super) fails: bool,
    /// None for a note.
    code: Option<Code>,
    pub(super) text: String,
}

/// A field's cause, and its fix.
type CauseAndFix<'a> = (String, &'a str);

/// The most serious come first, and notes last.
pub(super) fn of(report: &Report) -> Vec<Block> {
    let mut blocks = Vec::new();
    for input in &report.inputs {
        let input_fails = report.failure_of_input(input).is_some();
        let fails = |run: &JudgedRun, code: Code| {
            report.fails_on(code) && (input_fails || report.failure_of_run(run).is_some())
        };
        if report.is_of_writers() {
            for run in &input.runs {
                for cause in run.causes() {
                    let code = cause.example.code;
                    let text = of_cause(run, &cause) + &steps(report, input) + "\n";
                    blocks.push(Block { fails: fails(run, code), code: Some(code), text });
                }
            }
            continue;
        }
        for is_failing in [true, false] {
            let findings = input.runs.iter().flat_map(|run| run.findings.iter().map(move |finding| (run, finding)));
            let findings = findings.filter(|(run, finding)| fails(run, finding.code) == is_failing);
            for (code, text) in of_strategies(report, input, findings) {
                blocks.push(Block { fails: is_failing, code: Some(code), text });
            }
        }
        let notes = input.runs.iter().flat_map(|run| run.notes.iter().map(move |note| (run, note)));
        for (_, text) in of_strategies(report, input, notes) {
            blocks.push(Block { fails: false, code: None, text });
        }
    }
    blocks.sort_by_key(|block| (block.code.is_none(), block.code));
    blocks
}

fn of_strategies<'a, C: AnyCode + 'a>(
    report: &Report,
    input: &Input,
    findings: impl Iterator<Item = (&'a JudgedRun, &'a Reported<C>)>,
) -> Vec<(C, String)> {
    let fields_of = |finding: &'a Reported<C>| -> Vec<CauseAndFix> {
        let fields = finding.fields.iter();
        fields.map(|field| (phrases::located_cause(report, input, finding, field), field.fix.as_str())).collect()
    };
    let fault = |finding: &'a Reported<C>| (finding.code, &finding.object, fields_of(finding));
    let events = |repeats: &[(&JudgedRun, &Reported<C>)]| -> Vec<String> {
        repeats.iter().map(|(_, finding)| occurrence(finding)).collect()
    };

    // First one strategy's repeats of a fault, and then the strategies that have it in the same events.
    let by_strategy = grouped(findings, |&(run, finding)| (&run.name, fault(finding)));
    let mut texts = Vec::new();
    for strategies in grouped(by_strategy, |repeats| (fault(repeats[0].1), events(repeats))) {
        let (_, first) = strategies[0][0];
        let mut heading = heading(first, &events(&strategies[0]).join(" and "));
        if report.inputs.len() > 1 {
            heading += &format!(", on {}", code(&input.name));
        }
        let names = strategies.iter().map(|repeats| with_ids(&repeats[0].0.name, repeats.iter().map(|(_, it)| *it)));
        let mut lines = vec![format!("{heading}, under {}", names.collect::<Vec<_>>().join(", "))];

        let mut fields = fields_of(first);
        fields.truncate(MOST_FIELDS);
        lines.extend(field_lines(&fields, first.fields.len() - fields.len()));
        texts.push((first.code, lines.join("\n") + "\n\n"));
    }
    texts
}

fn of_cause(run: &JudgedRun, cause: &Cause) -> String {
    let example = cause.example;
    let mut lines =
        vec![format!("{}, under {}", heading(example, &occurrence(example)), with_ids(run.title(), [example]))];

    let mut fields = Vec::new();
    let mut more_fields = example.fields.len();
    for (finding, field) in cause.fields(MOST_FIELDS) {
        let mut text = phrases::path_and_cause(field);
        if finding.object == example.object {
            more_fields -= 1;
        } else {
            text = format!("in {}, {text}", finding.object);
        }
        fields.push((text, field.fix.as_str()));
    }
    lines.extend(field_lines(&fields, more_fields));

    if !cause.alike.is_empty() {
        lines.push(format!("- Likewise in {}", objects(&cause.alike)));
    }
    for findings in &cause.consequences {
        lines.push(format!("- And so **{}** in {}", label(findings[0].code), objects(findings)));
    }
    lines.join("\n") + "\n"
}

/// How to see a failure of a search again. Empty for any other input.
fn steps(report: &Report, input: &Input) -> String {
    let Some(search) = report.operator_search() else { return String::new() };
    let Some(failure) = search.failure_of(input) else { return String::new() };
    let replay = search_phrases::replay_command(search, failure, search_phrases::SOME_COMMAND);
    format!("- Steps: {}\n- Replay: {}\n", prose(&search_phrases::steps(failure).join(" ")), code(&replay))
}

fn heading(finding: &Reported<impl AnyCode>, when: &str) -> String {
    format!("**{}** in {}, {}", label(finding.code), code(&finding.object.to_string()), prose(when))
}

/// Neighbours with the same fix have it told once, after the last of them.
fn field_lines(fields: &[CauseAndFix], left_out: usize) -> Vec<String> {
    let mut lines = Vec::new();
    for alike in fields.chunk_by(|(_, a), (_, b)| a == b) {
        lines.extend(alike.iter().map(|(cause, _)| format!("- Cause: {}", prose(cause))));
        lines.extend((!alike[0].1.is_empty()).then(|| format!("- Fix: {}", prose(alike[0].1))));
    }
    if left_out > 0 {
        lines.push(format!("- And {}.", counted(left_out, "more field")));
    }
    lines
}

fn objects(findings: &[&ReportedFinding]) -> String {
    let names: Vec<_> = findings.iter().map(|&finding| with_ids(&finding.object.to_string(), [finding])).collect();
    some_of(&names, MOST_OBJECTS)
}

fn with_ids<'a, C: 'a>(name: &str, findings: impl IntoIterator<Item = &'a Reported<C>>) -> String {
    let ids: Vec<_> = findings.into_iter().filter_map(|finding| finding.id.as_deref()).map(code).collect();
    if ids.is_empty() { code(name) } else { format!("{} ({})", code(name), ids.join(", ")) }
}
