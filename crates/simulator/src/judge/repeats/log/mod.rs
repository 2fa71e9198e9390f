//! In a log, a fault shows only by how often and how soon a write comes again.

mod generated;
mod streak;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, ObjectId, Verb};
use reconcile_sim_tree::Text;

use self::generated::GeneratedNames;
use self::streak::Streaks;
use super::count::RepeatCount;
use super::put_backs::PutBacks;
use crate::counts::REPEATS;
use crate::judge::Judge;
use crate::judge::findings::Findings;
use crate::judge::kind::Kind;
use crate::judge::object::JudgedObject;
use crate::judge::origins::Origins;
use crate::judge::rules::{fight, needless_write, rejected};
use crate::log::LoggedObject;
use crate::{Code, CountsByWriter, Effect, Finding, WriteRecord};

/// The judging of a log, or of a server whose clients nobody steers. It holds one object at a time, so that memory does not grow with their number.
#[derive(Default)]
pub struct InLog {
    current: Option<History>,
    counts: CountsByWriter,
    generated: GeneratedNames,
    /// The loops that made progress, which are findings only if the log does not show their end.
    progressing: Vec<Finding>,
    latest: Timestamp,
}

/// The writes to one name.
struct History {
    id: ObjectId,
    kind: Kind,
    stored: LoggedObject,
    streaks: Streaks,
    life: Life,
}

/// What ends when the object is deleted.
#[derive(Default)]
struct Life {
    no_ops: BTreeMap<Text, Option<RepeatCount>>,
    refusals: BTreeMap<Text, Option<RepeatCount>>,
    put_backs: PutBacks,
    /// The last update whose effect only the next one's resourceVersion can show, and who has written since.
    unresolved: Option<(Arc<WriteRecord>, WrittenSince)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum WrittenSince {
    Nobody,
    SameWriter,
    Others,
}

impl Judge<InLog> {
    /// Takes in the next write, and gives it back with all that the earlier ones tell of it. The writes to one object must
    /// come together, and in order.
    pub fn observe(&mut self, mut write: WriteRecord, catalog: &Catalog) -> Arc<WriteRecord> {
        let id = write.target.id();
        if self.repeats.current.as_ref().is_some_and(|history| history.id != id) {
            self.end_object();
        }
        let object = self.objects.entry(id.clone()).or_insert_with(|| JudgedObject::new(&write, catalog));
        let InLog { current, counts, generated, latest, .. } = &mut self.repeats;
        let history = current.get_or_insert_with(|| History::new(id, object.kind.clone()));
        if write.refusal.is_none() && (write.is(Verb::Delete) || history.stored.is_replaced_by(&write)) {
            history.end_life(&mut self.findings);
            object.origins = Origins::default();
        }
        if write.source.is_log() {
            history.stored.complete(&mut write, history.kind.resource.as_ref().and_then(|it| it.replicas_path()));
        }
        if write.refusal.is_none() {
            history.resolve_earlier(&mut write, counts);
        }

        let write = Arc::new(write);
        *latest = write.time.max(*latest);
        counts.entry(write.writer.clone()).or_default().add(&write);
        generated.observe(&write);
        history.observe(&write, object, &mut self.findings);
        self.judge_write(&write, catalog);
        write
    }

    fn end_object(&mut self) {
        self.objects.clear();
        let Some(mut history) = self.repeats.current.take() else { return };
        history.end_life(&mut self.findings);
        let (loops, progressing) = history.streaks.finish(&history.kind);
        loops.into_iter().for_each(|finding| self.findings.add(finding));
        self.repeats.progressing.extend(progressing);
    }

    /// The findings, and how much each writer wrote.
    pub fn finish(mut self, catalog: &Catalog) -> (Vec<Finding>, CountsByWriter) {
        self.end_object();
        let InLog { mut counts, generated, progressing, latest, .. } = self.repeats;
        let unfinished = progressing.into_iter().filter(|finding| streak::goes_on_until(finding, latest));
        for finding in unfinished.chain(generated.findings(catalog)) {
            self.findings.add(finding);
        }
        let (mut findings, _) = self.findings.into_parts();
        leave_out_disputed_losses(&mut findings);
        for finding in &findings {
            counts.entry(finding.writer.clone()).or_default().add_finding(finding);
        }
        (findings, counts)
    }
}

impl History {
    fn new(id: ObjectId, kind: Kind) -> Self {
        Self { id, kind, stored: LoggedObject::default(), streaks: Streaks::default(), life: Life::default() }
    }

    fn observe(&mut self, write: &Arc<WriteRecord>, object: &JudgedObject, findings: &mut Findings) {
        if write.refusal.is_some() {
            if write.is_futile() {
                RepeatCount::add_to(self.life.refusals.entry(write.writer.clone()).or_default(), write);
            }
            return;
        }
        // A write to the status may go through while the one that matters keeps failing.
        if let Some(refusals) = self.life.refusals.get_mut(&write.writer)
            && let Some(refusals) = refusals.take_if(|it| it.last.subresource == write.subresource)
        {
            report_refusals(&self.kind, &refusals, findings);
        }
        match write.effect {
            Effect::NoOp => self.count_no_op(write),
            Effect::Changed => self.streaks.add_change(&self.kind, write),
            _ => self.streaks.add_unclear(&self.kind, write),
        }
        if write.effect == Effect::Unknown && !write.sent_version.is_empty() {
            self.life.unresolved = Some((Arc::clone(write), WrittenSince::Nobody));
        }
        if !write.writer.is_empty() {
            for (path, rival) in fight::put_back(object, write) {
                self.life.put_backs.add(write, path, rival);
            }
        }
    }

    /// Without bodies, an update changed the object if the next one was sent with another resourceVersion.
    fn resolve_earlier(&mut self, next: &mut WriteRecord, counts: &mut CountsByWriter) {
        let Some((update, since)) = self.life.unresolved.take() else { return };
        if next.sent_version.is_empty() {
            let writer = if update.writer == next.writer { WrittenSince::SameWriter } else { WrittenSince::Others };
            let since = if next.effect == Effect::NoOp { since } else { since.max(writer) };
            self.life.unresolved = Some((update, since));
            return;
        }
        let effect = if update.sent_version == next.sent_version {
            self.count_no_op(&update);
            Effect::NoOp
        } else if since == WrittenSince::Others {
            return;
        } else {
            // If the writer has also patched the object, one of its writes changed it, but which is not known.
            self.streaks.add_change(&self.kind, &update);
            if since == WrittenSince::SameWriter {
                return;
            }
            Effect::Changed
        };
        counts.entry(update.writer.clone()).or_default().correct(effect);
        next.reveals = Some((update.seq, effect));
    }

    fn count_no_op(&mut self, write: &Arc<WriteRecord>) {
        RepeatCount::add_to(self.life.no_ops.entry(write.writer.clone()).or_default(), write);
    }

    fn end_life(&mut self, findings: &mut Findings) {
        let Life { no_ops, refusals, put_backs, .. } = std::mem::take(&mut self.life);
        let kind = &self.kind;
        for no_ops in no_ops.into_values().flatten().filter(|it| it.count >= REPEATS) {
            let fields = needless_write::explain(kind, &no_ops.last);
            findings.add(no_ops.finding(Code::NeedlessWrite, kind, &no_ops.last, fields));
        }
        for refusals in refusals.into_values().flatten() {
            report_refusals(kind, &refusals, findings);
        }
        put_backs.findings(kind).into_iter().for_each(|finding| findings.add(finding));
    }
}

fn report_refusals(kind: &Kind, refusals: &RepeatCount, findings: &mut Findings) {
    if refusals.count >= REPEATS {
        let fields = rejected::explain(kind, &refusals.last, None);
        findings.add(refusals.finding(Code::Rejected, kind, &refusals.last, fields));
    }
}

/// A log does not show who wanted a field that two writers fight over, so neither is said to have lost it.
fn leave_out_disputed_losses(findings: &mut Vec<Finding>) {
    let mut disputed = BTreeMap::<_, Vec<_>>::new();
    for fight in findings.iter().filter(|finding| finding.code == Code::Fight) {
        disputed.entry(fight.object.id()).or_default().extend(fight.fields.iter().map(|field| field.path.clone()));
    }
    for loss in findings.iter_mut().filter(|finding| finding.code == Code::Clobbered) {
        let Some(paths) = disputed.get(&loss.object.id()) else { continue };
        loss.fields
            .retain(|field| !paths.iter().any(|path| field.path.starts_with(path) || path.starts_with(&field.path)));
    }
    findings.retain(|finding| !finding.fields.is_empty());
}
