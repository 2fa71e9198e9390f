//! `--format json`. People script against these keys, so they only ever grow.

use reconcile_sim_apiserver::Target;
use reconcile_sim_replay as replay;
use reconcile_sim_simulator::{Code, FieldReport};
use reconcile_sim_tree::Value;
use serde::Serialize;

use super::{Report, RunReport, remark};

pub(crate) const JSON_VERSION: u32 = 1;

#[derive(Serialize)]
pub(super) struct Document<'a> {
    version: u32,
    runs: Vec<Run<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    trace: &'a str,
    strategy: &'a str,
    fixed_point: bool,
    writes: usize,
    writes_on_redeploy: usize,
    changed: usize,
    reads: usize,
    dry_runs: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    as_expected: Option<bool>,
    findings: Vec<Remark<'a>>,
    notes: Vec<Remark<'a>>,
}

#[derive(Serialize)]
pub(super) struct Remark<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    code: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    severity: Option<&'static str>,
    event: usize,
    object: JsonObject<'a>,
    fields: Vec<Field<'a>>,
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

impl<'a> From<&'a Report> for Document<'a> {
    fn from(report: &'a Report) -> Self {
        let runs =
            report.traces.iter().flat_map(|trace| trace.runs.iter().map(|run| Run::new(report, &trace.name, run)));
        Self { version: JSON_VERSION, runs: runs.collect() }
    }
}

impl<'a> Run<'a> {
    fn new(report: &Report, trace: &'a str, run: &'a RunReport) -> Self {
        let findings = run.findings.iter().map(|it| Remark::located(report, it.code.name(), it));
        let notes = run.notes.iter().map(|it| Remark::located(report, it.code.name(), it));
        Self {
            trace,
            strategy: &run.strategy,
            fixed_point: run.fixed_point,
            writes: run.writes,
            writes_on_redeploy: run.writes_on_redeploy,
            changed: run.changed,
            reads: run.reads,
            dry_runs: run.dry_runs,
            as_expected: run.expected.as_ref().map(|expected| run.meets(expected)),
            findings: findings.collect(),
            notes: notes.collect(),
        }
    }
}

impl<'a> Remark<'a> {
    fn located<C>(report: &Report, code: &'a str, remark: &'a remark::Remark<C>) -> Self {
        let locate = |field: &_| report.locate(&remark.object, remark.event, field);
        Self::new(code, remark, locate)
    }

    pub(super) fn new<C, E>(
        code: &'a str,
        remark: &'a remark::Remark<C, E>,
        locate: impl Fn(&FieldReport) -> Option<replay::Location>,
    ) -> Self {
        let &remark::Remark { ref id, event, ref object, ref fields, .. } = remark;
        let fields = fields.iter().map(|field @ FieldReport { path, cause, fix, value, .. }| Field {
            path: path.to_string(),
            cause,
            fix,
            value: value.as_ref(),
            location: locate(field).map(|at| Location { file: at.file.into(), line: at.line }),
        });
        let severity = Code::ALL.iter().find(|it| it.name() == code).map(|it| it.severity().name());
        Self { id: id.as_deref(), code, severity, event, object: object.into(), fields: fields.collect() }
    }
}

impl<'a> From<&'a Target> for JsonObject<'a> {
    fn from(Target { api_version, kind, namespace, name }: &'a Target) -> Self {
        Self { api_version, kind, namespace, name }
    }
}
