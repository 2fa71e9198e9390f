//! The keys beside `runs`, which only some commands have.

use std::collections::BTreeSet;

use reconcile_sim_apiserver as apiserver;
use reconcile_sim_report::{self as report, LiveSession, Report};
use serde::Serialize;

use super::{JsonObject, rounded};

/// Of `sim fuzz`.
#[derive(Serialize)]
pub(super) struct Search<'a> {
    seed: u64,
    cases: u64,
    shard: Shard,
    strategies: Vec<Score<'a>>,
    failures: Vec<Failure<'a>>,
}

#[derive(Serialize)]
pub(super) struct Shard {
    pub(super) index: u64,
    pub(super) of: u64,
    pub(super) cases: u64,
}

#[derive(Serialize)]
pub(super) struct Score<'a> {
    pub(super) name: &'a str,
    pub(super) clean: u64,
}

#[derive(Serialize)]
pub(super) struct Failure<'a> {
    pub(super) id: Option<&'a str>,
    pub(super) strategy: &'a str,
    pub(super) code: &'static str,
    pub(super) severity: &'static str,
    pub(super) reason: &'static str,
    pub(super) case: u64,
    pub(super) file: &'a str,
}

/// Of `sim audit` and `sim run`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Limits<'a> {
    cannot_show: Vec<Gap>,
    suspicions: Vec<Suspicion<'a>>,
}

#[derive(Serialize)]
struct Gap {
    codes: Vec<&'static str>,
    kinds: Vec<String>,
    reason: String,
    remedy: &'static str,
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

/// Of `sim check --tool`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Upgrade<'a> {
    tool: &'a str,
    steps: &'a [String],
    created: Vec<JsonObject<'a>>,
    changed: Vec<JsonObject<'a>>,
    deleted: Vec<JsonObject<'a>>,
    restarted: Vec<JsonObject<'a>>,
    left_behind: Vec<JsonObject<'a>>,
    not_checked: &'a [String],
}

impl<'a> Upgrade<'a> {
    pub(super) fn new(report::Upgrade { tool, steps, changes: it, not_checked, .. }: &'a report::Upgrade) -> Self {
        let lists = [&it.created, &it.changed, &it.deleted, &it.restarted, &it.left_behind];
        let [created, changed, deleted, restarted, left_behind] = lists.map(|it| it.iter().map(Into::into).collect());
        Self { tool, steps, created, changed, deleted, restarted, left_behind, not_checked }
    }
}

/// Of `sim run`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Session<'a> {
    steps: &'a [String],
    cut_short: Option<&'a str>,
    stopped: bool,
    unserved: &'a [String],
    made: Vec<JsonObject<'a>>,
    conditions: Vec<Condition<'a>>,
    heartbeats: Vec<JsonObject<'a>>,
    cautions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unused_permissions: Option<Vec<Permission<'a>>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Permission<'a> {
    verb: &'a str,
    api_group: &'a str,
    resource: &'a str,
    name: &'a str,
    namespace: &'a str,
    url: &'a str,
}

impl<'a> Permission<'a> {
    pub(super) fn all(permissions: &'a BTreeSet<apiserver::Permission>) -> Vec<Self> {
        let one = |apiserver::Permission { verb, group, resource, name, namespace, url }: &'a _| Self {
            verb,
            api_group: group,
            resource,
            name,
            namespace,
            url,
        };
        permissions.iter().map(one).collect()
    }
}

#[derive(Serialize)]
struct Condition<'a> {
    object: JsonObject<'a>,
    r#type: &'a str,
    status: &'a str,
    reason: &'a str,
    message: &'a str,
}

impl<'a> Search<'a> {
    pub(super) fn new(report: &'a Report, search: &report::Search) -> Self {
        let mut failures = Vec::new();
        for run in report.runs() {
            for finding in &run.findings {
                let Some(shrunk) = &finding.shrunk else { continue };
                failures.push(Failure {
                    id: finding.id.as_deref(),
                    strategy: &run.name,
                    code: finding.code.name(),
                    severity: finding.code.severity().name(),
                    reason: finding.fields[0].reason.name(),
                    case: shrunk.case,
                    file: &shrunk.file,
                });
            }
        }
        Self {
            seed: search.seed,
            cases: search.cases,
            shard: Shard { index: search.shard.index, of: search.shard.of, cases: search.cases_played },
            strategies: report.runs().map(|run| Score { name: &run.name, clean: run.clean_cases }).collect(),
            failures,
        }
    }
}

impl<'a> Limits<'a> {
    pub(super) fn new(report: &'a Report) -> Self {
        let gaps = report.gaps().into_iter().map(|gap| Gap {
            codes: gap.codes.iter().map(|code| code.name()).collect(),
            kinds: gap.kinds,
            reason: gap.reason,
            remedy: gap.remedy,
        });
        let suspicions = report.suspicions().into_iter().map(|suspicion| Suspicion {
            writer: &suspicion.writer.name,
            patches: suspicion.patches.count,
            per_minute: suspicion.patches.rate().map(rounded),
            objects: suspicion.objects,
            busiest: suspicion.busiest.into(),
        });
        Self { cannot_show: gaps.collect(), suspicions: suspicions.collect() }
    }
}

impl<'a> Session<'a> {
    pub(super) fn new(session: &'a LiveSession) -> Self {
        let conditions = session.summary.conditions.iter().map(|condition| Condition {
            object: (&condition.object).into(),
            r#type: &condition.name,
            status: &condition.status,
            reason: &condition.reason,
            message: &condition.message,
        });
        Self {
            steps: &session.steps,
            cut_short: session.cut_short.as_deref(),
            stopped: session.was_stopped,
            unserved: &session.unserved,
            made: session.summary.made.iter().map(JsonObject::from).collect(),
            conditions: conditions.collect(),
            heartbeats: session.summary.heartbeats.iter().map(JsonObject::from).collect(),
            cautions: session.cautions(),
            unused_permissions: session.summary.unused_permissions.as_ref().map(Permission::all),
        }
    }
}
