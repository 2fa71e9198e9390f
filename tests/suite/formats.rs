//! JUnit and Markdown as other people's parsers read them, and the ids in every format.

use std::collections::BTreeSet;

use junit_parser::{TestCase, TestSuites};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use serde_json::json;

use crate::sandbox::{KEY_REMOVED, Output, Sandbox};

const CONFIG_MAP: &str = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {a: b, c: d}}";
const STALE: &str = "replay t.yaml --strategy deep-derivative";
const UPGRADE: &str = "check v1.yaml v2.yaml --strategy helm3";
const FUZZ: &str = "fuzz map.yaml --seed 3 --cases 12 --strategy replace,deep-derivative";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with(KEY_REMOVED);
    sandbox.write("v1.yaml", include_str!("../../examples/releases/v1.yaml"));
    sandbox.write("v2.yaml", include_str!("../../examples/releases/v2.yaml"));
    sandbox.write("map.yaml", CONFIG_MAP);
    sandbox
}

fn junit(output: &Output) -> TestSuites {
    junit_parser::from_reader(output.stdout.as_bytes()).unwrap_or_else(|error| panic!("{error}: {output:?}"))
}

fn failed(report: &TestSuites) -> Vec<&TestCase> {
    report.suites.iter().flat_map(|suite| &suite.cases).filter(|case| case.status.is_failure()).collect()
}

/// What a reader of some Markdown sees.
#[derive(Default)]
struct Rendered {
    all: String,
    /// The text outside code spans, which is where GitHub looks for mentions and links.
    prose: String,
    html: String,
}

fn rendered(markdown: &str) -> Rendered {
    let mut seen = Rendered::default();
    for event in Parser::new_ext(markdown, Options::all() - Options::ENABLE_SMART_PUNCTUATION) {
        match event {
            Event::Text(text) => [&mut seen.all, &mut seen.prose].into_iter().for_each(|it| it.push_str(&text)),
            Event::Code(text) => seen.all.push_str(&text),
            Event::Html(html) => seen.html.push_str(&html),
            Event::Start(Tag::Heading { .. } | Tag::Paragraph | Tag::List(None) | Tag::Item | Tag::Strong)
            | Event::Start(Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell | Tag::HtmlBlock)
            | Event::End(TagEnd::Strong) => {}
            Event::End(_) => seen.all.push('\n'),
            other => panic!("{other:?} in {markdown}"),
        }
    }
    seen
}

#[test]
fn the_verdict_of_each_format_is_the_exit_status() {
    let sandbox = sandbox();
    sandbox.write("met.yaml", format!("{KEY_REMOVED}expect: {{deep-derivative: [stale-field]}}"));
    sandbox.write("unmet.yaml", format!("{KEY_REMOVED}expect: {{converge: [fight], deep-derivative: []}}"));
    let needless = "expect: {converge: [needless-write]}";
    sandbox.write("unmet-warning.yaml", format!("{KEY_REMOVED}{needless}"));
    sandbox.write("log.jsonl.gz", include_bytes!("../fixtures/faults.jsonl.gz"));
    let ticker = "audit log.jsonl.gz --writer system:serviceaccount:operators:ticker";
    let wasteful = "fuzz v1.yaml --seed 1 --cases 1 --events 3 --strategy create-or-patch";
    sandbox.write("invalid.yaml", KEY_REMOVED.replace("name: app", "name: Not_A_Name"));
    sandbox.write("invalid-map.yaml", CONFIG_MAP.replace("name: app", "name: Not_A_Name"));
    for (command, failures) in [
        ("replay t.yaml", 0),
        ("replay met.yaml --strategy deep-derivative", 0),
        ("replay unmet.yaml t.yaml", 2),
        ("replay invalid.yaml", 1),
        (STALE, 1),
        (&format!("{STALE} --ignore stale-field"), 0),
        (UPGRADE, 1),
        (&format!("{UPGRADE} --baseline known.json --update-baseline"), 0),
        (FUZZ, 2),
        (&format!("{FUZZ} --ignore *:ConfigMap"), 0),
        ("fuzz map.yaml --seed 1 --cases 1 --events 3", 0),
        ("fuzz invalid-map.yaml --seed 1 --cases 1 --events 3", 1),
        (&format!("{STALE} --fail-on error"), 1),
        (&format!("{UPGRADE} --fail-on error"), 0),
        ("replay unmet-warning.yaml", 1),
        ("replay unmet-warning.yaml --fail-on error", 0),
        ("replay unmet.yaml --fail-on error", 2),
        ("replay invalid.yaml --fail-on error", 1),
        (ticker, 1),
        (&format!("{ticker} --fail-on error"), 0),
        ("audit log.jsonl.gz --fail-on error", 6),
        (wasteful, 1),
        (&format!("{wasteful} --fail-on error"), 0),
    ] {
        let [xml, markdown] =
            ["junit", "markdown"].map(|it| sandbox.sim(&format!("{command} --db :memory: --format {it}")));
        let report = junit(&xml);
        assert_eq!((failed(&report).len(), report.failures), (failures, failures as u64), "{command}");
        assert_eq!(report.tests, report.suites.iter().map(|suite| suite.cases.len() as u64).sum::<u64>(), "{command}");
        assert_eq!([xml.status, markdown.status], [i32::from(failures > 0); 2], "{command}");
        let verdict = if failures > 0 { "Failed" } else { "Passed" };
        assert!(rendered(&markdown.stdout).all.starts_with(verdict), "{command}: {markdown:?}");
    }
}

#[test]
fn a_warning_that_does_not_fail_is_still_reported() {
    let sandbox = sandbox();
    let sim = |format| sandbox.sim(&format!("{UPGRADE} --fail-on error --format {format}"));
    assert_eq!(sim("json").json()["runs"][0]["findings"][0]["severity"], "warning");
    for output in ["text", "junit", "markdown"].map(sim) {
        assert!(output.stdout.contains("warning: needless-write") && !output.stdout.contains("FAILED"), "{output:?}");
    }
}

#[test]
fn a_junit_case_points_into_a_file() {
    let sandbox = sandbox();
    let place = |command: &str| {
        let report = junit(&sandbox.sim(&format!("{command} --format junit")));
        (failed(&report)[0].file.clone().unwrap(), failed(&report)[0].line)
    };
    assert_eq!(place(UPGRADE), ("v2.yaml".into(), Some(24)));
    assert_eq!(place(STALE), ("t.yaml".into(), None));
    assert!(sandbox.path(&place(FUZZ).0).is_file());
}

#[test]
fn the_formats_for_ci_look_like_this() {
    let sandbox = sandbox();
    for format in ["junit", "markdown"] {
        let output = sandbox.sim(&format!("{UPGRADE},converge,client-side-apply --format {format}"));
        insta::with_settings!({snapshot_path => "../../snapshots/reports", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("check-{format}"), output.stdout);
        });
    }
}

#[test]
fn a_users_text_stays_text() {
    const MARKUP: &str =
        r#"`a`` <b>&amp;</b> ]]> </details> "q" 'r' \| x|y **z** [l](u) @team #12 :smile: www.a.example $m$ ```"#;
    let name = format!("{MARKUP}\n# h\u{1b}[2J\0\u{ffff}\u{202e}");
    let shown = format!(r"{MARKUP}\n# h\u{{1b}}[2J\u{{0}}");
    let role = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": name}});
    let sandbox = sandbox();
    sandbox.write("t.json", json!({"name": name, "events": [{"type": "deploy", "objects": [role]}]}).to_string());
    for inputs in ["t.json", "t.json t.yaml"] {
        let sim = |format| sandbox.sim(&format!("replay {inputs} --strategy helm3 --format {format}"));

        let xml = sim("junit");
        assert!(!xml.stdout.contains(|it: char| (it.is_control() && it != '\n') || it == '\u{ffff}'), "{xml:?}");
        let report = junit(&xml);
        assert_eq!(report.suites[0].name, format!(r"{shown}\u{{ffff}}\u{{202e}}"));
        // This parser puts a line break between two CDATA sections.
        let text = failed(&report)[0].status.failure_as_ref().text.replace('\n', "");
        assert!(text.contains(&format!("Role default/{shown}")), "{text}");

        let markdown = sim("markdown");
        let Rendered { all, prose, html } = rendered(&markdown.stdout);
        assert!(all.contains(&format!("on {shown}")) && all.contains(&format!("Role default/{shown}")), "{all}");
        assert!(
            !prose.contains(['@', '#', '<', '`', '|', '$']) && !prose.contains("www") && !prose.contains(":smile"),
            "{prose}"
        );
        assert_eq!(html, "");
    }
}

#[test]
fn a_comment_fits_and_counts_what_it_leaves_out() {
    const OBJECTS: usize = 400;
    let sandbox = sandbox();
    let manifest = |index| CONFIG_MAP.replace("app", &format!("Not_Valid_{index}")) + "\n---\n";
    sandbox.write("many.yaml", (0..OBJECTS).map(manifest).collect::<String>());
    let markdown = sandbox.sim("check many.yaml --strategy helm3 --db :memory: --format markdown").stdout;
    assert!((50_000..=65_536).contains(&markdown.len()), "{}", markdown.len());
    let all = rendered(&markdown).all;
    let left_out = OBJECTS - all.matches("rejected in ConfigMap").count();
    assert!(all.contains(&format!("Left out of this comment: {left_out} failing findings.")), "{all}");
}

#[test]
fn every_format_gives_the_ids_that_the_journal_has() {
    let sandbox = sandbox();
    for command in ["replay t.yaml --strategy deep-derivative,set-fields", UPGRADE, FUZZ] {
        let sim = |format| sandbox.sim(&format!("{command} --format {format}"));
        let report = sim("json").json();
        let first_of_runs = report["runs"].as_array().unwrap().iter().map(|run| &run["findings"][0]);
        let findings: Vec<_> =
            report["failures"].as_array().map_or_else(|| first_of_runs.collect(), |it| it.iter().collect());
        let ids: BTreeSet<_> = findings.iter().map(|finding| finding["id"].as_str().unwrap()).collect();
        assert_eq!(ids.len(), findings.len());
        let journaled = sandbox.rows(".sim/journal.db", "id", "findings");
        assert!(ids.iter().all(|id| journaled.contains(&json!([id]).to_string())), "{ids:?} {journaled:?}");
        for output in ["text", "junit", "markdown"].map(sim) {
            assert!(ids.iter().all(|id| id.len() == 8 && output.stdout.contains(id)), "{ids:?} {output:?}");
        }
    }
}

#[test]
fn the_library_gives_the_same_id() {
    let sandbox = sandbox();
    let run = reconcile_sim::Trace::read(sandbox.path("t.yaml")).unwrap().replay("deep-derivative").unwrap();
    let finding = &run.findings()[0];
    assert_eq!(sandbox.sim(&format!("{STALE} --format json")).json()["runs"][0]["findings"][0]["id"], finding.id());
    assert!(finding.to_string().contains(finding.id()));
}

#[test]
fn an_id_outlives_an_ignored_field() {
    let sandbox = Sandbox::with(&KEY_REMOVED.replace("old: b", "old: b, older: c"));
    let [whole, part] = ["", "--ignore *@.data.older"]
        .map(|flag| sandbox.sim(&format!("{STALE} --format json {flag}")).json()["runs"][0]["findings"][0].clone());
    assert_ne!(whole["fields"], part["fields"]);
    assert_eq!(whole["id"], part["id"]);
}

#[test]
fn the_text_ends_with_the_command_that_explains() {
    let sandbox = sandbox();
    let id = sandbox.sim(&format!("{STALE} --format json")).json()["runs"][0]["findings"][0]["id"].clone();
    let id = id.as_str().unwrap();
    let hint = |arguments: &str| {
        let text = sandbox.sim(&format!("{STALE} {arguments}")).stdout;
        text.split_once("sim explain ").map(|(_, rest)| rest.to_owned())
    };
    assert_eq!(hint(""), Some(format!("{id}\n")));
    assert_eq!(hint("t.yaml --db j.db"), Some(format!("{id} --db j.db\n")));
    assert_eq!(hint("--db $j;.db"), Some(format!("{id} --db '$j;.db'\n")));
    assert_eq!(hint("--db :memory:"), None);
    assert_eq!(hint("--ignore stale-field"), None);
}

#[test]
fn a_command_that_does_not_judge_has_no_format_for_ci() {
    sandbox().sim("strategies --format junit").assert_refused("[possible values: text, json]");
}

#[test]
fn only_text_is_coloured_and_no_color_stops_that() {
    let sandbox = sandbox();
    let is_coloured = |format: &str, no_color: &str| {
        let mut command = sandbox.command(&format!("{STALE} --format {format}"));
        command.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color).output().unwrap().stdout.contains(&0x1b)
    };
    assert_eq!(
        ["text", "json", "junit", "markdown"].map(|format| is_coloured(format, "")),
        [true, false, false, false]
    );
    assert!(!is_coloured("text", "1"));
}
