//! Folds a request that its sender keeps repeating into one `insist`.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::Verb;
use reconcile_sim_simulator::{Event, Timing};
use reconcile_sim_tree::Value;

/// Twice may be a person who tries again.
const FEWEST_REPEATS: usize = 3;

/// `events` are one object's. An `insist` never ends, so only a writer's last word on some fields can become one.
pub(super) fn fold(events: &mut Vec<(usize, Event)>) -> Vec<String> {
    let mut runs: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, (_, event)) in events.iter().enumerate() {
        match event {
            Event::Write(request, _) if request.verb != Verb::Delete => {
                let run = runs.entry((request.manager.clone(), shape(&request.body))).or_default();
                if run.last().is_some_and(|last| events[*last].1 != *event) {
                    run.clear();
                }
                run.push(index);
            }
            Event::Write(..) | Event::Undeploy(_) => runs.clear(),
            _ => {}
        }
    }
    let mut folded = BTreeSet::new();
    let mut caveats = Vec::new();
    for ((manager, _), run) in runs.into_iter().filter(|(_, run)| run.len() >= FEWEST_REPEATS) {
        if let Event::Write(_, timing) = &mut events[run[0]].1 {
            *timing = Timing::Insist;
        }
        caveats
            .push(format!("{manager} made the same write {} times, and is taken to insist on it for good", run.len()));
        folded.extend(run.into_iter().skip(1));
    }
    let numbered = std::mem::take(events).into_iter().enumerate();
    *events = numbered.filter(|(index, _)| !folded.contains(index)).map(|(_, event)| event).collect();
    caveats
}

/// A body's fields without their values.
fn shape(body: &Value) -> Value {
    match body {
        Value::Map(map) => Value::map(map.entries().iter().map(|(key, value)| (key.clone(), shape(value)))),
        Value::List(items) => {
            Value::list(items.iter().map(|item| item.get("path").cloned().unwrap_or_else(|| shape(item))))
        }
        _ => Value::Null,
    }
}
