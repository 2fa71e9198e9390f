//! What came after a finding: why the operator wrote again, or why nothing put the fault right.

use reconcile_sim_journal::{StoredFinding, StoredWrite};
use reconcile_sim_replay::names;
use reconcile_sim_simulator::{Code, Effect, Reason};

use super::explanation::Entry;
use crate::reading::{describe_write, moment};

/// `all` are the writes to the object, and `later` those after the proof or, with none, after the event.
pub(super) fn describe(finding: &StoredFinding, all: &[Entry], proof: Option<&StoredWrite>, later: &[Entry]) -> String {
    let own = || all.iter().map(|entry| &entry.write).filter(|write| write.by_operator);
    let in_event = || own().filter(|write| write.event == finding.event);
    let changes = || count_in_words(in_event().filter(|write| write.changed));
    let next_change = later.iter().find(|entry| entry.changed_fields.contains(&true));
    let next_change_text = next_change.map_or("No later write changed that.".into(), |entry| {
        format!("It stayed so until {}.", describe_write(&entry.write))
    });
    match names::code(&finding.code).ok() {
        Some(Code::NeedlessWrite) if proof.is_some_and(|write| write.changed) => {
            "The object was at rest and nothing new was wanted, yet the operator changed it after a restart.".into()
        }
        Some(Code::NeedlessWrite) => format!(
            "The write stored nothing, so the next reconcile reads the same object and has the same reason to write. {}",
            count_in_words(own().filter(|write| write.effect == Effect::NoOp))
        ),
        Some(Code::HotLoop) => format!("The write changed the object, which starts the next reconcile. {}", changes()),
        Some(Code::Churn) => format!(
            "The write does not wake its writer, but whatever does leads to one more change. {}",
            count_in_words(own().filter(|write| write.changed && write.event >= finding.event))
        ),
        Some(Code::MissedUpdate) if finding.fields.iter().any(|field| is_repair(&field.reason)) => {
            "That write is the repair, and only a nudge or a restart brought it about. In a cluster, the object stays as it \
             was until something else wakes the operator."
                .into()
        }
        Some(Code::Fight) => {
            let other_side = all.iter().find(|it| !it.write.by_operator && finding.proofs.contains(&it.write.seq));
            let other_side = other_side.map_or("another writer".into(), |entry| describe_write(&entry.write));
            format!("The other side is {other_side}, and each side's write wakes the other. {}", changes())
        }
        Some(Code::Rejected) => format!(
            "A refusal stores nothing, so the next reconcile sends the same request. {}",
            count_in_words(in_event().filter(|write| write.refusal.is_some()))
        ),
        Some(Code::StaleField | Code::MissedUpdate) => {
            format!("The object was left in that state. {next_change_text}")
        }
        Some(Code::NeedlessRollout) => format!("Any change to a pod template replaces the pods. {next_change_text}"),
        Some(Code::Clobbered) => format!("The server accepted the write, so nobody saw an error. {next_change_text}"),
        Some(Code::DestructiveChange) => "The tool reported success, so nobody saw an error.".into(),
        Some(Code::Crashed) => "The operator ended or panicked after this change to its input.".into(),
        None => next_change_text,
    }
}

fn count_in_words<'a>(writes: impl Iterator<Item = &'a StoredWrite>) -> String {
    match writes.map(moment).collect::<Vec<_>>().as_slice() {
        [] => "It was a dry run, which the journal does not keep.".into(),
        [_] => "The run has one such write.".into(),
        all @ [first, .., last] if first == last => format!("The run has {} such writes in {first}.", all.len()),
        all @ [first, .., last] => format!("The run has {} such writes, from {first} to {last}.", all.len()),
    }
}

fn is_repair(reason: &str) -> bool {
    [Reason::NotWatched, Reason::KeptInMemory].iter().any(|it| it.name() == reason)
}
