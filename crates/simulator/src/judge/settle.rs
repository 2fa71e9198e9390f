//! The verdict on an object that has settled, or has been given up on.

use reconcile_sim_apiserver::{Object, Target};
use reconcile_sim_tree::{FieldPath, Value};

use super::causes::{Outcome, refusal};
use super::verdict::Verdict;
use super::{Case, Round, Subject};
use crate::{Code, FieldReport, NoteCode, Reason};

impl Case {
    pub(super) fn judge_settled(&self, round: &Round, target: &Target, stored: Option<&Object>, verdict: &mut Verdict) {
        if let Some((index, write)) = round.requests.last().filter(|_| !self.is_at_rest)
            && let Err(status) = &write.answer.result
        {
            // The refusal explains the whole object.
            return verdict.find(
                Code::Rejected,
                target,
                refusal(write, status, self.version.as_ref().filter(|_| self.is_current)),
                *index,
            );
        }
        let Some(subject) = self.subject() else {
            // Only a strategy that sent nothing, or left out the bad field, gets here with such a manifest.
            let report = FieldReport::whole(
                Reason::Refused,
                "the server cannot decode the manifest, so it cannot hold what that says",
                "correct the types of the manifest's values",
            );
            return verdict.find(Code::MissedUpdate, target, vec![report], None);
        };
        let in_fight = subject.judge_settling(round, target, verdict);
        match stored {
            Some(object) => subject.judge_fields(object, round, in_fight, target, verdict),
            None if in_fight => {}
            None => {
                let report = FieldReport::whole(
                    Reason::NotSent,
                    "the object is wanted, and does not exist",
                    "create the object when a read answers 404",
                );
                verdict.find(Code::MissedUpdate, target, vec![report], None);
            }
        }
    }
}

impl Subject<'_> {
    /// Reads the settling code off the last reconcile. Returns whether it is a fight.
    fn judge_settling(&self, round: &Round, target: &Target, verdict: &mut Verdict) -> bool {
        let accepted = round.requests.iter().filter(|(_, write)| write.answer.result.is_ok());
        let last = accepted
            .filter_map(|(index, write)| Some(((*index)?, write)))
            .max_by_key(|(_, write)| write.answer.changed());
        // An insisting writer comes after the operator. One that raced came before it.
        let rival = round
            .rival
            .as_ref()
            .filter(|(at, rival)| last.is_some_and(|(index, _)| *at > index) && !rival.is_the_servers());
        let silence = round.broke_silence.as_ref().map(|(index, write)| (*index, write));
        match (last.filter(|(_, write)| write.answer.changed()), rival, last.or(silence)) {
            (Some((index, write)), Some((rival_index, rival)), _) => {
                verdict.find(Code::Fight, target, self.fight(write, rival), [index, *rival_index]);
                return true;
            }
            (Some((index, write)), None, _) => verdict.find(Code::HotLoop, target, self.hot_loop(write), [index]),
            (None, _, Some((index, write))) => {
                verdict.find(Code::NeedlessWrite, target, self.needless_write(write), [index])
            }
            (None, _, None) => {}
        }
        false
    }

    fn judge_fields(&self, object: &Object, round: &Round, in_fight: bool, target: &Target, verdict: &mut Verdict) {
        let seen = self.seen(Some(object));
        let assessment = self.assess(&seen, in_fight);
        let outcome = Outcome {
            object,
            seen: &seen,
            tried_apply: round.tried_apply,
            write: round.last_accepted.as_ref().map(|(_, write)| write),
        };
        let proof = round.last_accepted.as_ref().map(|(index, _)| *index);

        let is_right = |path: &&FieldPath| {
            !assessment.missed.iter().any(|(missed, _)| missed.starts_with(path) || path.starts_with(missed))
        };
        let healed = |path: &FieldPath| {
            let cause = "a write left this wrong, and only a later reconcile put it right";
            FieldReport::new(
                path.clone(),
                Reason::NotSent,
                cause,
                "with a tool that runs once, deploy twice",
                &Value::Null,
            )
        };
        if !in_fight {
            verdict.note(NoteCode::HealedLate, target, round.left_wrong.iter().filter(is_right).map(healed).collect());
        }

        let pruned = self.version.pruned.iter().map(|pruned| self.pruned(pruned));
        let missed: Vec<_> =
            pruned.chain(assessment.missed.into_iter().map(|(path, miss)| self.missed(path, miss, &outcome))).collect();
        let stale: Vec<_> =
            assessment.stale.into_iter().map(|(path, event)| self.stale(path, event, &outcome)).collect();
        if missed.is_empty() && stale.is_empty() {
            verdict.note(
                NoteCode::OutlivedDefault,
                target,
                assessment.outlived.into_iter().map(|path| self.outlived(path, &outcome)).collect(),
            );
        }
        verdict.find(Code::MissedUpdate, target, missed, proof);
        verdict.find(Code::StaleField, target, stale, proof);
    }
}
