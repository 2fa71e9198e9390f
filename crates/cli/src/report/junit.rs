//! `--format junit`: a suite for each input, a case for each run, and a `<failure>` for each reason that the status is 1.

use std::io;

use quick_xml::events::{BytesCData, BytesDecl, Event};
use quick_xml::{ElementWriter, Writer};
use reconcile_sim_report::wording::listed;
use reconcile_sim_report::{AnyCode, Failure, Input, JudgedRun, Report, Reported, ReportedFinding};

use super::phrases::{self, with_id};
use super::search_phrases;
use crate::terminal::printable;

type Xml = Writer<Vec<u8>>;

struct TestCase {
    name: String,
    /// With a line, if that is known.
    file: Option<(String, Option<usize>)>,
    status: Status,
    lines: Vec<String>,
}

enum Status {
    Passed,
    Failed(String),
    Skipped,
}

pub(super) fn render(report: &Report) -> String {
    let suites: Vec<_> = report.inputs.iter().map(|input| (input.name.as_str(), test_cases(report, input))).collect();
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    write_document(&mut xml, &suites).expect("memory takes every write");
    String::from_utf8(xml.into_inner()).expect("only text was written") + "\n"
}

fn test_cases(report: &Report, input: &Input) -> Vec<TestCase> {
    let mut cases: Vec<_> = input.runs.iter().map(|run| case_of_run(report, input, run)).collect();
    let caveats = phrases::caveats(report);
    if !caveats.is_empty() {
        let name = "what the input cannot show".into();
        cases.push(TestCase { name, file: None, status: Status::Skipped, lines: caveats });
    }
    if let Some(failure) = report.failure_of_input(input) {
        let name = if matches!(failure, Failure::CutShort(_)) { "the run finishes" } else { "at least one is clean" };
        let in_brief = |run: &JudgedRun| {
            let id = worst(run).and_then(|finding| finding.id.as_deref());
            format!("{}: {}", with_id(run.title(), id), listed(&run.codes()))
        };
        cases.push(TestCase {
            name: name.into(),
            file: cases.iter().find_map(|case| case.file.clone()),
            status: Status::Failed(failure.to_string()),
            lines: input.runs.iter().map(in_brief).collect(),
        });
    }
    cases
}

fn worst(run: &JudgedRun) -> Option<&ReportedFinding> {
    run.findings.iter().min_by_key(|finding| finding.code)
}

fn case_of_run(report: &Report, input: &Input, run: &JudgedRun) -> TestCase {
    let mut lines = vec![phrases::outcome(report, run)];
    lines.extend(phrases::done(report, usize::MAX));
    if let Some(search) = report.operator_search() {
        if let Some(failure) = search.failure_of(input) {
            lines.extend(search_phrases::steps(failure));
            lines.push(search_phrases::replay_command(search, failure, search_phrases::SOME_COMMAND));
        }
        lines.extend(search_phrases::coverage(search, usize::MAX));
        lines.push(search_phrases::total(search));
    }
    let mut findings: Vec<_> = run.findings.iter().collect();
    findings.sort_by_key(|finding| finding.code);
    lines.extend(findings.iter().flat_map(|finding| describe(report, input, finding)));
    lines.extend(run.notes.iter().flat_map(|note| describe(report, input, note)));

    // A case has room for one place in a file.
    let file = match findings.first() {
        Some(finding) => phrases::file_of(report, input, finding, &finding.fields[0]),
        None => run.notes.first().and_then(|note| phrases::file_of(report, input, note, &note.fields[0])),
    };
    let status = report.failure_of_run(run).map_or(Status::Passed, |failure| Status::Failed(failure.to_string()));
    TestCase { name: run.title().into(), file, status, lines }
}

fn describe(report: &Report, input: &Input, finding: &Reported<impl AnyCode>) -> Vec<String> {
    let heading = format!("{} in {}, {}", phrases::label(finding.code), finding.object, phrases::occurrence(finding));
    let mut lines = vec![String::new(), with_id(&heading, finding.id.as_deref())];
    for alike in finding.fields.chunk_by(|a, b| a.fix == b.fix) {
        lines.extend(alike.iter().map(|field| format!("  {}", phrases::located_cause(report, input, finding, field))));
        lines.extend((!alike[0].fix.is_empty()).then(|| format!("  fix: {}", alike[0].fix)));
    }
    lines
}

fn write_document(xml: &mut Xml, suites: &[(&str, Vec<TestCase>)]) -> io::Result<()> {
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    let all_cases = suites.iter().flat_map(|(_, cases)| cases);
    with_counts(xml.create_element("testsuites"), "sim", all_cases).write_inner_content(|xml| {
        for (name, cases) in suites {
            with_counts(xml.create_element("testsuite"), name, cases)
                .write_inner_content(|xml| cases.iter().try_for_each(|case| write_case(xml, name, case)))?;
        }
        Ok(())
    })?;
    Ok(())
}

fn with_counts<'a, 'c>(
    element: ElementWriter<'a, Vec<u8>>,
    name: &str,
    cases: impl IntoIterator<Item = &'c TestCase>,
) -> ElementWriter<'a, Vec<u8>> {
    let [mut tests, mut failures, mut skipped] = [0_usize; 3];
    for case in cases {
        tests += 1;
        failures += usize::from(matches!(case.status, Status::Failed(_)));
        skipped += usize::from(matches!(case.status, Status::Skipped));
    }
    let element = element
        .with_attribute(("name", &*legal(name)))
        .with_attribute(("tests", &*tests.to_string()))
        .with_attribute(("failures", &*failures.to_string()))
        .with_attribute(("errors", "0"));
    if skipped > 0 { element.with_attribute(("skipped", &*skipped.to_string())) } else { element }
}

fn write_case(xml: &mut Xml, suite: &str, case: &TestCase) -> io::Result<()> {
    let mut element =
        xml.create_element("testcase").with_attributes([("classname", &*legal(suite)), ("name", &*legal(&case.name))]);
    if let Some((file, line)) = &case.file {
        element = element.with_attribute(("file", &*legal(file)));
        if let Some(line) = line {
            element = element.with_attribute(("line", &*line.to_string()));
        }
    }
    let text = case.lines.iter().map(|line| legal(line)).collect::<Vec<_>>().join("\n");
    element.write_inner_content(|xml| {
        let body = match &case.status {
            Status::Passed => xml.create_element("system-out"),
            Status::Failed(message) => xml.create_element("failure").with_attribute(("message", &*legal(message))),
            Status::Skipped => xml.create_element("skipped"),
        };
        // Some readers drop the entities in an element's text, and causes are full of quotes.
        body.write_inner_content(|xml| {
            BytesCData::escaped(&text).try_for_each(|it| xml.write_event(Event::CData(it)))
        })?;
        Ok(())
    })?;
    Ok(())
}

/// XML 1.0 has no way to write most control characters, or these two.
fn legal(text: &str) -> String {
    printable(text).replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}
