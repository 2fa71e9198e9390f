//! Ways to fill in what is unset.

use reconcile_sim_tree::Value;

/// Sets each dotted path that is unset.
pub(super) fn set_all<T: Into<Value>, const N: usize>(value: &mut Value, defaults: [(&str, T); N]) {
    for (path, default) in defaults {
        value.set_default(path, default);
    }
}

/// For a field that is printed even when it is zero.
pub(super) fn replace_zero(value: &mut Value, path: &str, default: impl Into<Value>) {
    if value.at(path).is_zero() {
        value.set(path, default);
    }
}

/// Gives the map at `to` the entries of the map at `from` that it lacks.
pub(crate) fn inherit_entries(value: &mut Value, to: &str, from: &Value) {
    for (key, entry) in from.entries() {
        if value.at(to).get(key).is_none() {
            value.make(to).insert(key, entry);
        }
    }
}
