//! The list of runs.

use reconcile_sim_journal::{Reader, StoredFinding, StoredRun};
use serde_json::json;

use super::keep_newest;
use crate::error::Error;
use crate::options::Format;
use crate::report::{Column, JSON_VERSION, JsonObject, Page};
use crate::terminal::{self, BAD, GOOD, ODD, PLAIN};

struct Listed {
    run: StoredRun,
    writes: usize,
    no_ops: usize,
    findings: Vec<StoredFinding>,
}

pub(super) fn print(reader: &Reader, limit: usize, format: Format) -> Result<(), Error> {
    let mut numbers = reader.run_numbers(Some(limit.saturating_add(1)))?;
    let has_older = keep_newest(&mut numbers, limit);
    let runs = reader.read_runs(&numbers, |run| {
        let mut findings = reader.findings_and_notes(run.number)?;
        findings.retain(|finding| finding.id.is_some());
        let (writes, no_ops) = reader.count_writes_and_no_ops(run.number)?;
        Ok(Listed { run, writes, no_ops, findings })
    })?;
    match format {
        Format::Text => terminal::print(&text(&runs, has_older)),
        Format::Json => {
            let runs: Vec<_> = runs.iter().map(json).collect();
            terminal::print_json(&json!({"version": JSON_VERSION, "runs": runs, "hasOlder": has_older}))
        }
    }
}

fn text(runs: &[Listed], has_older: bool) -> String {
    let columns = [
        Column::Number("run"),
        Column::Text("trace"),
        Column::Text("judged"),
        Column::Number("writes"),
        Column::Number("no-ops"),
        Column::Text("first finding of each code"),
    ];
    let mut rows = Vec::new();
    for Listed { run, writes, no_ops, findings } in runs {
        let mut firsts: Vec<_> = findings.iter().collect();
        firsts.sort_by_key(|finding| &finding.code);
        firsts.dedup_by_key(|finding| &finding.code);
        let found = firsts.iter().map(|it| (format!("{} {}", it.id.as_deref().unwrap_or_default(), it.code), BAD));
        let nothing = match run.judged() {
            _ if !run.finished => ("unfinished".into(), ODD),
            "" => ("not judged".into(), PLAIN),
            _ => ("none".into(), GOOD),
        };
        let mut cells =
            [run.number.to_string(), run.trace.clone(), run.judged().into(), writes.to_string(), no_ops.to_string()];
        for (text, style) in found.chain(findings.is_empty().then_some(nothing)) {
            let [number, trace, judged, writes, no_ops] = std::mem::take(&mut cells);
            rows.push(([number, trace, judged, writes, no_ops, text], style));
        }
    }
    let mut page = Page::wide();
    page.table(&columns, &rows);
    if has_older {
        page.paragraph("There are older runs; --limit lists more.");
    }
    page.finish()
}

fn json(Listed { run, writes, no_ops, findings }: &Listed) -> serde_json::Value {
    let finding = |it: &StoredFinding| json!({"id": it.id, "code": it.code, "event": it.event, "object": JsonObject::from(&it.object)});
    json!({
        "run": run.number, "trace": run.trace, "strategy": run.strategy, "writer": run.writer,
        "kubernetes": run.kubernetes, "fixedPoint": run.fixed_point, "finished": run.finished,
        "writes": writes, "noOps": no_ops, "findings": findings.iter().map(finding).collect::<Vec<_>>(),
    })
}
