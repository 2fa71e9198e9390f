//! What the judge reports.

use jiff::Timestamp;
use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::{FieldPath, Text, Value};
use sha2::{Digest, Sha256};

use crate::{Action, Evidence};

/// A kind of fault. They sort by what matters most: a crash, lost data, then missed updates, then loops, then needless writes.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Code {
    /// Under `sim fuzz`, the operator died on an input that the server accepts.
    Crashed,
    /// A release asks for a loss: of data, of something that is in use, or of replicas.
    DestructiveChange,
    /// A write of the operator's removed or reset what someone else had set.
    Clobbered,
    /// The server keeps refusing the operator's write.
    Rejected,
    /// A wanted field does not hold its value.
    MissedUpdate,
    /// Something that is no longer wanted is still there.
    StaleField,
    /// The operator and another writer keep undoing each other.
    Fight,
    /// Each reconcile changes the object, and so triggers the next.
    HotLoop,
    /// Each time that it is woken with the same inputs, the operator changes the object again.
    Churn,
    /// A write changed a pod template in which nothing was wrong.
    NeedlessRollout,
    /// The operator writes although there is nothing to change.
    NeedlessWrite,
}

impl Code {
    /// Every code, most serious first.
    pub const ALL: &[Self] = &[
        Self::Crashed,
        Self::DestructiveChange,
        Self::Clobbered,
        Self::Rejected,
        Self::MissedUpdate,
        Self::StaleField,
        Self::Fight,
        Self::HotLoop,
        Self::Churn,
        Self::NeedlessRollout,
        Self::NeedlessWrite,
    ];

    /// Its name in traces, reports and journals.
    pub fn name(self) -> &'static str {
        match self {
            Self::Crashed => "crashed",
            Self::DestructiveChange => "destructive-change",
            Self::Clobbered => "clobbered",
            Self::Rejected => "rejected",
            Self::MissedUpdate => "missed-update",
            Self::StaleField => "stale-field",
            Self::Fight => "fight",
            Self::HotLoop => "hot-loop",
            Self::Churn => "churn",
            Self::NeedlessRollout => "needless-rollout",
            Self::NeedlessWrite => "needless-write",
        }
    }

    /// How much it matters.
    pub fn severity(self) -> Severity {
        if self == Self::NeedlessWrite { Severity::Warning } else { Severity::Error }
    }
}

/// How much a finding matters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    /// It only wastes a request.
    Warning,
    /// Anything worse.
    Error,
}

impl Severity {
    /// Its name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

/// A fault in how one writer handled one object: in one event of a replay, or in all of a live run or a log.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// What went wrong.
    pub code: Code,
    /// Who is at fault.
    pub writer: Text,
    /// The event or step that it first showed in.
    pub event: usize,
    /// The object.
    pub object: Target,
    /// Where and why. Never empty: a cause that concerns the whole object has the empty path.
    pub fields: Vec<FieldReport>,
    /// The writes that prove it, by `seq`. Of many, these are the earliest few and the one that `fields` tell of.
    pub writes: Vec<usize>,
    /// What it rests on.
    pub evidence: Evidence,
    /// How often and when it showed. A replay has no clock, and so none.
    pub extent: Option<Extent>,
}

/// How far a real writer's fault went.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Extent {
    /// How many writes it took.
    pub count: usize,
    /// The time of the first.
    pub first: Timestamp,
    /// The time of the last.
    pub last: Timestamp,
    /// The other writer in a fight, or the one whose field was lost, or empty.
    pub other_writer: Text,
    /// The audit ID of one of the writes, or empty.
    pub audit_id: Text,
    /// How that write was sent.
    pub action: Action,
    /// The subresource that it went to, or empty.
    pub subresource: Text,
}

impl Extent {
    /// Writes a minute, if it went on for any time.
    pub fn rate(&self) -> Option<f64> {
        per_minute(self.count, self.first, self.last)
    }
}

pub(crate) fn per_minute(count: usize, first: Timestamp, last: Timestamp) -> Option<f64> {
    let minutes = last.duration_since(first).as_secs_f64() / 60.0;
    (count > 1 && minutes > 0.0).then(|| (count - 1) as f64 / minutes)
}

/// Whether none of a real writer's findings is a write that keeps coming back.
pub fn is_fixed_point<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> bool {
    let repeats =
        |code| matches!(code, Code::Rejected | Code::Fight | Code::HotLoop | Code::Churn | Code::NeedlessWrite);
    !findings.into_iter().any(|finding| repeats(finding.code))
}

impl Finding {
    /// Eight hexadecimal digits that stay the same whenever this strategy or writer shows this fault in this trace.
    pub fn id(&self, trace: &str, strategy_or_writer: &str) -> String {
        let Self { code, event, object, fields, .. } = self;
        let mut hash =
            Sha256::new_with_prefix(format!("{trace}\0{strategy_or_writer}\0{}\0{event}\0{object}", code.name()));
        fields.iter().for_each(|field| hash.update(format!("\0{}", field.path)));
        hash.finalize()[..4].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

/// One field of a finding or a note.
#[derive(Debug, Clone, PartialEq)]
pub struct FieldReport {
    /// The topmost field that differs.
    pub path: FieldPath,
    /// The mechanism, for grouping fields that share one.
    pub reason: Reason,
    /// Why, as a phrase: "the server defaults this to 10, and the request unset it". It holds no Secret's value.
    pub cause: String,
    /// What to do about it, as a phrase, or nothing if no fix is known. It holds no Secret's value.
    pub fix: String,
    /// What the stored object held here, where that is known and not null. In a Secret, mask it before showing it.
    pub value: Option<Value>,
    /// The field to show in the user's file, if `path` holds many and one of them is to blame.
    pub culprit: Option<FieldPath>,
}

impl FieldReport {
    pub(crate) fn new(
        path: FieldPath,
        reason: Reason,
        cause: impl Into<String>,
        fix: impl Into<String>,
        value: &Value,
    ) -> Self {
        let value = Some(value.clone()).filter(Value::is_set);
        Self { path, reason, cause: cause.into(), fix: fix.into(), value, culprit: None }
    }

    /// The field to show in the user's file.
    pub fn path_in_manifest(&self) -> &FieldPath {
        self.culprit.as_ref().unwrap_or(&self.path)
    }

    /// A cause that concerns the object as a whole.
    pub(crate) fn whole(reason: Reason, cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self::new(FieldPath::default(), reason, cause, fix, &Value::Null)
    }
}

/// The mechanism behind a field's fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    /// The request removed another writer's value.
    ForeignValueLost,
    /// The request removed a webhook's value.
    WebhookValueLost,
    /// The request removed a value that the server had given out.
    ServerValueLost,
    /// The server refused the request.
    Refused,
    /// No role allows the request.
    Forbidden,
    /// The kind has no such field.
    Pruned,
    /// No request carried the wanted value.
    NotSent,
    /// Another writer changed the wanted value.
    Overwritten,
    /// No request removed the field.
    NotRemoved,
    /// The field stays because another manager, or an alias, holds it.
    HeldElsewhere,
    /// The order of a list's items differs.
    Order,
    /// The server stores the value in another spelling, or under another name.
    Respelled,
    /// The server does not store a zero or an empty collection.
    ZeroDropped,
    /// A webhook changes the value on every write.
    WebhookRewrites,
    /// The server ignores or manages the field.
    ServerOwned,
    /// The request unset a default.
    DefaultUnset,
    /// The request changed the field.
    Changed,
    /// The object is deleted, and made again.
    Recreated,
    /// The operator was not woken by the change that called for a write.
    NotWatched,
    /// The operator goes by what it remembers, and only a new process does the right thing.
    KeptInMemory,
    /// The operator's process ended.
    Exited,
    /// The operator recovers from a panic, and panics again on each retry.
    Panics,
    /// The request said nothing new.
    NothingNew,
    /// The field keeps an earlier version's default.
    OldDefault,
    /// A release deletes an object that holds data, or an operator one that its cache does not have.
    Deleted,
    /// The data stays, and nothing uses it any more.
    Stranded,
    /// The release drops something that another object refers to.
    StillInUse,
}

impl Reason {
    /// Its name in the names of shrunk traces.
    pub fn name(self) -> &'static str {
        match self {
            Self::ForeignValueLost => "foreign-value-lost",
            Self::WebhookValueLost => "webhook-value-lost",
            Self::ServerValueLost => "server-value-lost",
            Self::Refused => "refused",
            Self::Forbidden => "forbidden",
            Self::Pruned => "pruned",
            Self::NotSent => "not-sent",
            Self::Overwritten => "overwritten",
            Self::NotRemoved => "not-removed",
            Self::HeldElsewhere => "held-elsewhere",
            Self::Order => "order",
            Self::Respelled => "respelled",
            Self::ZeroDropped => "zero-dropped",
            Self::WebhookRewrites => "webhook-rewrites",
            Self::ServerOwned => "server-owned",
            Self::DefaultUnset => "default-unset",
            Self::Changed => "changed",
            Self::Recreated => "recreated",
            Self::NotWatched => "not-watched",
            Self::KeptInMemory => "kept-in-memory",
            Self::Exited => "exited",
            Self::Panics => "panics",
            Self::NothingNew => "nothing-new",
            Self::OldDefault => "old-default",
            Self::Deleted => "deleted",
            Self::Stranded => "stranded",
            Self::StillInUse => "still-in-use",
        }
    }
}

/// A kind of note.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum NoteCode {
    /// A write left a wanted field wrong, and a later reconcile put it right.
    HealedLate,
    /// A write changed a pod template only in the order of a list, as wanted.
    ReorderRollout,
    /// A field keeps the default of an earlier version.
    OutlivedDefault,
}

impl NoteCode {
    /// Every kind.
    pub const ALL: &[Self] = &[Self::HealedLate, Self::ReorderRollout, Self::OutlivedDefault];

    /// Its name in reports and journals.
    pub fn name(self) -> &'static str {
        match self {
            Self::HealedLate => "healed-late",
            Self::ReorderRollout => "reorder-rollout",
            Self::OutlivedDefault => "outlived-default",
        }
    }
}

/// Something worth telling that is not a fault.
#[derive(Debug, Clone, PartialEq)]
pub struct Note {
    /// What it is about.
    pub code: NoteCode,
    /// The event that it showed in.
    pub event: usize,
    /// The object.
    pub object: Target,
    /// Where and why.
    pub fields: Vec<FieldReport>,
}
