//! `--format json`. People script against these keys, so they only ever grow.

use serde::Serialize;

use super::writer::{Charge, Extent, Writer};
use super::{ConductReport, gaps};
use crate::report::JSON_VERSION;
use crate::report::json::{JsonObject, Remark};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document<'a> {
    version: u32,
    runs: Vec<Run<'a>>,
    cannot_show: Vec<Gap<'a>>,
    suspicions: Vec<Suspicion<'a>>,
    #[serde(flatten)]
    live: Option<Live<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Live<'a> {
    steps: &'a [String],
    cut_short: Option<&'a str>,
    stopped: bool,
    unserved: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run<'a> {
    trace: &'a str,
    writer: &'a str,
    fixed_point: bool,
    writes: usize,
    changed: usize,
    reads: usize,
    dry_runs: usize,
    wasted: usize,
    no_ops: usize,
    refused: usize,
    looped: usize,
    unclear: usize,
    findings: Vec<Finding<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Finding<'a> {
    #[serde(flatten)]
    remark: Remark<'a>,
    count: usize,
    per_minute: Option<f64>,
    first: String,
    last: String,
    other_writer: Option<&'a str>,
    #[serde(rename = "auditID")]
    audit_id: Option<&'a str>,
}

#[derive(Serialize)]
struct Gap<'a> {
    codes: Vec<&'static str>,
    kinds: &'a [String],
    reason: &'a str,
    remedy: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Suspicion<'a> {
    writer: &'a str,
    patches: usize,
    per_minute: Option<f64>,
    objects: usize,
    busiest: JsonObject<'a>,
}

impl<'a> From<&'a ConductReport<'_>> for Document<'a> {
    fn from(report: &'a ConductReport) -> Self {
        let gap = |gaps::Gap { codes, kinds, reason, remedy }: &'a _| Gap {
            codes: codes.iter().map(|code| code.name()).collect(),
            kinds,
            reason,
            remedy,
        };
        let suspicion = |it: gaps::Suspicion<'a>| Suspicion {
            writer: &it.writer.name,
            patches: it.patches.count,
            per_minute: it.rate().map(rounded),
            objects: it.objects,
            busiest: it.busiest.into(),
        };
        Self {
            version: JSON_VERSION,
            runs: report.writers.iter().map(|writer| Run::new(report, writer)).collect(),
            cannot_show: report.gaps.iter().map(gap).collect(),
            suspicions: report.suspicions().into_iter().map(suspicion).collect(),
            live: report.live.as_ref().map(|it| Live {
                steps: &it.steps,
                cut_short: report.cut_short(),
                stopped: it.was_stopped,
                unserved: &it.unserved,
            }),
        }
    }
}

impl<'a> Run<'a> {
    fn new(report: &'a ConductReport, Writer { name, tally, fixed_point, findings, .. }: &'a Writer) -> Self {
        Self {
            trace: &report.name,
            writer: name,
            fixed_point: *fixed_point,
            writes: tally.writes,
            changed: tally.changed,
            // Only writes are taken from a log.
            reads: report.live.as_ref().map_or(0, |live| live.reads),
            dry_runs: report.live.as_ref().map_or(0, |live| live.dry_runs),
            wasted: tally.wasted(),
            no_ops: tally.no_ops,
            refused: tally.refused,
            looped: tally.looped,
            unclear: tally.unknown,
            findings: findings.iter().map(Finding::from).collect(),
        }
    }
}

impl<'a> From<&'a Charge> for Finding<'a> {
    fn from(charge: &'a Charge) -> Self {
        let Extent { count, per_minute, first, last, rival, audit_id, .. } = &charge.extent;
        Self {
            remark: Remark::new(charge.code.name(), charge, |_| None),
            count: *count,
            per_minute: per_minute.map(rounded),
            first: first.to_string(),
            last: last.to_string(),
            other_writer: rival.as_deref(),
            audit_id: audit_id.as_deref(),
        }
    }
}

fn rounded(rate: f64) -> f64 {
    (rate * 1000.0).round() / 1000.0
}
