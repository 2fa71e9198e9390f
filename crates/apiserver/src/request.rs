//! What is sent to the server, and what comes back.

use std::fmt;
use std::sync::Arc;

use reconcile_sim_tree::{Text, Value};

use crate::{Decision, Object, Status, Subresource, Target, User};

/// The ways to write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Verb {
    Create,
    Update,
    MergePatch,
    StrategicPatch,
    JsonPatch,
    Apply,
    Delete,
}

impl Verb {
    /// Every verb.
    pub const ALL: [Self; 7] = [
        Self::Create,
        Self::Update,
        Self::MergePatch,
        Self::StrategicPatch,
        Self::JsonPatch,
        Self::Apply,
        Self::Delete,
    ];

    /// The verb with this [`name`](Self::name).
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|verb| verb.name() == name)
    }

    /// Its name in traces and journals.
    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::MergePatch => "merge-patch",
            Self::StrategicPatch => "strategic-patch",
            Self::JsonPatch => "json-patch",
            Self::Apply => "apply",
            Self::Delete => "delete",
        }
    }

    /// The kind of its options, such as `PatchOptions`.
    pub fn options_kind(self) -> &'static str {
        match self {
            Self::Create => "CreateOptions",
            Self::Update => "UpdateOptions",
            Self::Delete => "DeleteOptions",
            Self::MergePatch | Self::StrategicPatch | Self::JsonPatch | Self::Apply => "PatchOptions",
        }
    }
}

/// One write.
#[derive(Debug, Clone, PartialEq)]
pub struct Request {
    /// How to write.
    pub verb: Verb,
    /// What to write to. A create takes the name from its body.
    pub target: Target,
    /// The part to write to, if not the object itself.
    pub subresource: Option<Subresource>,
    /// The object or patch. For a delete it is the `DeleteOptions`, or null.
    pub body: Value,
    /// The field manager.
    pub manager: Text,
    /// Whether an apply takes the fields that it conflicts over.
    pub force: bool,
    /// Whether to answer without storing anything.
    pub dry_run: bool,
    /// Whether to refuse unknown fields, as `fieldValidation=Strict` does.
    pub strict: bool,
    /// Who sends it. Whether they may use its URL has been decided already.
    pub user: Arc<User>,
}

impl Request {
    /// The administrator's write to the object itself, with every option off.
    pub fn new(verb: Verb, target: Target, manager: impl Into<Text>, body: Value) -> Self {
        Self {
            verb,
            target,
            subresource: None,
            body,
            manager: manager.into(),
            force: false,
            dry_run: false,
            strict: false,
            user: User::administrator(),
        }
    }
}

/// What the server made of a write.
#[derive(Debug, Clone)]
pub struct Answer {
    /// The HTTP status.
    pub status: u16,
    /// The body of the response.
    pub result: Result<Object, Status>,
    /// The stored object before the request.
    pub before: Option<Object>,
    /// The stored object after it, which is `before` if the request was refused, changed nothing or was a dry run.
    pub after: Option<Object>,
    /// The new object as each stage left it, as far as the request got.
    pub trail: Vec<(Stage, Value)>,
    /// What the real server would send in `Warning` headers, and what this one could not model.
    pub warnings: Vec<Warning>,
    /// The permissions that it needed beyond that of its URL, such as to grant a role.
    pub decisions: Vec<Decision>,
    /// The writes that the server's own controllers then made, such as establishing a CRD.
    pub consequences: Vec<(Request, Answer)>,
}

impl Answer {
    /// A refusal that touched no object.
    pub fn refusal(status: Status) -> Self {
        Self {
            status: status.code,
            result: Err(status),
            before: None,
            after: None,
            trail: Vec::new(),
            warnings: Vec::new(),
            decisions: Vec::new(),
            consequences: Vec::new(),
        }
    }

    /// Whether anything stored differs afterwards, even managedFields alone.
    pub fn changed(&self) -> bool {
        self.before != self.after
    }
}

/// A remark that comes with an answer.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Warning {
    /// The request held a field that the kind does not have, at this path.
    UnknownField(String),
    /// The real server would have done something here that this one does not.
    NotModelled(String),
    /// Admission said this: a webhook, a policy or Pod Security.
    Webhook(String),
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::UnknownField(path) => write!(f, "unknown field {path:?}"),
            Self::NotModelled(what) => write!(f, "not modelled: {what}"),
            Self::Webhook(text) => f.write_str(text),
        }
    }
}

/// A step in the server's handling of a write.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stage {
    /// The request's body, or the stored object with the patch applied.
    Requested,
    /// Read as its Go type, or pruned by its CRD's schema.
    Decoded,
    /// Given its defaults.
    Defaulted,
    /// Changed by this built-in admission plugin.
    Admitted(&'static str),
    /// Seen by this webhook of a trace, or changed by this webhook of a stored configuration or this mutating policy.
    Webhook(Webhook),
    /// Given addresses, ports or generated labels.
    Allocated,
    /// Put through the kind's own create or update rules.
    Prepared,
    /// As a read would now give it.
    Stored,
}

/// A mutating admission webhook that merges a fixed patch into each object that it sees.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Webhook {
    /// A later webhook of the same name replaces this one.
    pub name: Text,
    /// The kinds that it sees.
    pub kinds: Vec<Text>,
    /// Whether it sees creates.
    pub on_create: bool,
    /// Whether it sees updates and patches.
    pub on_update: bool,
    /// A strategic merge patch for a built-in kind, else a JSON merge patch.
    pub patch: Value,
}
