//! The rows that a [`Reader`](crate::Reader) gives.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::Course;
use reconcile_sim_simulator::{Action, Effect};
use reconcile_sim_tree::Value;

/// A run, with the columns of the `runs` view.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct StoredRun {
    pub number: i64,
    pub trace: String,
    pub strategy: Option<String>,
    pub writer: Option<String>,
    pub kubernetes: String,
    pub fixed_point: bool,
    pub finished: bool,
    /// An unfinished audit lacks some of the writes before it.
    pub last_seq: Option<usize>,
}

impl StoredRun {
    /// Whoever was judged.
    pub fn judged(&self) -> &str {
        self.strategy.as_deref().or(self.writer.as_deref()).unwrap_or_default()
    }
}

/// A write, with the columns of the `writes` view.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct StoredWrite {
    pub run: i64,
    pub seq: usize,
    pub event: usize,
    /// The event's name, which a reader of the run's summary may fill in.
    pub step: Option<String>,
    pub reconcile: Option<usize>,
    /// RFC 3339, if a real clock timed it.
    pub time: Option<String>,
    pub by_operator: bool,
    /// The writer if one is known, and else the field manager.
    pub manager: String,
    pub audit_id: Option<String>,
    pub verb: Action,
    pub subresource: Option<String>,
    pub object: Target,
    pub status: u16,
    /// The server's message, if it refused.
    pub refusal: Option<String>,
    /// Whether it is known to have stored something.
    pub changed: bool,
    pub effect: Effect,
    pub request: Value,
    pub patch: Value,
}

/// A finding, or a note, which has no id.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct StoredFinding {
    pub run: i64,
    /// Only a finding has one.
    pub id: Option<String>,
    pub code: String,
    pub event: usize,
    pub object: Target,
    pub fields: Vec<StoredField>,
    /// The writes that prove it, by `seq`.
    pub proofs: Vec<usize>,
}

/// One field of a finding or a note.
#[derive(Debug, Clone)]
#[allow(missing_docs)]
pub struct StoredField {
    pub path: String,
    /// The mechanism's name, which fields with a common cause share.
    pub reason: String,
    pub cause: String,
    pub fix: String,
    /// A note has none, and nor has a cause that concerns the whole object.
    pub course: Option<Course>,
}

pub(crate) fn encode_course(Course { wanted, before, stages, stored }: Course) -> Value {
    let stages = Value::list(stages.into_iter().map(|(name, value)| Value::list([name.into(), value])));
    Value::map([("wanted", wanted), ("before", before), ("stages", stages), ("stored", stored)])
}

pub(crate) fn decode_course(course: &Value) -> Course {
    let stage = |pair: &Value| Some((pair.items().first()?.str().into(), pair.items().get(1)?.clone()));
    Course {
        wanted: course["wanted"].clone(),
        before: course["before"].clone(),
        stages: course["stages"].items().iter().filter_map(stage).collect(),
        stored: course["stored"].clone(),
    }
}
