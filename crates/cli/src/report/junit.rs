//! `--format junit`. There is one `<failure>` for each reason that the exit status is 1.

use std::io;

use quick_xml::events::{BytesCData, BytesDecl, Event};
use quick_xml::{ElementWriter, Writer};

use super::outline::{Case, Item, Outline, Suite};
use super::remark::tagged;
use super::verdict::listed;
use crate::terminal::printable;

type Xml = Writer<Vec<u8>>;

/// The name of the case that stands for a suite whose cases fail together.
const TOGETHER: &str = "at least one is clean";

/// The name of the skipped case that holds a suite's caveats.
const UNJUDGED: &str = "what the input cannot show";

pub(super) fn render(outline: &Outline) -> String {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    document(&mut xml, outline).expect("memory takes every write");
    String::from_utf8(xml.into_inner()).expect("only text was written") + "\n"
}

fn document(xml: &mut Xml, outline: &Outline) -> io::Result<()> {
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    group(xml, "testsuites", "sim", &outline.suites, |xml| outline.suites.iter().try_for_each(|it| suite(xml, it)))
}

/// An element that counts the cases of some suites.
fn group(
    xml: &mut Xml,
    tag: &str,
    name: &str,
    suites: &[Suite],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let skipped = suites.iter().filter(|suite| !suite.caveats.is_empty()).count();
    let judged: usize = suites.iter().map(|suite| suite.cases.len() + usize::from(suite.failure.is_some())).sum();
    let (tests, skipped) = (judged + skipped, (skipped > 0).then(|| skipped.to_string()));
    let failures = suites.iter().flat_map(Suite::failures).count();
    let attributes =
        [("name", &*legal(name)), ("tests", &tests.to_string()), ("failures", &failures.to_string()), ("errors", "0")];
    xml.create_element(tag)
        .with_attributes(attributes)
        .with_attributes(skipped.as_deref().map(|count| ("skipped", count)))
        .write_inner_content(content)
        .map(drop)
}

fn suite(xml: &mut Xml, suite: &Suite) -> io::Result<()> {
    group(xml, "testsuite", &suite.name, std::slice::from_ref(suite), |xml| {
        for it in &suite.cases {
            let lines = [it.summary.clone()].into_iter().chain(it.items.iter().flat_map(lines));
            case(xml, suite, &it.name, it.items.first(), it.failure.as_deref(), lines)?;
        }
        if !suite.caveats.is_empty() {
            caveats(xml, suite)?;
        }
        let Some(failure) = &suite.failure else { return Ok(()) };
        let first = suite.cases.iter().find_map(|case| case.items.first());
        case(xml, suite, TOGETHER, first, Some(failure), suite.cases.iter().map(in_brief))
    })
}

fn caveats(xml: &mut Xml, suite: &Suite) -> io::Result<()> {
    let content = |xml: &mut Xml| text(xml.create_element("skipped"), suite.caveats.iter().cloned());
    let attributes = [("classname", &*legal(&suite.name)), ("name", UNJUDGED)];
    xml.create_element("testcase").with_attributes(attributes).write_inner_content(content).map(drop)
}

/// A case has room for one place in a file, so it gets that of its `first` item.
fn case(
    xml: &mut Xml,
    suite: &Suite,
    name: &str,
    first: Option<&Item>,
    failure: Option<&str>,
    lines: impl Iterator<Item = String>,
) -> io::Result<()> {
    let detail = first.and_then(|item| item.details.first());
    let attributes = [
        ("classname", Some(legal(&suite.name))),
        ("name", Some(legal(name))),
        ("file", detail.and_then(|detail| detail.file.as_deref()).map(legal)),
        ("line", detail.and_then(|detail| detail.line).map(|line| line.to_string())),
    ];
    let known = attributes.iter().filter_map(|(key, value)| Some((*key, value.as_deref()?)));
    let content = |xml: &mut Xml| {
        let element = match failure {
            Some(message) => xml.create_element("failure").with_attribute(("message", &*legal(message))),
            None => xml.create_element("system-out"),
        };
        text(element, lines)
    };
    xml.create_element("testcase").with_attributes(known).write_inner_content(content).map(drop)
}

fn text(element: ElementWriter<Vec<u8>>, lines: impl Iterator<Item = String>) -> io::Result<()> {
    let text = lines.map(|line| legal(&line)).collect::<Vec<_>>().join("\n");
    // Some readers drop the entities in an element's text, and causes are full of quotes.
    let sections = |xml: &mut Xml| BytesCData::escaped(&text).try_for_each(|it| xml.write_event(Event::CData(it)));
    element.write_inner_content(sections).map(drop)
}

fn lines(item: &Item) -> Vec<String> {
    let mut lines =
        vec![String::new(), tagged(&format!("{} in {}, {}", item.label, item.object, item.moment), item.id.as_deref())];
    for alike in item.details.chunk_by(|a, b| a.fix == b.fix) {
        lines.extend(alike.iter().map(|detail| format!("  {}", detail.told())));
        lines.push(format!("  fix: {}", alike[0].fix));
    }
    lines
}

fn in_brief(case: &Case) -> String {
    let id = case.items.first().and_then(|item| item.id.as_deref());
    format!("{}: {}", tagged(&case.name, id), listed(&case.codes()))
}

/// XML 1.0 has no way to write most control characters, or these two.
fn legal(text: &str) -> String {
    printable(text).replace('\u{fffe}', r"\u{fffe}").replace('\u{ffff}', r"\u{ffff}")
}
