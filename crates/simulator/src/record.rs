//! The record of one write. A run is a stream of these, and findings, journals and snapshots are folds over it.

use std::borrow::Cow;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Object, Request, SERVER_MANAGER, Stage, Status, Target, Verb};
use reconcile_sim_tree::{Text, Value};

/// Who sent which request, and what came of it. What its source cannot know is null or empty.
#[derive(Debug, Clone, Default)]
pub struct WriteRecord {
    /// Where it was seen.
    pub source: Source,
    /// Its place among the run's writes. A dry run has that of the next write.
    pub seq: usize,
    /// The event of a replay, or the step of a live run, that it belongs to. In a log it is 0.
    pub event: usize,
    /// In a replay, the reconcile that it was sent in or right after.
    pub reconcile: Option<usize>,
    /// When the server answered. A replay has no clock, and leaves this at the epoch.
    pub time: Timestamp,
    /// The sender's part in the run.
    pub role: Role,
    /// Who answers for it. If that is not known, nobody is judged for it.
    pub writer: Text,
    /// The field manager.
    pub manager: Text,
    /// How it wrote.
    pub action: Action,
    /// The object. Where a log does not give the kind, its resource stands in.
    pub target: Target,
    /// Empty for the object itself.
    pub subresource: Text,
    /// Whether it only asked. Dry runs are judged, but neither counted as writes nor stored.
    pub dry_run: bool,
    /// The request's body.
    pub request: Value,
    /// The HTTP status.
    pub status: u16,
    /// Why the server refused it, if it did.
    pub refusal: Option<Status>,
    /// The stored object before it. For a log, that is the last that was known.
    pub before: Stored,
    /// The stored object after it.
    pub after: Stored,
    /// What it did, as far as that was known at once.
    pub effect: Effect,
    /// Whether all that differs between `before` and `after` is its own doing, and not that of a write that a log lacks.
    pub is_exact: bool,
    /// The new object as each stage of our own server left it.
    pub trail: Vec<(Stage, Value)>,
    /// In a log: the ID to look it up by.
    pub audit_id: Text,
    /// In a log: the resourceVersion in an update's body.
    pub sent_version: Text,
    /// In a log: the object or `Scale` that the server answered with.
    pub response: Value,
    /// In a log: an earlier write whose effect was not known until this one, by `seq`, and that effect.
    pub reveals: Option<(usize, Effect)>,
}

/// Where a write was seen, which decides how much is known of it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Source {
    /// A modelled strategy or a trace's writer sent it to our server.
    Replay,
    /// It reached our server while real programs were using that.
    Live,
    /// A cluster's audit log.
    #[default]
    AuditLog,
    /// A watch, which shows every change and nothing else.
    Watch,
}

impl Source {
    /// Whether the server was someone else's.
    pub fn is_log(self) -> bool {
        matches!(self, Self::AuditLog | Self::Watch)
    }
}

/// A sender's part in a run. In a log, everyone is `Other`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// The strategy or program under test.
    Operator,
    /// Whoever only reacts to other writes: the server, a fake controller, or a trace's writer when it insists.
    Controller,
    /// A change that means nothing, and is made to wake the operator.
    Nudge,
    /// Anyone else.
    #[default]
    Other,
}

/// How a request wrote.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Action {
    /// In a way that is known.
    Known(Verb),
    /// With a patch, whose type an audit log does not give.
    Patch,
    /// In some way, as a watch shows it.
    #[default]
    Change,
}

impl Action {
    /// The action with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Verb::named(name).map(Self::Known).or([Self::Patch, Self::Change].into_iter().find(|it| it.name() == name))
    }

    /// Its name in journals.
    pub fn name(self) -> &'static str {
        match self {
            Self::Known(verb) => verb.name(),
            Self::Patch => "patch",
            Self::Change => "change",
        }
    }

    /// The verb, or one whose bodies have the same shape.
    pub fn nearest_verb(self) -> Verb {
        if let Self::Known(verb) = self { verb } else { Verb::MergePatch }
    }
}

/// What a write did to the stored object.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Effect {
    /// Something stored differs afterwards, even managedFields alone.
    Changed,
    /// It was accepted, and stored nothing.
    NoOp,
    /// The server refused it.
    Refused,
    /// A log does not show it.
    #[default]
    Unknown,
}

/// A stored object, in the form that its source has. Parsing or printing managedFields costs more than judging a write,
/// so neither is done until someone asks.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Stored {
    /// There is none, or none is known.
    #[default]
    Absent,
    /// As our server holds it.
    Held(Object),
    /// As a log shows it.
    Logged(Value),
}

impl Stored {
    /// Whether there is an object.
    pub fn exists(&self) -> bool {
        !matches!(self, Self::Absent)
    }

    /// The object, which may lack its managedFields, or null.
    pub fn body(&self) -> &Value {
        match self {
            Self::Absent => &Value::Null,
            Self::Held(object) => &object.body,
            Self::Logged(value) => value,
        }
    }

    /// The whole object, or null.
    pub fn to_value(&self) -> Value {
        match self {
            Self::Held(object) => object.to_value(),
            _ => self.body().clone(),
        }
    }

    /// The object with its managedFields parsed.
    pub fn object(&self) -> Option<Cow<'_, Object>> {
        match self {
            Self::Absent => None,
            Self::Held(object) => Some(Cow::Borrowed(object)),
            Self::Logged(value) => Some(Cow::Owned(Object::from_value(value.clone()))),
        }
    }
}

impl From<Option<Object>> for Stored {
    fn from(object: Option<Object>) -> Self {
        object.map_or(Self::Absent, Self::Held)
    }
}

impl WriteRecord {
    /// The record of a request to our own server, with the field manager as its writer. Its place in the run is left to
    /// the caller.
    pub fn new(source: Source, role: Role, request: Request, answer: Answer) -> Self {
        let effect = match answer.result {
            Err(_) => Effect::Refused,
            Ok(_) if answer.changed() => Effect::Changed,
            Ok(_) => Effect::NoOp,
        };
        let mut target = request.target;
        if target.name.is_empty() {
            // The refusals of creates with one prefix count as those of one object.
            let stored = answer.after.as_ref().map(|object| &object.body["metadata"]).unwrap_or_default();
            let sent = &request.body["metadata"];
            let names = [&stored["name"], &sent["name"], &sent["generateName"]];
            target.name = names.into_iter().find(|name| !name.is_zero()).map_or("", Value::str).into();
        }
        Self {
            source,
            role,
            writer: request.manager.clone(),
            manager: request.manager,
            action: Action::Known(request.verb),
            target,
            subresource: request.subresource.map_or_else(Text::default, |it| it.name().into()),
            dry_run: request.dry_run,
            request: request.body,
            status: answer.status,
            refusal: answer.result.err(),
            before: answer.before.into(),
            after: answer.after.into(),
            effect,
            is_exact: true,
            trail: answer.trail,
            ..Self::default()
        }
    }

    /// Whether the strategy or program under test sent it.
    pub fn by_operator(&self) -> bool {
        self.role == Role::Operator
    }

    /// Whether the server made it by itself, as when it establishes a CRD.
    pub fn by_server(&self) -> bool {
        !self.by_operator() && self.manager == SERVER_MANAGER
    }

    /// Whether it is known to have stored something.
    pub fn changed(&self) -> bool {
        self.effect == Effect::Changed
    }

    /// Whether it is known to have this verb.
    pub fn is(&self, verb: Verb) -> bool {
        self.action == Action::Known(verb)
    }

    /// Whether it made an object where there was none.
    pub fn is_creation(&self) -> bool {
        self.refusal.is_none() && self.subresource.is_empty() && (self.is(Verb::Create) || self.status == 201)
    }

    /// Whether the object is gone because of it.
    pub fn is_removal(&self) -> bool {
        self.changed() && !self.after.exists() && !self.is_creation()
    }

    /// Whether it was refused for a reason that trying again will not cure.
    pub(crate) fn is_futile(&self) -> bool {
        let Some(refusal) = &self.refusal else { return false };
        let has_cause = |reason: &str| refusal.causes.iter().any(|cause| cause.reason == reason);
        match self.status {
            409 => has_cause("FieldManagerConflict"),
            429 => false,
            // Controllers delete what must not be there, and take this answer for success.
            404 if self.is(Verb::Delete) => false,
            // A controller makes its objects again until its own object goes with the namespace.
            _ => !has_cause("NamespaceTerminating"),
        }
    }

    /// Whether both come from one writer.
    pub(crate) fn has_writer_of(&self, other: &Self) -> bool {
        self.by_operator() == other.by_operator() && self.writer == other.writer
    }

    /// The server counts others' requests in a status, such as a quota's usage, and a controller then counts afresh.
    pub(crate) fn is_quota_usage(&self) -> bool {
        self.writer == "system:apiserver" && self.subresource == "status"
    }

    /// The object that it wrote or removed, or null.
    pub(crate) fn object(&self) -> &Value {
        if self.after.exists() { self.after.body() } else { self.before.body() }
    }

    /// Whether its object is a Lease, or a ConfigMap or Endpoints that an older client-go elects a leader with.
    pub fn is_to_leader_lock(&self) -> bool {
        match (self.target.group(), &*self.target.kind) {
            ("coordination.k8s.io", "Lease") => true,
            ("", "ConfigMap" | "Endpoints") => self.object().at("metadata.annotations")[LEADER_ANNOTATION].is_set(),
            _ => false,
        }
    }

    /// Whether a live operator is judged for its object.
    pub fn is_judged(&self) -> bool {
        is_judged(self.target.group(), &self.target.kind) && !self.is_to_leader_lock()
    }
}

/// Where such a lock has its holder.
pub const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";

/// Whether a real writer is judged for objects of this kind. Leases and Events are written over and over by design.
pub fn is_judged(group: &str, kind: &str) -> bool {
    !matches!((group, kind), ("coordination.k8s.io", "Lease") | ("" | "events.k8s.io", "Event"))
}
