//! `--format json`. People script against these keys and their order, so they only ever grow.

mod operator_search;
mod sources;

use reconcile_sim_apiserver::Target;
use reconcile_sim_report::{AnyCode, Input, JudgedRun, Report, Reported, Source};
use reconcile_sim_simulator::{self as simulator, Severity, WriteCounts};
use reconcile_sim_tree::Value;
use serde::Serialize;

use self::sources::{Limits, Search, Session, Upgrade};

pub(crate) const JSON_VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Document<'a> {
    version: u32,
    runs: Vec<Run<'a>>,
    #[serde(flatten)]
    search: Option<Search<'a>>,
    #[serde(flatten)]
    operator_search: Option<operator_search::Search<'a>>,
    #[serde(flatten)]
    limits: Option<Limits<'a>>,
    #[serde(flatten)]
    session: Option<Session<'a>>,
    #[serde(flatten)]
    upgrade: Option<Upgrade<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    trace: &'a str,
    #[serde(flatten)]
    name: RunName<'a>,
    fixed_point: bool,
    writes: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    writes_on_redeploy: Option<usize>,
    changed: usize,
    reads: usize,
    dry_runs: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_expected: Option<bool>,
    #[serde(flatten)]
    waste: Option<Waste>,
    findings: Vec<Finding<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    notes: Option<Vec<Finding<'a>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
enum RunName<'a> {
    Strategy(&'a str),
    Writer(&'a str),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Waste {
    wasted: usize,
    no_ops: usize,
    refused: usize,
    looped: usize,
    unclear: usize,
}

/// Or a note, which has no id and no severity.
#[derive(Serialize)]
struct Finding<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    code: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<&'static str>,
    event: usize,
    object: JsonObject<'a>,
    fields: Vec<Field<'a>>,
    #[serde(flatten)]
    extent: Option<Extent<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Extent<'a> {
    count: usize,
    per_minute: Option<f64>,
    first: String,
    last: String,
    other_writer: Option<&'a str>,
    #[serde(rename = "auditID")]
    audit_id: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct JsonObject<'a> {
    api_version: &'a str,
    kind: &'a str,
    namespace: &'a str,
    name: &'a str,
}

#[derive(Serialize)]
struct Field<'a> {
    path: String,
    cause: &'a str,
    fix: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a Value>,
    #[serde(flatten)]
    location: Option<Location>,
}

#[derive(Serialize)]
struct Location {
    file: String,
    line: usize,
}

impl<'a> Document<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let (inputs, search) = match &report.source {
            Source::Fuzz(search) => (&search.replays[..], Some(Search::new(report, search))),
            Source::OperatorFuzz(search) => (&report.inputs[..search.failures.len()], None),
            _ => (&report.inputs[..], None),
        };
        let mut runs = Vec::new();
        for input in inputs {
            runs.extend(input.runs.iter().map(|run| Run::new(report, input, run)));
        }
        let operator_search = report.operator_search().map(|search| operator_search::Search::new(report, search));
        let limits = matches!(report.source, Source::Log | Source::Live(_)).then(|| Limits::new(report));
        let (session, upgrade) = (report.live().map(Session::new), report.upgrade().map(Upgrade::new));
        Self { version: JSON_VERSION, runs, search, operator_search, limits, session, upgrade }
    }
}

impl<'a> Run<'a> {
    fn new(report: &Report, input: &'a Input, run: &'a JudgedRun) -> Self {
        let is_strategy = !report.is_of_writers();
        Self {
            trace: &input.name,
            name: if is_strategy { RunName::Strategy(&run.name) } else { RunName::Writer(&run.name) },
            fixed_point: run.fixed_point,
            writes: run.counts.writes,
            writes_on_redeploy: is_strategy.then_some(run.writes_on_redeploy),
            changed: run.counts.changed,
            reads: run.reads,
            dry_runs: run.dry_runs,
            as_expected: run.is_as_expected(),
            waste: if is_strategy { None } else { Some(Waste::new(&run.counts)) },
            findings: run.findings.iter().map(|finding| Finding::new(report, finding)).collect(),
            notes: is_strategy.then(|| run.notes.iter().map(|note| Finding::new(report, note)).collect()),
        }
    }
}

impl Waste {
    fn new(counts: &WriteCounts) -> Self {
        let &WriteCounts { no_ops, refused, looped, unknown, .. } = counts;
        Self { wasted: counts.wasted(), no_ops, refused, looped, unclear: unknown }
    }
}

impl<'a> Finding<'a> {
    fn new(report: &Report, finding: &'a Reported<impl AnyCode>) -> Self {
        let fields = finding.fields.iter().map(|field| Field {
            path: field.path.to_string(),
            cause: &field.cause,
            fix: &field.fix,
            value: field.value.as_ref(),
            location: report.locate(finding, field).map(|at| Location { file: at.file.into(), line: at.line }),
        });
        Self {
            id: finding.id.as_deref(),
            code: finding.code.name(),
            severity: finding.code.severity().map(Severity::name),
            event: finding.event,
            object: (&finding.object).into(),
            fields: fields.collect(),
            extent: finding.extent.as_ref().map(Extent::new),
        }
    }
}

impl<'a> Extent<'a> {
    fn new(extent: &'a simulator::Extent) -> Self {
        let unless_empty = |text: &'a str| if text.is_empty() { None } else { Some(text) };
        Self {
            count: extent.count,
            per_minute: extent.rate().map(rounded),
            first: extent.first.to_string(),
            last: extent.last.to_string(),
            other_writer: unless_empty(&extent.other_writer),
            audit_id: unless_empty(&extent.audit_id),
        }
    }
}

impl<'a> From<&'a Target> for JsonObject<'a> {
    fn from(Target { api_version, kind, namespace, name }: &'a Target) -> Self {
        Self { api_version, kind, namespace, name }
    }
}

fn rounded(rate: f64) -> f64 {
    (rate * 1000.0).round() / 1000.0
}
