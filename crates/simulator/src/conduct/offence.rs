//! A finding against a writer, with how often and when.

use jiff::Timestamp;
use reconcile_sim_tree::Text;

use crate::{Code, Finding};

/// All that one writer did wrong to one object in one way.
#[derive(Debug, Clone)]
pub struct Offence {
    /// Who did it.
    pub writer: Text,
    /// What, where and why. Its writes are the earliest few.
    pub finding: Finding,
    /// How many writes it took.
    pub count: usize,
    /// The time of the first.
    pub first: Timestamp,
    /// The time of the last.
    pub last: Timestamp,
    /// The other writer in a fight, or the one whose field was lost.
    pub rival: Option<Text>,
    /// The audit ID of one of the writes, or empty.
    pub reference: Text,
}

impl Offence {
    /// Writes a minute, if it went on for any time.
    pub fn rate(&self) -> Option<f64> {
        super::tally::rate(self.count, self.first, self.last)
    }
}

/// Whether none of them is a write that keeps coming back.
pub fn is_fixed_point<'a>(offences: impl IntoIterator<Item = &'a Offence>) -> bool {
    let repeats = |code| matches!(code, Code::Rejected | Code::Fight | Code::HotLoop | Code::NeedlessWrite);
    !offences.into_iter().any(|offence| repeats(offence.finding.code))
}
