//! The judge: a fold over the write records of a replay, a live run or a log. It never learns whom it is judging, and it
//! says more when it is told more.
//!
//! Each code has one file in `rules`, with its causes and the wording of their fixes. Who set each field is kept in
//! `origins`. Only the way to see that a write repeats differs by source, and each source has its own in `repeats`.

mod desired;
mod drift;
mod dump;
mod findings;
mod fresh;
mod intent;
mod kind;
mod named;
mod object;
mod origins;
mod past;
mod references;
mod repeats;
mod rules;

use std::collections::BTreeMap;
use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, ObjectId, Target};

use self::findings::Findings;
pub use self::fresh::{Install, Unfinished, Volatile};
use self::kind::Kind;
use self::object::JudgedObject;
pub(crate) use self::repeats::InReplay;
pub use self::repeats::{
    Deploy, DeployKind, InLog, InRelease, InSession, OutOfSync, Recurrence, Refusal, Repair, SessionVerdict, StepKind,
    Suspect, ToolRefusal, refused_writes,
};
pub use self::rules::crashed::{crashed, keeps_panicking};
use crate::{Source, Terms, WriteRecord};

/// The judge of one run. `R` is how it sees that a write repeats: [`InLog`], [`InSession`], [`InRelease`], or as in a replay.
#[derive(Default)]
pub struct Judge<R> {
    objects: BTreeMap<ObjectId, JudgedObject>,
    findings: Findings,
    repeats: R,
    terms: Arc<Terms>,
}

impl<R: Default> Judge<R> {
    /// One that words its causes and fixes in these terms.
    pub fn new(terms: Terms) -> Self {
        Self { terms: Arc::new(terms), ..Self::default() }
    }
}

impl<R> Judge<R> {
    /// Applies the rules that one write is enough for, and notes who set what.
    fn judge_write(&mut self, write: &Arc<WriteRecord>, catalog: &Catalog) {
        let kind = || Kind::with_terms(&write.target, write.source, catalog, Arc::clone(&self.terms));
        let object = self.objects.entry(write.target.id()).or_insert_with(|| JudgedObject::of(kind()));
        object.judge_write(write, catalog, &mut self.findings);
    }

    /// The object, which a manifest may name before any write does.
    fn wanted_object(&mut self, target: &Target, catalog: &Catalog) -> &mut JudgedObject {
        let kind = || Kind::with_terms(target, Source::Replay, catalog, Arc::clone(&self.terms));
        self.objects.entry(target.id()).or_insert_with(|| JudgedObject::of(kind()))
    }
}
