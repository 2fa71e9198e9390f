//! The public face of a live session's outcome.

use reconcile_sim_live::{Ending, Outcome};
use reconcile_sim_simulator::OPERATOR;

use crate::{Error, Finding};

/// What a [`Cluster`](super::Cluster) made of the operator.
#[derive(Debug, Clone)]
pub struct Verdict {
    fixed_point: bool,
    writes: usize,
    findings: Vec<Finding>,
    unserved: Vec<String>,
    warnings: Vec<String>,
}

impl Verdict {
    pub(super) fn new(outcome: Outcome) -> Result<Self, Error> {
        let fixed_point = outcome.is_fixed_point();
        let Outcome { ending, findings, counts, unserved, mut warnings, summary, .. } = outcome;
        let unserved: Vec<_> = unserved.iter().map(ToString::to_string).collect();
        if let Ending::Failed(error) = ending {
            return Err(Error([vec![error.to_string()], unserved].concat().join("; ")));
        }
        warnings.extend(summary.cautions());
        let findings = findings.into_iter().map(|finding| Finding::new(finding, "cluster", OPERATOR)).collect();
        Ok(Self { fixed_point, writes: counts.writes, findings, unserved, warnings })
    }

    /// Whether it stopped writing in time, and no write keeps coming back.
    pub fn fixed_point(&self) -> bool {
        self.fixed_point
    }

    /// How many writes it has sent, refused and no-op ones too, but not those to Leases and Events.
    pub fn writes(&self) -> usize {
        self.writes
    }

    /// What it got wrong. A finding's event is the number of the step in which it showed.
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The requests that the fake could not serve, and what it did not model, worded for people.
    pub fn unserved(&self) -> &[String] {
        &self.unserved
    }

    /// What is no finding, but may mean that the test shows less than it seems to, worded for people: a resource that is not
    /// ready, a write that was refused, or nudges that woke nothing.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Asserts a fixed point with no findings.
    ///
    /// # Panics
    ///
    /// With each finding, its cause and its fix.
    #[track_caller]
    pub fn assert_clean(&self) {
        let told: Vec<_> = self.findings.iter().map(ToString::to_string).collect();
        assert!(told.is_empty(), "{}", told.join("\n"));
        assert!(self.fixed_point, "the operator never stopped writing");
    }
}
