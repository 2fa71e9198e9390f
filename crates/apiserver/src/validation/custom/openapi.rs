//! A value against the OpenAPI keywords of its schema.
//!
//! Upstream:
//! - `k8s.io/apiextensions-apiserver/pkg/apiserver/validation`: `ValidateCustomResource`,
//!   `ValidateCustomResourceUpdate`, `RatchetingSchemaValidator.ValidateUpdate`
//! - `k8s.io/kube-openapi/pkg/validation/validate`: `SchemaValidator.Validate`

use std::cell::Cell;
use std::cmp::Reverse;
use std::fmt::Display;

use reconcile_sim_tree::Value;

use super::keywords::INT_OR_STRING;
use super::walk::{OldItems, is_unchanged};
use crate::features::Feature;
use crate::names;
use crate::validation::field::{At, too_many};
use crate::{Cause, formats, pattern};

pub(super) fn check(at: At, old: Option<&Value>, schema: &Value) {
    Checker { root: at, visited: Cell::new(0) }.value(at, old, schema);
}

struct Checker<'a> {
    /// Where the real server reports that `allOf`, `anyOf`, `oneOf` or `not` does not hold.
    root: At<'a>,
    visited: Cell<usize>,
}

/// How a value fared against one of several schemas.
struct Attributes {
    faults: Vec<Cause>,
    visited: usize,
}

impl Checker<'_> {
    fn value(&self, at: At, old: Option<&Value>, schema: &Value) {
        if old.is_some_and(|old| is_unchanged(&at, old, schema)) {
            return;
        }
        self.visited.set(self.visited.get() + 1);
        check_type(at, schema);
        for (keyword, stated) in schema.entries() {
            match keyword.as_str() {
                "enum" => enumeration(at, stated),
                "allOf" | "anyOf" | "oneOf" | "not" if at.is_set() => self.combination(at, keyword, stated),
                _ => {}
            }
        }
        match at.value {
            Value::Int(_) | Value::Float(_) => {
                self.numeric_format(at, schema);
                number(at, schema);
            }
            Value::Text(text) => string(at, text, schema),
            Value::List(items) => {
                count(at, items.len(), &schema["minItems"], &schema["maxItems"]);
                let old_items = OldItems::new(old, schema);
                // The items of a default are spelled `default.[0]`.
                let list = if std::ptr::eq(at.value, self.root.value) { at.field("").holding(at.value) } else { at };
                list.each().for_each(|item| self.value(item, old_items.matching(item.value), &schema["items"]));
            }
            Value::Map(_) => self.object(at, old, schema),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn numeric_format(&self, at: At, schema: &Value) {
        let (ty, format, number) = (schema["type"].str(), schema["format"].str(), at.as_float().unwrap_or_default());
        let is_integer = at.as_int().is_some() || (number.fract() == 0.0 && number.abs() < i64::MAX as f64);
        let (fits, how) = match (ty, format) {
            ("integer", "int32") => {
                (is_integer && (i32::MIN.into()..=i32::MAX.into()).contains(&number), "with format int32")
            }
            ("integer", "int64") => (is_integer, "with format int64"),
            ("integer", _) => (is_integer, "(default format)"),
            ("number", "float") => ((number as f32).is_finite(), "with format float"),
            _ => return,
        };
        if !fits && at.server_has(Feature::NumericFormats) {
            self.root.invalid(format_args!("\"\": Checked value must be of type {ty} {how} in {at}"));
        }
    }

    fn object(&self, at: At, old: Option<&Value>, schema: &Value) {
        count(at, at.entries().len(), &schema["minProperties"], &schema["maxProperties"]);
        let (properties, others) = (&schema["properties"], &schema["additionalProperties"]);
        for (name, member) in at.members() {
            match properties.get(name).unwrap_or(others) {
                inner @ Value::Map(_) => self.value(member, old.and_then(|old| old.get(name)), inner),
                Value::Bool(false) => at.invalid(format_args!("{name:?}: {at}.{name} in body is a forbidden property")),
                _ => {}
            }
        }
        for name in schema["required"].items().iter().filter(|name| at.get(name.str()).is_none()) {
            at.field(name.str()).fail("FieldValueRequired", "Required value");
        }
    }

    fn combination(&self, at: At, keyword: &str, stated: &Value) {
        let schemas = if keyword == "not" { std::slice::from_ref(stated) } else { stated.items() };
        let attempt = |schema| {
            let before = self.visited.get();
            Attributes { faults: at.trial(|| self.value(at, None, schema)), visited: self.visited.get() - before }
        };
        let failures: Vec<_> = schemas.iter().map(attempt).filter(|attempt| !attempt.faults.is_empty()).collect();
        let passed = schemas.len() - failures.len();
        let wanted = match keyword {
            "allOf" if !failures.is_empty() => "validate all the schemas",
            "anyOf" if passed == 0 && !schemas.is_empty() => "validate at least one schema",
            "oneOf" if passed != 1 && !schemas.is_empty() => "validate one and only one schema",
            "not" if passed == 1 => "not validate the schema",
            _ => return,
        };
        self.root.invalid(format_args!("\"\": \"{at}\" must {wanted} ({keyword})"));
        if keyword == "allOf" {
            at.causes().extend(failures.into_iter().flat_map(|failure| failure.faults));
        } else if passed == 0 {
            // The schema that got furthest is likeliest to be the one that was meant.
            let closest = failures.into_iter().min_by_key(|failure| Reverse(failure.visited));
            at.causes().extend(closest.into_iter().flat_map(|failure| failure.faults));
        }
    }
}

fn wrong_type(at: At, wanted: &str, found: &str) {
    let message = format_args!("Invalid value: {found:?}: {at} in body must be of type {wanted}: {found:?}");
    at.fail("FieldValueTypeInvalid", message);
}

fn should(at: At, value: impl Display, rule: impl Display) {
    at.invalid(format_args!("{value}: {at} in body should {rule}"));
}

/// As exact as a float can be.
fn is_whole(number: f64) -> bool {
    const LARGEST_EXACT: f64 = 9_007_199_254_740_991.0;
    number.abs() <= LARGEST_EXACT && (number - number.round()).abs() <= 1e-9 * number.abs()
}

fn check_type(at: At, schema: &Value) {
    const EITHER: &str = "integer,string";
    let wanted = if schema[INT_OR_STRING].is_true() { EITHER } else { schema["type"].str() };
    let (found, also_fits) = match at.value {
        Value::Null => ("null", schema["nullable"].is_true()),
        Value::Bool(_) => ("boolean", false),
        Value::Int(_) => ("integer", matches!(wanted, "number" | EITHER)),
        Value::Float(number) => ("number", matches!(wanted, "integer" | EITHER) && is_whole(*number)),
        Value::Text(_) => ("string", wanted == EITHER),
        Value::List(_) => ("array", false),
        Value::Map(_) => ("object", false),
    };
    if found != wanted && !also_fits && !wanted.is_empty() {
        wrong_type(at, wanted, found);
    }
}

fn enumeration(at: At, allowed: &Value) {
    // Go converts the value to each candidate's type, which drops a fraction. Null matches nothing, not even itself.
    let matches = |candidate: &Value| match (at.value, candidate) {
        (Value::Null, _) => false,
        (Value::Float(number), Value::Int(candidate)) => *number as i64 == *candidate,
        (Value::Int(number), Value::Float(candidate)) => *number as f64 == *candidate,
        (value, candidate) => value == candidate,
    };
    if !allowed.is_zero() && !allowed.items().iter().any(matches) {
        let spelled: Vec<_> =
            allowed.items().iter().map(|it| it.as_str().map_or_else(|| it.to_string(), Into::into)).collect();
        let spelled: Vec<_> = spelled.iter().map(String::as_str).collect();
        at.causes().push(Cause::unsupported(at.to_string(), at.value, &spelled));
    }
}

fn number(at: At, schema: &Value) {
    let float = at.as_float().unwrap_or_default();
    // Against an integer, the real server cuts the fraction off a bound or a factor.
    let compare = |bound: f64| at.as_int().map_or(float.total_cmp(&bound), |int| int.cmp(&(bound as i64)));
    let bounds = [("minimum", "exclusiveMinimum", "greater", false), ("maximum", "exclusiveMaximum", "less", true)];
    for (keyword, exclusive, side, is_upper) in bounds {
        let Some(bound) = schema[keyword].as_float() else { continue };
        let (order, is_exclusive) = (compare(bound), schema[exclusive].is_true());
        if if order.is_eq() { is_exclusive } else { order.is_gt() == is_upper } {
            let or_equal = if is_exclusive { "" } else { " or equal to" };
            should(at, at.value, format_args!("be {side} than{or_equal} {bound}"));
        }
    }
    if let Some(factor) = schema["multipleOf"].as_float() {
        let divides = at.as_int().map_or(is_whole(float / factor), |int| int.checked_rem(factor as i64) == Some(0));
        if factor <= 0.0 || !divides {
            should(at, at.value, format_args!("be a multiple of {factor}"));
        }
    }
}

fn string(at: At, text: &str, schema: &Value) {
    let length = || text.chars().count() as i64;
    // Only the first of these three is reported.
    if let Some(most) = schema["maxLength"].as_int().filter(|most| length() > *most) {
        at.too_long(most.max(0) as usize);
    } else if let Some(least) = schema["minLength"].as_int().filter(|least| length() < *least) {
        should(at, at.value, format_args!("be at least {least} chars long"));
    } else if let Some(pattern) = schema["pattern"].as_str() {
        match &*pattern::compiled(pattern) {
            Some(regex) if regex.is_match(text) => {}
            Some(_) => should(at, at.value, format_args!("match '{pattern}'")),
            None => at.not_modelled(format_args!("the pattern '{pattern}' at {at}")),
        }
    }
    if let Some(format) = schema["format"].as_str() {
        let allows = match format {
            "k8s-short-name" if at.server_has(Feature::NameFormats) => Some(names::dns_label(text).is_ok()),
            "k8s-long-name" if at.server_has(Feature::NameFormats) => Some(names::dns_subdomain(text).is_ok()),
            _ => formats::allows(format, text),
        };
        match allows {
            Some(true) => {}
            Some(false) => wrong_type(at, format, text),
            None => at.not_modelled(format_args!("the format {format} at {at}")),
        }
    }
}

fn count(at: At, count: usize, least: &Value, most: &Value) {
    if (count as i64) < least.int() {
        should(at, count, format_args!("have at least {least} {}", if at.is_map() { "properties" } else { "items" }));
    }
    if most.as_int().is_some_and(|most| count as i64 > most) {
        at.fail("FieldValueTooMany", too_many(count, most.int()));
    }
}
