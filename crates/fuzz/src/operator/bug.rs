//! What tells one failure of an operator from another.

use std::fmt;

use reconcile_sim_simulator::{Code, FieldReport, Finding, Reason};
use reconcile_sim_tree::{FieldPath, Step, Text};

use super::play::Played;

/// Fields that only lead to those that an operator sets one by one.
const HOLDERS: [&str; 6] = ["containers", "initContainers", "jobTemplate", "metadata", "spec", "template"];

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bug {
    pub(super) code: Code,
    pub(super) reason: Reason,
    pub(super) kind: Text,
    /// The field that was forgotten or refused, or the line that panicked. Empty where one mistake shows on any number of fields.
    place: String,
}

impl Bug {
    /// At least one, since a finding has a field.
    pub(super) fn all_of(finding: &Finding, played: &Played) -> Vec<Self> {
        let bug = |field: &FieldReport| {
            let place = match (finding.code, field.reason) {
                (Code::Crashed, _) => played.outcome.panic_place.clone().unwrap_or_default(),
                (_, Reason::NotSent | Reason::NotRemoved | Reason::Refused) => place_of(&field.path),
                _ => String::new(),
            };
            // One line of the source panics for any kind of input.
            let kind = if finding.code == Code::Crashed && !place.is_empty() {
                Text::default()
            } else {
                finding.object.kind.clone()
            };
            Self { code: finding.code, reason: field.reason, kind, place }
        };
        let count = if is_difference(finding.code) { finding.fields.len() } else { 1 };
        finding.fields.iter().take(count).map(bug).collect()
    }

    /// The finding that shows it, with only its own fields. Which field comes first, and so the reason, may change as a
    /// history shrinks. Pace alone may tell a loop from churn.
    pub(super) fn finding_in(&self, played: &Played) -> Option<Finding> {
        let repeats = |code| matches!(code, Code::HotLoop | Code::Churn);
        let is_alike = |other: &Self| {
            (other.code == self.code || (repeats(other.code) && repeats(self.code)))
                && (&other.kind, &other.place) == (&self.kind, &self.place)
        };
        played.outcome.findings.iter().find_map(|finding| {
            let bugs = finding.fields.iter().zip(Self::all_of(finding, played));
            let fields: Vec<_> = bugs.filter(|(_, bug)| is_alike(bug)).map(|(field, _)| field.clone()).collect();
            (!fields.is_empty()).then(|| Finding { fields, ..finding.clone() })
        })
    }

    /// Whether the two differ at most in their place.
    pub(super) fn is_sibling_of(&self, other: &Self) -> bool {
        (self.code, self.reason, &self.kind) == (other.code, other.reason, &other.kind)
    }
}

impl fmt::Display for Bug {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.code.name())?;
        if !self.kind.is_empty() {
            write!(f, " in a {}", self.kind)?;
        }
        if self.place.is_empty() { Ok(()) } else { write!(f, " at {}", self.place) }
    }
}

/// Whether findings of this code say that an object ended otherwise than it should have.
pub(super) fn is_difference(code: Code) -> bool {
    matches!(code, Code::MissedUpdate | Code::StaleField)
}

/// `.spec.template.spec.containers.resources` for any container's limits and requests.
fn place_of(path: &FieldPath) -> String {
    let names: Vec<_> = path.iter().filter_map(Step::field).collect();
    let holders = names.iter().take_while(|name| HOLDERS.contains(name)).count();
    names.iter().take(holders + 1).flat_map(|name| [".", name]).collect()
}
