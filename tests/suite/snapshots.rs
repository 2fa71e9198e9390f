//! One snapshot for each trace: the operator's writes by event and strategy, and what the server made of a new object.

use std::fmt::Write as _;
use std::path::Path;

use reconcile_sim_replay::Trace;
use reconcile_sim_replay::source::{self, Source};
use reconcile_sim_simulator::{Options, Run, WriteRecord, replay, strategy};
use reconcile_sim_tree::json_patch_between;

use crate::sandbox::TRACES;

const LEGEND: &str = "The operator's writes: + changed the object, = changed nothing, a number was refused, . none";

#[test]
fn writes_by_event_and_strategy() {
    for file in source::files_at(Path::new(TRACES)).unwrap() {
        let trace = Trace::from_source(&Source::read(&file).unwrap()).unwrap();
        let runs = strategy::built_in()
            .iter()
            .map(|it| (it.name, replay(&trace.history, &mut *it.build(), &Options::default())));
        let runs: Vec<_> = runs.collect();
        // `replace` sends a manifest as it is written.
        let (_, plain) = runs.iter().find(|(name, _)| *name == "replace").unwrap();
        let snapshot = format!("{LEGEND}\n\n{}{}", table(&trace, &runs), added_by_the_server(plain));
        insta::with_settings!({snapshot_path => "../../snapshots", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(trace.name.as_str(), snapshot);
        });
    }
}

fn table(trace: &Trace, runs: &[(&str, Run)]) -> String {
    let events = trace.history.events.iter().enumerate();
    let headings = events.clone().map(|(number, event)| format!("{number} {}", event.name()));
    let mut rows: Vec<Vec<_>> =
        vec![["strategy".into()].into_iter().chain(headings).chain(["findings".into()]).collect()];
    for (name, run) in runs {
        let cells = events.clone().map(|(event, _)| marks(run.operator_writes().filter(|write| write.event == event)));
        let codes: Vec<_> = run.codes().iter().map(|code| code.name()).collect();
        rows.push([name.to_string()].into_iter().chain(cells).chain([codes.join(" ")]).collect());
    }
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap();
    let lines = rows.iter().map(|row| {
        let cells: Vec<_> = row.iter().enumerate().map(|(column, cell)| format!("{cell:0$}", width(column))).collect();
        format!("{}\n", cells.join(" | ").trim_end())
    });
    lines.collect()
}

fn marks<'a>(writes: impl Iterator<Item = &'a WriteRecord>) -> String {
    let mark = |write: &WriteRecord| match write.status {
        status @ 400.. => status.to_string(),
        _ => if write.changed() { "+" } else { "=" }.into(),
    };
    let marks: Vec<_> = writes.map(mark).collect();
    if marks.is_empty() { ".".into() } else { marks.join(" ") }
}

/// One default among many changes no count of writes, so this is what shows that a rule has gone.
fn added_by_the_server(run: &Run) -> String {
    let mut text = String::new();
    for write in run.operator_writes().filter(|write| write.status == 201) {
        writeln!(text, "\nOn creating {} in event {}, the server made these changes:", write.target, write.event)
            .unwrap();
        let mut stored = write.after.body().clone();
        for bookkeeping in ["metadata.uid", "metadata.resourceVersion", "metadata.creationTimestamp"] {
            stored.unset(bookkeeping);
        }
        for change in json_patch_between(&write.request, &stored).items() {
            writeln!(text, "  {} {} {}", change["op"].str(), change["path"].str(), change["value"]).unwrap();
        }
    }
    text
}
