//! How often real writers have put the fields of one object back after each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_tree::{FieldPath, Text};

use super::count::RepeatCount;
use crate::judge::kind::Kind;
use crate::judge::rules::fight;
use crate::{Code, Finding, Role, WriteRecord, counts};

/// A controller or an insisting writer answers each write, so fewer rounds show that this will not end.
const ROUNDS_WITH_A_CONTROLLER: usize = 2;

/// By writer, rival and field, with the rival's last write.
#[derive(Default)]
pub(super) struct PutBacks(BTreeMap<(Text, Text, FieldPath), (RepeatCount, Arc<WriteRecord>)>);

impl PutBacks {
    pub(super) fn add(&mut self, write: &Arc<WriteRecord>, path: FieldPath, rival: Arc<WriteRecord>) {
        let key = (write.writer.clone(), rival.writer.clone(), path);
        if let Some((repeats, last_rival)) = self.0.get_mut(&key) {
            repeats.add(write);
            *last_rival = rival;
        } else {
            self.0.insert(key, (RepeatCount::of(write), rival));
        }
    }

    pub(super) fn has_fight(&self) -> bool {
        self.0.values().any(|(repeats, rival)| is_fight(repeats, rival))
    }

    /// One for each side of each fight.
    pub(super) fn findings(&self, kind: &Kind) -> Vec<Finding> {
        let fights = self.0.iter().filter(|(_, (repeats, rival))| is_fight(repeats, rival));
        let mut by_writer = BTreeMap::<Text, Finding>::new();
        for ((writer, other, path), (repeats, rival)) in fights {
            let mut sides = vec![(&repeats.last, rival)];
            // The rival is in the fight even if it has not yet put the field back as often.
            if !self
                .0
                .get(&(other.clone(), writer.clone(), path.clone()))
                .is_some_and(|(repeats, rival)| is_fight(repeats, rival))
            {
                sides.push((rival, &repeats.last));
            }
            for (own, other) in sides {
                let mut fields = fight::explain(kind, own, other, |_| None);
                fields.retain(|field| field.path.starts_with(path));
                let mut finding = repeats.finding(Code::Fight, kind, own, fields).against(&other.writer);
                finding.writes = vec![own.seq, other.seq];
                match by_writer.get_mut(&own.writer) {
                    Some(held) => merge(held, finding),
                    None => drop(by_writer.insert(own.writer.clone(), finding)),
                }
            }
        }
        by_writer.into_values().collect()
    }
}

fn is_fight(repeats: &RepeatCount, rival: &WriteRecord) -> bool {
    let rounds = if rival.role == Role::Controller { ROUNDS_WITH_A_CONTROLLER } else { counts::REPEATS };
    repeats.count >= rounds
}

/// One write may put many fields back, so the counts do not add up.
fn merge(held: &mut Finding, mut other: Finding) {
    other.fields.retain(|field| held.fields.iter().all(|known| known.path != field.path));
    held.fields.append(&mut other.fields);
    if let (Some(extent), Some(other)) = (&mut held.extent, other.extent) {
        extent.count = extent.count.max(other.count);
        extent.first = extent.first.min(other.first);
        extent.last = extent.last.max(other.last);
    }
}
