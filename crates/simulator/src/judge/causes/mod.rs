//! Why each field went wrong, and what to do about it.

mod drift;
mod loops;
mod refusal;

use reconcile_sim_tree::{FieldPath, Value};

pub(super) use self::drift::Outcome;
pub(crate) use self::refusal::refusal;
use super::Subject;
use crate::wording::Wording;

impl Subject<'_> {
    pub(super) fn show(&self, path: &FieldPath, value: &Value) -> String {
        self.wording().show(path, value)
    }

    pub(super) fn change(&self, path: &FieldPath, old: &Value, new: &Value) -> String {
        self.wording().change(path, old, new)
    }

    fn wording(&self) -> Wording {
        Wording { is_secret: self.version.resource.is("Secret") }
    }
}
