//! The words that text, JUnit and Markdown share. All are plain text, which each format escapes in its own way.

use std::collections::BTreeSet;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Permission, Target};
use reconcile_sim_live::Condition;
use reconcile_sim_report::wording::{counted, rate, some_of};
use reconcile_sim_report::{
    AnyCode, Input, JudgedRun, LiveSession, Report, Reported, Search, Source, Upgrade, grouped,
};
use reconcile_sim_simulator::{Code, FieldReport, Severity};

/// A name, and the id of the finding under it: `helm3 [1a2b3c4d]`.
pub(super) fn with_id(name: &str, id: Option<&str>) -> String {
    id.map_or_else(|| name.into(), |id| format!("{name} [{id}]"))
}

/// `clobbered`, `warning: needless-write` or `note: healed-late`.
pub(super) fn label(code: impl AnyCode) -> String {
    match code.severity() {
        Some(Severity::Error) => code.name().into(),
        Some(Severity::Warning) => format!("warning: {}", code.name()),
        None => format!("note: {}", code.name()),
    }
}

/// When it showed: `event 1 (deploy)`, or `12 writes at 30.0/min, from … to …, against hpa, audit ID …`.
pub(super) fn occurrence<C>(finding: &Reported<C>) -> String {
    occurrence_with(finding, true)
}

/// The same, where the times and the audit ID are details.
pub(super) fn occurrence_with<C>(finding: &Reported<C>, has_details: bool) -> String {
    let Some(extent) = &finding.extent else { return finding.step.clone().unwrap_or_default() };
    let mut parts = Vec::new();
    if extent.count > 0 {
        let speed = extent.rate().map(|per_minute| format!(" at {}", rate(per_minute))).unwrap_or_default();
        parts.push(format!("{}{speed}", counted(extent.count, "write")));
        parts.extend(has_details.then(|| period(extent.first, extent.last)));
    }
    if let Some(step) = &finding.step {
        parts.push(format!("found after {step}"));
    }
    if !extent.other_writer.is_empty() {
        parts.push(format!("against {}", extent.other_writer));
    }
    if has_details && !extent.audit_id.is_empty() {
        parts.push(format!("audit ID {}", extent.audit_id));
    }
    parts.join(", ")
}

/// To the second, as `--since` and `--until` take it.
pub(super) fn period(first: Timestamp, last: Timestamp) -> String {
    let [first, last] = [first, last].map(|time| format!("{time:.0}"));
    if first == last { format!("at {first}") } else { format!("from {first} to {last}") }
}

/// `.spec.replicas: the cause`, or the cause alone if it concerns the whole object.
pub(super) fn path_and_cause(field: &FieldReport) -> String {
    if field.path.is_empty() { field.cause.clone() } else { format!("{}: {}", field.path, field.cause) }
}

/// The file to open for a field: a manifest, with the line, or else a trace.
pub(super) fn file_of<C>(
    report: &Report,
    input: &Input,
    finding: &Reported<C>,
    field: &FieldReport,
) -> Option<(String, Option<usize>)> {
    if let Some(location) = report.locate(finding, field) {
        return Some((location.file.into(), Some(location.line)));
    }
    let trace = finding.shrunk.as_ref().map(|shrunk| &shrunk.file).or(input.file.as_ref())?;
    Some((trace.clone(), None))
}

/// The file, line and path, as far as they are known, and the cause.
pub(super) fn located_cause<C>(report: &Report, input: &Input, finding: &Reported<C>, field: &FieldReport) -> String {
    match file_of(report, input, finding, field) {
        Some((file, Some(line))) => format!("{file}:{line}: {}", path_and_cause(field)),
        Some((file, None)) => format!("{file}: {}", path_and_cause(field)),
        None => path_and_cause(field),
    }
}

/// How a run did, in a few words.
pub(super) fn outcome(report: &Report, run: &JudgedRun) -> String {
    let writes = counted(run.counts.writes, "write");
    match &report.source {
        Source::Traces | Source::Releases(_) | Source::Tool(_) => match run.writes_on_redeploy {
            0 => writes,
            again => format!("{writes}, {again} of them on redeploy"),
        },
        Source::Fuzz(search) => {
            let cases = counted(search.cases_played as usize, "case");
            format!("clean on {} of {cases} from seed {}", run.clean_cases, search.seed)
        }
        Source::OperatorFuzz(search) if run.is_clean() => {
            format!("clean on {} of {}", search.coverage.clean, counted(search.coverage.cases as usize, "case"))
        }
        Source::Log | Source::Live(_) | Source::OperatorFuzz(_) => match run.counts.unknown {
            0 => format!("{} of {writes} wasted", run.counts.wasted()),
            unclear => format!("{} of {writes} wasted, {unclear} unclear", run.counts.wasted()),
        },
    }
}

/// `Seed 3: 2 distinct failures in 24 cases.`
pub(super) fn search_total(report: &Report, search: &Search) -> String {
    let Search { seed, shard, cases_played, .. } = search;
    let shard = if shard.of > 1 { format!(", shard {}/{}", shard.index, shard.of) } else { String::new() };
    let failures = counted(report.runs().map(|run| run.findings.len()).sum(), "distinct failure");
    format!("Seed {seed}{shard}: {failures} in {}.", counted(*cases_played as usize, "case"))
}

/// What was judged: `input`, or `run` for a live session.
pub(super) fn subject(report: &Report) -> &'static str {
    if report.live().is_some() { "run" } else { "input" }
}

/// A sentence for each thing that could not be judged, or may not have been.
pub(crate) fn caveats(report: &Report) -> Vec<String> {
    let not_checked = report.upgrade().into_iter().flat_map(|upgrade| &upgrade.not_checked);
    let mut caveats: Vec<_> = not_checked.map(|what| format!("Not checked: {what}.")).collect();
    caveats.extend(report.gaps().iter().map(|gap| format!("This {} cannot show {gap}", subject(report))));
    caveats.extend(report.suspicions().iter().map(|suspicion| format!("Suspicion: {suspicion}.")));
    caveats.extend(report.live().map(LiveSession::cautions).unwrap_or_default());
    caveats.extend(report.operator_search().map(super::search_phrases::cautions).unwrap_or_default());
    caveats
}

/// What a live command or an upgrade got done, in sentences that name at most `most` objects or conditions each.
pub(crate) fn done(report: &Report, most: usize) -> Vec<String> {
    match &report.source {
        Source::Live(session) => work_done(session, most),
        Source::Tool(upgrade) => changes(upgrade, most),
        _ => Vec::new(),
    }
}

fn changes(Upgrade { tool, changes, .. }: &Upgrade, most: usize) -> Vec<String> {
    let (created, changed) = (counted(changes.created.len(), "object"), changes.changed.len());
    let mut sentences = vec![format!("{tool} creates {created} and changes {changed}.")];
    let listed = [
        ("It deletes", &changes.deleted),
        ("It restarts the Pods of", &changes.restarted),
        ("It leaves behind", &changes.left_behind),
    ];
    for (lead, objects) in listed.into_iter().filter(|(_, objects)| !objects.is_empty()) {
        sentences
            .push(format!("{lead} {}.", some_of(&objects.iter().map(Target::to_string).collect::<Vec<_>>(), most)));
    }
    sentences
}

fn work_done(session: &LiveSession, most: usize) -> Vec<String> {
    let summary = &session.summary;
    let names = |objects: &[Target]| some_of(&objects.iter().map(Target::to_string).collect::<Vec<_>>(), most);
    let mut sentences = vec![match summary.made.len() {
        0 => "It left no object of its own making.".to_owned(),
        count => format!("It made {}: {}.", counted(count, "object"), names(&summary.made)),
    }];
    let by_object = grouped(&summary.conditions, |condition| condition.object.clone());
    for conditions in by_object.iter().take(most) {
        let states: Vec<_> = conditions.iter().map(|condition| state(condition)).collect();
        sentences.push(format!("Final conditions of {}: {}.", conditions[0].object, some_of(&states, most)));
    }
    if by_object.len() > most {
        let others = counted(by_object.len() - most, "more resource");
        sentences.push(format!("--format json has the final conditions of {others}."));
    }
    if !summary.heartbeats.is_empty() {
        sentences
            .push(format!("Heartbeats, which come from a timer and are no findings: {}.", names(&summary.heartbeats)));
    }
    sentences.extend(summary.unused_permissions.as_ref().map(|unused| unused_permissions(unused, "this run")));
    sentences
}

/// Another input may need them, so this is no finding.
pub(super) fn unused_permissions(unused: &BTreeSet<Permission>, span: &str) -> String {
    const MOST_RESOURCES: usize = 30;
    if unused.is_empty() {
        return "No role among the inputs grants it a permission that it did not use.".into();
    }
    let place = |it: &Permission| {
        let name = if it.name.is_empty() { String::new() } else { format!(" {:?}", it.name) };
        let namespace = if it.namespace.is_empty() { String::new() } else { format!(" in {}", it.namespace) };
        format!("{}{name}{namespace}", it.subject())
    };
    let with_verbs = |alike: &Vec<&Permission>| {
        let verbs: Vec<_> = alike.iter().map(|permission| permission.verb.as_str()).collect();
        format!("{} ({})", place(alike[0]), verbs.join(", "))
    };
    let each: Vec<_> = grouped(unused, |permission| place(permission)).iter().map(with_verbs).collect();
    format!("Permissions that were never used in {span}: {}.", some_of(&each, MOST_RESOURCES))
}

/// `Ready=False (CredentialsMissing)`. The message of a condition that is bad is among the cautions.
fn state(Condition { name, status, reason, .. }: &Condition) -> String {
    if reason.is_empty() { format!("{name}={status}") } else { format!("{name}={status} ({reason})") }
}

/// Sorts the least harmful first: any one code outweighs all that are less serious.
pub(super) fn harm(codes: &BTreeSet<Code>) -> Vec<bool> {
    Code::ALL.iter().map(|code| codes.contains(code)).collect()
}
