//! One write, with as much as is known of it.

use jiff::Timestamp;
use reconcile_sim_apiserver::{Answer, Object, Request, Stage, Status, Target, Verb};
use reconcile_sim_tree::{Text, Value};

use crate::Write;

/// Whether objects of this kind are judged. Leases and Events are written over and over by design.
pub fn is_judged(group: &str, kind: &str) -> bool {
    !matches!((group, kind), ("coordination.k8s.io", "Lease") | ("" | "events.k8s.io", "Event"))
}

/// A write that was not a dry run.
#[derive(Debug, Clone, Default)]
pub struct Sighting {
    /// When the server answered.
    pub time: Timestamp,
    /// The step of the run that it belongs to, or 0 in a log.
    pub event: usize,
    /// Who answers for it. Empty if that is not known, and then nobody is judged for it.
    pub writer: Text,
    /// The field manager.
    pub manager: Text,
    /// The whole user agent, where one writer stands for a program with many controllers.
    pub agent: Text,
    /// How it wrote.
    pub action: Action,
    /// The object. Where the kind is not known, its resource stands in.
    pub target: Target,
    /// Empty for the object itself.
    pub subresource: Text,
    /// The HTTP status.
    pub status: u16,
    /// Why the server refused it, if it did.
    pub refusal: Option<Status>,
    /// The resourceVersion in an update's body, if there is one.
    pub sent_version: Text,
    /// The request's body, or null if that is not known.
    pub request: Value,
    /// The object or `Scale` that the server answered with, or null if that is not known.
    pub response: Value,
    /// The stages that it went through, which only our own server can tell.
    pub trail: Vec<(Stage, Value)>,
    /// The stored object before and after it, or null, which only our own server can tell too.
    pub stored: Option<[Value; 2]>,
    /// What to look it up by: the audit ID.
    pub reference: Text,
    /// Whether it comes from a watch, which shows every change and nothing else.
    pub is_watched: bool,
}

/// How a sighting wrote.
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
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Effect {
    Changed,
    NoOp,
    Refused,
    Unknown,
}

/// A sighting in its place in an object's history.
#[derive(Debug)]
pub struct Seen {
    /// Its place among the run's writes.
    pub seq: usize,
    /// The write.
    pub sighting: Sighting,
    /// The last that was known of the object before it, or null.
    pub before: Value,
    /// The same afterwards.
    pub after: Value,
    /// Whether all that differs between the two is this write's doing.
    pub is_exact: bool,
    /// As far as it was known at once.
    pub effect: Effect,
}

impl Sighting {
    pub(super) fn is(&self, verb: Verb) -> bool {
        self.action == Action::Known(verb)
    }

    /// A conflict or a throttled request is part of healthy work. So is making an object again while its namespace is
    /// being emptied, which ends when the controller's own object goes.
    pub(super) fn is_futile(&self) -> bool {
        let is_too_late = |refusal: &Status| refusal.causes.iter().any(|it| it.reason == "NamespaceTerminating");
        self.refusal.as_ref().is_some_and(|refusal| !is_too_late(refusal)) && !matches!(self.status, 409 | 429)
    }

    /// The server books others' requests in a status, such as a quota's usage, and a controller then counts afresh.
    pub(super) fn is_booking(&self) -> bool {
        self.writer == "system:apiserver" && self.subresource == "status"
    }

    pub(super) fn lists_endpoints(&self) -> bool {
        matches!((self.target.group(), &*self.target.kind), ("", "Endpoints") | ("discovery.k8s.io", "EndpointSlice"))
    }

    /// Whether it is a patch with kubectl, and `earlier` came from the same user's kubectl. Each subcommand has its own
    /// field manager, but `rollout undo` after `rollout restart` is one person's change of mind.
    pub(super) fn takes_back(&self, earlier: &Self) -> bool {
        let [user, earlier_user] = [self, earlier].map(|it| {
            let is_kubectl = it.manager == "kubectl" || it.manager.starts_with("kubectl-");
            it.writer.strip_suffix(it.manager.as_str()).filter(|_| is_kubectl)
        });
        user.is_some() && user == earlier_user && !self.is(Verb::Update) && !self.is_watched
    }
}

impl Seen {
    /// In the form that the causes of a replay take.
    pub(super) fn to_write(&self) -> Write {
        let Sighting { event, action, target, manager, status, refusal, request, trail, .. } = self.sighting.clone();
        let [before, after] = [&self.before, &self.after].map(|it| it.is_set().then(|| Object::from_value(it.clone())));
        let result = refusal.map_or_else(|| Ok(after.clone().unwrap_or_default()), Err);
        let answer = Answer { status, result, before, after, trail, warnings: Vec::new(), consequences: Vec::new() };
        let request = Request::new(action.nearest_verb(), target, manager, request);
        Write { event, reconcile: None, by_operator: true, request, answer }
    }
}
