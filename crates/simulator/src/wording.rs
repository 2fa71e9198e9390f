//! Values and changes as a cause words them.

use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::secrets;

const LONGEST_VALUE: usize = 60;

#[derive(Clone, Copy)]
pub(crate) struct Wording {
    /// Whether the object is a Secret.
    pub(crate) is_secret: bool,
}

impl Wording {
    /// A value in a few words, which are never a Secret's.
    pub(crate) fn show(self, path: &FieldPath, value: &Value) -> String {
        if value.is_null() {
            return "nothing".into();
        }
        let keys: Vec<_> = path.iter().map_while(Step::field).collect();
        if self.is_secret && (secrets::is_secret_part(&keys) || matches!(*keys, [] | ["metadata"])) {
            return "a secret value".into();
        }
        let text = value.to_string();
        if text.len() > LONGEST_VALUE && (value.is_map() || value.is_list()) {
            return format!("a {}", value.type_name());
        }
        if text.len() <= LONGEST_VALUE {
            text
        } else {
            format!("{}…", &text[..text.floor_char_boundary(LONGEST_VALUE)])
        }
    }

    /// "added this", "removed this" or "changed 3 to 4".
    pub(crate) fn change(self, path: &FieldPath, old: &Value, new: &Value) -> String {
        match (old.is_set(), new.is_set()) {
            (false, _) => "added this".into(),
            (_, false) => "removed this".into(),
            _ => format!("changed {} to {}", self.show(path, old), self.show(path, new)),
        }
    }
}
