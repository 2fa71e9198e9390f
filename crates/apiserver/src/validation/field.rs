//! A cursor into the object that is being validated. It spells its path only when it has a fault to report.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/util/validation/field`: `Path.String`, `Required`, `Invalid`, `Forbidden`, `Duplicate`,
//!   `NotSupported`, `TooLong`, `TooMany`

use std::cell::{RefCell, RefMut};
use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::ops::{Deref, RangeInclusive};

use reconcile_sim_tree::Value;

use super::names::{self, Format};
use crate::features::Feature;
use crate::{Cause, Kubernetes, Warning};

/// What validation found.
#[derive(Default)]
pub(crate) struct Report {
    /// Whose rules apply.
    pub(super) kubernetes: Kubernetes,
    pub(crate) causes: Vec<Cause>,
    pub(crate) warnings: Vec<Warning>,
}

#[derive(Clone, Copy)]
enum Hop<'a> {
    /// One field, or several joined by dots.
    Fields(&'a str),
    Key(&'a str),
    Index(usize),
}

/// A value and its place. It reads as the value, and an absent one is null.
#[derive(Clone, Copy)]
pub(super) struct At<'a> {
    pub(super) value: &'a Value,
    from: Option<(&'a At<'a>, Hop<'a>)>,
    report: &'a RefCell<Report>,
}

impl<'a> At<'a> {
    pub(super) fn root(value: &'a Value, report: &'a RefCell<Report>) -> Self {
        Self { value, from: None, report }
    }

    pub(super) fn kubernetes(&self) -> Kubernetes {
        self.report.borrow().kubernetes
    }

    /// Whether the server's version has this feature.
    pub(super) fn server_has(&self, feature: Feature) -> bool {
        self.kubernetes().has(feature)
    }

    /// The field at a dotted path.
    pub(super) fn field(&'a self, path: &'a str) -> Self {
        self.hop(self.value.at(path), Hop::Fields(path))
    }

    /// The same, if it is set.
    pub(super) fn given(&'a self, path: &'a str) -> Option<Self> {
        Some(self.field(path)).filter(|field| field.is_set())
    }

    pub(super) fn if_given(&self, path: &str, rules: impl FnOnce(At)) {
        if let Some(field) = self.given(path) {
            rules(field);
        }
    }

    /// A map's entry: `data[key]`.
    pub(super) fn key(&'a self, key: &'a str) -> Self {
        self.hop(&self.value[key], Hop::Key(key))
    }

    /// A list's items.
    pub(super) fn each(&'a self) -> impl Iterator<Item = Self> {
        self.value.items().iter().enumerate().map(|(index, item)| self.hop(item, Hop::Index(index)))
    }

    /// An object's fields, whose names may hold dots.
    pub(super) fn members(&'a self) -> impl Iterator<Item = (&'a str, Self)> {
        self.value.entries().iter().map(|(name, value)| (name.as_str(), self.hop(value, Hop::Fields(name))))
    }

    /// This place with another value, for where the real server reports a fault under a path that is not the value's.
    pub(super) fn holding(self, value: &'a Value) -> Self {
        Self { value, ..self }
    }

    pub(super) fn index(&'a self, index: usize) -> Self {
        self.hop(&self.value[index], Hop::Index(index))
    }

    fn hop(&'a self, value: &'a Value, hop: Hop<'a>) -> Self {
        Self { value, from: Some((self, hop)), report: self.report }
    }

    /// `message` must not quote a Secret's value.
    pub(super) fn fail(&self, reason: &'static str, message: impl Display) {
        self.report.borrow_mut().causes.push(Cause::new(self.to_string(), reason, message.to_string()));
    }

    pub(super) fn invalid(&self, why: impl Display) {
        self.fail("FieldValueInvalid", format_args!("Invalid value: {why}"));
    }

    /// The same after the value itself, which must be no Secret's. A map or a list is not spelled out.
    pub(super) fn invalid_value(&self, why: impl Display) {
        match self.value {
            Value::Map(_) => self.invalid(format_args!("{{...}}: {why}")),
            Value::List(_) => self.invalid(format_args!("[...]: {why}")),
            value => self.invalid(format_args!("{value}: {why}")),
        }
    }

    pub(super) fn forbidden(&self, why: impl Display) {
        self.fail("FieldValueForbidden", format_args!("Forbidden: {why}"));
    }

    pub(super) fn missing(&self, why: impl Display) {
        self.fail("FieldValueRequired", format_args!("Required value: {why}"));
    }

    pub(super) fn duplicate(&self) {
        self.fail("FieldValueDuplicate", format_args!("Duplicate value: {}", self.value));
    }

    pub(super) fn too_long(&self, most: usize) {
        self.fail(
            "FieldValueTooLong",
            format_args!("Too long: may not be more than {most} {}", if most == 1 { "byte" } else { "bytes" }),
        );
    }

    /// Every fault so far, anywhere in the object.
    pub(super) fn causes(&self) -> RefMut<'a, Vec<Cause>> {
        RefMut::map(self.report.borrow_mut(), |report| &mut report.causes)
    }

    /// Returns the faults that `check` finds, instead of reporting them.
    pub(super) fn trial(&self, check: impl FnOnce()) -> Vec<Cause> {
        let before = self.causes().len();
        check();
        self.causes().split_off(before)
    }

    /// Tells the user of a check that the real server makes here and this one cannot.
    pub(super) fn not_modelled(&self, what: impl Display) {
        self.report.borrow_mut().warnings.push(Warning::NotModelled(what.to_string()));
    }

    /// Reports a zero value. Returns the cursor if there is something to check further.
    pub(super) fn required(self) -> Option<Self> {
        if self.is_zero() {
            self.fail("FieldValueRequired", "Required value");
        }
        Some(self).filter(|field| !field.is_zero())
    }

    pub(super) fn required_as(self, format: Format) {
        if let Some(text) = self.required() {
            text.is(format);
        }
    }

    /// For a field that newer versions report as required when it is left out, and older ones by its other rules.
    pub(super) fn given_or_required(self, rules: impl FnOnce(At)) {
        if !self.server_has(Feature::RequiredByDeclaration) || self.required().is_some() {
            rules(self);
        }
    }

    /// What an address must be in a field that is older than the strict rules.
    pub(super) fn ip_format(&self) -> Format {
        if self.server_has(Feature::StrictIPCIDRValidation) { names::strict_ip_address } else { names::ip_address }
    }

    pub(super) fn is_ip(&self) {
        self.is(self.ip_format());
    }

    /// Applies `rules`, and says whether they found no fault.
    pub(super) fn passes(self, rules: impl FnOnce(At)) -> bool {
        let before = self.report.borrow().causes.len();
        rules(self);
        self.report.borrow().causes.len() == before
    }

    pub(super) fn one_of(&self, allowed: &[&str]) {
        if !allowed.contains(&self.str()) {
            self.causes().push(Cause::unsupported(self.to_string(), &self.str().into(), allowed));
        }
    }

    pub(super) fn within(&self, range: RangeInclusive<i64>) {
        if !range.contains(&self.int()) {
            self.invalid(format_args!(
                "{}: must be between {} and {}, inclusive",
                self.int(),
                range.start(),
                range.end()
            ));
        }
    }

    pub(super) fn not_negative(&self) {
        if self.int() < 0 {
            self.invalid(format_args!("{}: must be greater than or equal to 0", self.int()));
        }
    }

    pub(super) fn positive(&self) {
        if self.int() <= 0 {
            self.invalid(format_args!("{}: must be greater than 0", self.int()));
        }
    }

    pub(super) fn port_or_name(&self) {
        if self.as_str().is_some() { self.is(names::port_name) } else { self.within(1..=65535) }
    }

    /// Checks this list's length.
    pub(super) fn at_most(&self, most: usize) {
        if self.items().len() > most {
            self.fail("FieldValueTooMany", too_many(self.items().len(), most as i64));
        }
    }

    /// Checks this string.
    pub(super) fn is(&self, format: Format) {
        self.check_text(self.str(), format);
    }

    /// Checks another string, such as a key, and reports it here.
    pub(super) fn check_text(&self, text: &str, format: Format) {
        if let Err(why) = format(text) {
            self.invalid(format_args!("{text:?}: {why}"));
        }
    }

    /// Reports a value that is in `seen` already.
    pub(super) fn unique(&self, seen: &mut BTreeSet<Value>) {
        if !seen.insert(self.value.clone()) {
            self.duplicate();
        }
    }
}

pub(super) fn too_many(count: usize, most: i64) -> String {
    format!("Too many: {count}: must have at most {most} {}", if most == 1 { "item" } else { "items" })
}

impl Deref for At<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.value
    }
}

/// The path.
impl Display for At<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.from {
            None => Ok(()),
            Some((At { from: None, .. }, Hop::Fields(path))) => f.write_str(path),
            Some((parent, Hop::Fields(path))) => write!(f, "{parent}.{path}"),
            Some((parent, Hop::Key(key))) => write!(f, "{parent}[{key}]"),
            Some((parent, Hop::Index(index))) => write!(f, "{parent}[{index}]"),
        }
    }
}
