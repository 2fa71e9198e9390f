//! Small checks that many kinds share.

use std::collections::BTreeSet;

use reconcile_sim_tree::Value;

use crate::validation::check::Check;
use crate::validation::field::At;
use crate::validation::names::Format;

pub(super) const PROTOCOLS: &[&str] = &["SCTP", "TCP", "UDP"];

/// An enum that may be left out.
pub(super) fn optional_enum(field: At, allowed: &[&str]) {
    if field.is_set() {
        field.one_of(allowed);
    }
}

/// An enum that must be given.
pub(super) fn required_enum(field: At, allowed: &[&str]) {
    if let Some(field) = field.required() {
        field.one_of(allowed);
    }
}

pub(super) fn optional(field: At, format: Format) {
    if field.is_set() {
        field.is(format);
    }
}

pub(super) fn at_most_bytes(text: At, most: usize) {
    if text.str().len() > most {
        text.too_long(most);
    }
}

pub(super) fn require_all(parent: At, fields: &[&str]) {
    for field in fields {
        parent.field(field).required();
    }
}

/// The items of a list that an earlier item equals, in the part that `key` picks.
pub(super) fn repeats<'a, K: Ord>(list: &'a At<'a>, key: impl Fn(&'a Value) -> K) -> impl Iterator<Item = At<'a>> {
    let mut seen = BTreeSet::new();
    let may_repeat = list.items().len() > 1;
    list.each().filter(move |item| may_repeat && !seen.insert(key(item.value)))
}

/// Reports each item whose `field` is set and is that of an earlier item.
pub(super) fn distinct_by(list: At, field: &str) {
    for item in repeats(&list, |item| &item[field]).filter(|item| !item[field].is_zero()) {
        item.field(field).duplicate();
    }
}

pub(super) fn distinct(list: At) {
    repeats(&list, |item| item).for_each(|item| item.duplicate());
}

/// A list in which `*` stands for everything, and so must stand alone.
pub(super) fn lone_wildcard(list: At) {
    if list.items().len() > 1 && list.contains("*") {
        list.invalid("'*' must be the only item");
    }
}

/// An immutable field whose change the real server calls forbidden.
pub(super) fn change_is_forbidden(check: &Check, path: &str) {
    if check.changes(path) {
        check.object.field(path).forbidden("field is immutable");
    }
}

/// An immutable field whose change the real server reports under another path.
pub(super) fn immutable_as(check: &Check, path: &str, reported: &str) {
    if check.changes(path) {
        check.object.field(reported).invalid(format_args!("{path}: field is immutable"));
    }
}
