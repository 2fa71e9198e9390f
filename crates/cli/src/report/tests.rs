//! The report of a live run, from an outcome that needs no operator.

use std::time::Duration;

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_live::{Condition, Summary};
use reconcile_sim_report::{Input, JudgedRun, LiveSession, Report, ReportedFinding, Settings, Source};
use reconcile_sim_simulator::{Action, Code, Extent, FieldReport, Reason};
use reconcile_sim_tree::FieldPath;

use super::{json, junit, markdown, text};

fn object(kind: &str) -> Target {
    Target { api_version: "v1".into(), kind: kind.into(), namespace: "shop".into(), name: "web".into() }
}

fn finding(code: Code, kind: &str, path: &str) -> ReportedFinding {
    let [cause, fix] = ["cause", "fix"].map(|part| format!("the {part} of {}", code.name()));
    ReportedFinding {
        id: None,
        code,
        event: 0,
        step: None,
        object: object(kind),
        fields: vec![FieldReport {
            path: FieldPath::of_fields(path),
            reason: Reason::Changed,
            cause,
            fix,
            value: None,
            culprit: None,
        }],
        extent: Some(Extent { count: 5, action: Action::Known(Verb::Update), ..Extent::default() }),
        shrunk: None,
    }
}

fn report(findings: Vec<ReportedFinding>, summary: Summary) -> Report {
    let mut run = JudgedRun::default();
    run.name = "operator".into();
    run.findings = findings;
    let session = LiveSession {
        steps: vec!["the start".into()],
        cut_short: None,
        was_stopped: false,
        was_compared_with_fresh: false,
        unserved: Vec::new(),
        summary,
    };
    let input = Input { runs: vec![run], ..Input::default() };
    Report::new(Source::Live(Box::new(session)), vec![input], &Settings::default()).unwrap()
}

/// Without colours or wrapping.
fn plain_text(report: &Report) -> String {
    anstream::adapter::strip_str(&text::render(report, false)).to_string().replace("\n    ", " ")
}

#[test]
fn findings_with_one_cause_are_told_once_and_name_every_object() {
    const KINDS: [&str; 4] = ["ConfigMap", "DaemonSet", "Role", "Service"];
    let stamp = "spec.template.metadata.annotations.started";
    let mut findings =
        vec![finding(Code::Churn, "Deployment", stamp), finding(Code::NeedlessRollout, "Deployment", stamp)];
    findings.extend(KINDS.map(|kind| finding(Code::NeedlessWrite, kind, kind)));
    let report = report(findings, Summary::default());

    for output in [plain_text(&report), markdown::render(&report)] {
        assert_eq!(output.matches("the fix of").count(), 2, "{output}");
        assert!(output.contains("needless-rollout"), "{output}");
        assert!(KINDS.iter().all(|kind| output.contains(&format!("{kind} shop/web"))), "{output}");
    }
    assert!(plain_text(&report).contains("FAILED 6 findings from 2 causes."));
    let json = serde_json::to_value(json::Document::new(&report)).unwrap();
    assert_eq!(json["runs"][0]["findings"].as_array().unwrap().len(), 6);
    assert_eq!(junit::render(&report).matches("the fix of").count(), 6);
}

#[test]
fn every_format_says_what_the_operator_did_and_keeps_its_words_as_text() {
    let condition = Condition {
        object: object("Site"),
        name: "Ready".into(),
        status: "False".into(),
        reason: "No<b>Key\u{1b}[2J".into(),
        message: "ask @team\n#12]]>".into(),
    };
    let summary = Summary {
        made: vec![object("ConfigMap")],
        conditions: vec![condition],
        heartbeats: vec![object("Probe")],
        late: vec![(object("Service"), Duration::from_secs(30))],
        ..Summary::default()
    };
    let report = report(Vec::new(), summary);
    assert!(report.has_passed());

    let [text, junit, markdown] = [plain_text(&report), junit::render(&report), markdown::render(&report)];
    for output in [&text, &junit, &markdown] {
        for part in
            ["It made 1 object", "Final conditions of Site", "Heartbeats", "by a timer", r"Key\u{1b}[2J", r"\n#12"]
        {
            assert!(output.contains(part), "{part} is not in {output}");
        }
        assert!(!["rejected", "UNFINISHED", " log"].iter().any(|word| output.contains(word)), "{output}");
    }
    assert!(!junit.contains("#12]]>)"), "{junit}");
    let outside_code: String = markdown.split('`').step_by(2).collect();
    assert!(!outside_code.contains(['@', '<', '>']), "{markdown}");

    let json = serde_json::to_value(json::Document::new(&report)).unwrap();
    assert_eq!(json["made"][0]["kind"], "ConfigMap");
    assert_eq!(json["conditions"][0]["type"], "Ready");
    assert_eq!(json["heartbeats"][0]["kind"], "Probe");
    assert_eq!(json["cautions"].as_array().unwrap().len(), 2);
}
