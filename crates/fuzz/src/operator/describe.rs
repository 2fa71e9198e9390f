//! A history in words.

use reconcile_sim_apiserver::{Request, Subresource, Target, Verb};
use reconcile_sim_simulator::{Event, Fault, FaultTiming};
use reconcile_sim_tree::{Value, zip_sorted};

const MOST_CHANGES: usize = 6;
const LONGEST_VALUE: usize = 120;

/// One sentence for each event, without its full stop.
pub(super) fn describe(events: &[Event], inputs: &[Value]) -> Vec<String> {
    let mut latest = inputs.to_vec();
    let mut sentences = Vec::new();
    for (index, event) in events.iter().enumerate() {
        sentences.push(match event {
            Event::Deploy(manifests) => {
                let changes: Vec<_> = manifests.iter().map(|manifest| deploy(manifest, &latest)).collect();
                latest.extend(manifests.iter().cloned());
                changes.join("; ")
            }
            Event::Undeploy(targets) => {
                latest.retain(|manifest| !targets.contains(&Target::of(manifest)));
                format!("Delete {}", targets.iter().map(Target::to_string).collect::<Vec<_>>().join(", "))
            }
            Event::Redeploy => "Restart the operator".into(),
            Event::Write(request, _) => write(request),
            Event::Fault(Fault::StaleRead, target, timing)
                if !timing.at_start && events.get(index + 1) == Some(&Event::Redeploy) =>
            {
                format!("The API server that the operator meets next lags one version of {target} behind")
            }
            Event::Fault(fault, target, timing) => fault_at(*fault, target, *timing),
            Event::Webhook(_) | Event::Switch(_) => format!("A {} event", event.name()),
        });
    }
    sentences
}

fn deploy(manifest: &Value, earlier: &[Value]) -> String {
    let target = Target::of(manifest);
    let Some(before) = earlier.iter().rfind(|it| Target::of(it) == target) else { return format!("Create {target}") };
    let mut changes = Vec::new();
    add_changes("", before, manifest, &mut changes);
    if changes.len() > MOST_CHANGES {
        let more = changes.split_off(MOST_CHANGES).len();
        changes.push(format!("and {more} more"));
    }
    if changes.is_empty() { format!("Apply {target} again") } else { format!("In {target}, {}", changes.join(", ")) }
}

fn add_changes(path: &str, before: &Value, after: &Value, changes: &mut Vec<String>) {
    if before == after {
        return;
    }
    if before.is_map() && after.is_map() {
        for (key, old, new) in zip_sorted(before.entries(), after.entries()) {
            add_changes(&format!("{path}.{key}"), old.unwrap_or_default(), new.unwrap_or_default(), changes);
        }
    } else if after.is_null() {
        changes.push(format!("remove {path}"));
    } else {
        changes.push(format!("set {path} to {}", short(after)));
    }
}

fn write(Request { manager, verb, target, subresource, body, .. }: &Request) -> String {
    if *verb == Verb::Delete {
        format!("`{manager}` deletes {target}")
    } else if *subresource == Some(Subresource::Scale) {
        format!("`{manager}` scales {target} to {}", body.at("spec.replicas"))
    } else if target.is_secret() {
        format!("`{manager}` patches {target}")
    } else {
        format!("`{manager}` patches {target} with {}", short(body))
    }
}

fn fault_at(fault: Fault, target: &Target, FaultTiming { skip, at_start }: FaultTiming) -> String {
    let which = match (skip, at_start) {
        (0, true) => format!("its first write to {target}"),
        (0, false) => format!("its next write to {target}"),
        (_, true) => format!("its write number {} to {target}", skip + 1),
        (_, false) => format!("its write number {} from now to {target}", skip + 1),
    };
    match fault {
        Fault::Conflict => format!("The operator gets 409 for {which}"),
        Fault::ServerError => format!("The operator gets 500 for {which}"),
        Fault::LostAnswer => format!("The operator gets no answer to {which}, which is made"),
        Fault::Crash => format!("The operator is killed right after {which}, and starts again"),
        Fault::StaleRead => format!("The operator's cache of that kind is stale for a moment after {which}"),
    }
}

fn short(value: &Value) -> String {
    let text = value.to_string();
    if text.len() <= LONGEST_VALUE { text } else { format!("{}…", &text[..text.floor_char_boundary(LONGEST_VALUE)]) }
}
