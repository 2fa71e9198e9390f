//! What came after a finding: why the operator wrote again, or why nothing put the fault right.

use reconcile_sim_journal::{StoredRemark, StoredWrite};
use reconcile_sim_replay::names;
use reconcile_sim_simulator::Code;
use reconcile_sim_simulator::Effect;

use super::story::Entry;
use crate::reading::{describe_write, moment};

/// `all` are the writes to the object, and `later` those after the proof or, with none, after the event.
pub(super) fn tell(finding: &StoredRemark, all: &[Entry], proof: Option<&StoredWrite>, later: &[Entry]) -> String {
    let own = || all.iter().map(|entry| &entry.write).filter(|write| write.by_operator);
    let in_event = || own().filter(|write| write.event == finding.event);
    let changes = || tally(in_event().filter(|write| write.changed));
    let next_change = later.iter().find(|entry| entry.changed_fields.contains(&true));
    let mending = next_change.map_or("No later write changed that.".into(), |entry| {
        format!("It stayed so until {}.", describe_write(&entry.write))
    });
    match names::code(&finding.code).ok() {
        Some(Code::NeedlessWrite) if proof.is_some_and(|write| write.changed) => {
            "The object was at rest and nothing new was wanted, yet the operator changed it after a restart.".into()
        }
        Some(Code::NeedlessWrite) => format!(
            "The write stored nothing, so the next reconcile reads the same object and has the same reason to write. {}",
            tally(own().filter(|write| write.effect == Effect::NoOp))
        ),
        Some(Code::HotLoop) => format!("The write changed the object, which starts the next reconcile. {}", changes()),
        Some(Code::Churn) => "The write changed the object, and so does one each time that the writer is woken.".into(),
        Some(Code::Fight) => {
            let rival = all.iter().find(|it| !it.write.by_operator && finding.proofs.contains(&it.write.seq));
            let rival = rival.map_or("another writer".into(), |entry| describe_write(&entry.write));
            format!("The other side is {rival}, and each side's write wakes the other. {}", changes())
        }
        Some(Code::Rejected) => format!(
            "A refusal stores nothing, so the next reconcile sends the same request. {}",
            tally(in_event().filter(|write| write.refusal.is_some()))
        ),
        Some(Code::StaleField | Code::MissedUpdate) => {
            format!("The event ended with the object in that state. {mending}")
        }
        Some(Code::NeedlessRollout) => format!("Any change to a pod template replaces the pods. {mending}"),
        Some(Code::Clobbered) => format!("The server accepted the write, so nobody saw an error. {mending}"),
        None => mending,
    }
}

fn tally<'a>(writes: impl Iterator<Item = &'a StoredWrite>) -> String {
    match writes.map(moment).collect::<Vec<_>>().as_slice() {
        [] => "It was a dry run, which the journal does not keep.".into(),
        [_] => "The run has one such write.".into(),
        all @ [first, .., last] if first == last => format!("The run has {} such writes in {first}.", all.len()),
        all @ [first, .., last] => format!("The run has {} such writes, from {first} to {last}.", all.len()),
    }
}
