//! Rows that are ready to be inserted.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Effect, Reason};
use reconcile_sim_tree::Text;

use super::bodies::{Bodies, BodyIndex};

/// The next rows of one run, which may be all of them.
#[derive(Clone, Default)]
pub(super) struct Batch {
    /// Set in the run's first batch.
    pub(super) beginning: Option<RunRow>,
    pub(super) bodies: Bodies,
    pub(super) events: Vec<BodyIndex>,
    pub(super) writes: Vec<WriteRow>,
    /// What a log's writes showed of earlier ones, by `seq`.
    pub(super) revealed_effects: Vec<(usize, Effect)>,
    pub(super) findings: Vec<FindingRow>,
    /// Set in the run's last batch.
    pub(super) summary: Option<BodyIndex>,
    pub(super) ending: Option<Ending>,
    /// In a log's last batch, the run of each writer with a finding. They have no writes of their own.
    pub(super) writer_runs: Vec<Batch>,
}

impl Batch {
    /// Roughly what it holds.
    pub(super) fn bytes(&self) -> usize {
        let fields = self.findings.iter().flat_map(|finding| &finding.fields);
        let fields = fields.map(|field| size_of::<FieldRow>() + field.path.len() + field.cause.len() + field.fix.len());
        size_of::<Self>() + size_of_val(self.writes.as_slice()) + self.bodies.bytes() + fields.sum::<usize>()
    }
}

#[derive(Clone, Default)]
pub(super) struct RunRow {
    pub(super) is_log: bool,
    pub(super) trace: String,
    pub(super) strategy: Option<String>,
    pub(super) writer: Option<String>,
    pub(super) kubernetes: String,
    /// A hash of the events, if there are any.
    pub(super) history: Option<[u8; 32]>,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Ending {
    pub(super) fixed_point: bool,
    pub(super) reads: usize,
    pub(super) dry_runs: usize,
}

#[derive(Clone)]
pub(super) struct WriteRow {
    pub(super) seq: usize,
    pub(super) event: usize,
    pub(super) reconcile: Option<usize>,
    pub(super) by_operator: bool,
    pub(super) manager: Text,
    pub(super) verb: &'static str,
    pub(super) subresource: Option<Text>,
    pub(super) object: Target,
    pub(super) status: u16,
    pub(super) refusal: Option<String>,
    pub(super) changed: Option<bool>,
    pub(super) request: BodyIndex,
    pub(super) patch: BodyIndex,
    pub(super) snapshot: Option<BodyIndex>,
    pub(super) time: Option<Text>,
    pub(super) writer: Option<Text>,
    pub(super) audit_id: Option<Text>,
}

/// A finding, or a note, which has no id and no proofs.
#[derive(Clone)]
pub(super) struct FindingRow {
    pub(super) id: Option<String>,
    pub(super) code: &'static str,
    pub(super) event: usize,
    pub(super) object: Target,
    pub(super) fields: Vec<FieldRow>,
    pub(super) proofs: Vec<usize>,
}

#[derive(Clone)]
pub(super) struct FieldRow {
    pub(super) path: String,
    pub(super) reason: Reason,
    pub(super) cause: String,
    pub(super) fix: String,
    pub(super) course: Option<BodyIndex>,
}
