//! The keys beside `runs` after a search for the bugs of a real operator. They begin with those of any `sim fuzz`.

use reconcile_sim_report::{OperatorSearch, Report};
use reconcile_sim_simulator::OPERATOR;
use serde::Serialize;

use super::sources::{Failure, Permission, Score, Shard};
use crate::report::search_phrases::cautions;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Search<'a> {
    seed: u64,
    cases: Option<u64>,
    shard: Shard,
    strategies: [Score<'a>; 1],
    failures: Vec<FailureWithSteps<'a>>,
    coverage: Coverage<'a>,
    cut_short: Option<&'a str>,
    unserved: Vec<&'a str>,
    cautions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unused_permissions: Option<Vec<Permission<'a>>>,
}

#[derive(Serialize)]
struct FailureWithSteps<'a> {
    #[serde(flatten)]
    failure: Failure<'a>,
    steps: &'a [String],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Coverage<'a> {
    steps: usize,
    inconclusive: u64,
    fields: usize,
    fields_changed: usize,
    fields_without_effect: &'a [String],
    writes: usize,
    writes_with_fault: usize,
}

impl<'a> Search<'a> {
    pub(super) fn new(report: &'a Report, search: &'a OperatorSearch) -> Self {
        let mut failures = Vec::new();
        for (run, found) in report.runs().zip(&search.failures) {
            let failure = Failure {
                id: run.findings.first().and_then(|finding| finding.id.as_deref()),
                strategy: OPERATOR,
                code: found.code.name(),
                severity: found.code.severity().name(),
                reason: found.reason.name(),
                case: found.case,
                file: &found.file,
            };
            failures.push(FailureWithSteps { failure, steps: &found.steps });
        }
        let coverage = &search.coverage;
        Self {
            seed: search.seed,
            cases: search.cases,
            shard: Shard { index: search.shard.index, of: search.shard.of, cases: coverage.cases },
            strategies: [Score { name: OPERATOR, clean: coverage.clean }],
            failures,
            coverage: Coverage {
                steps: coverage.steps,
                inconclusive: coverage.inconclusive,
                fields: coverage.fields,
                fields_changed: coverage.fields_changed,
                fields_without_effect: &coverage.fields_without_effect,
                writes: coverage.writes,
                writes_with_fault: coverage.writes_with_fault,
            },
            cut_short: search.cut_short.as_deref(),
            unserved: coverage.unserved.iter().map(String::as_str).collect(),
            cautions: cautions(search),
            unused_permissions: coverage.unused_permissions.as_ref().map(Permission::all),
        }
    }
}
