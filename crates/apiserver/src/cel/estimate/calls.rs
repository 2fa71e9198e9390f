//! The most that one call can cost, and how large its result can be.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/cel/library`: `CostEstimator.EstimateCallCost`
//! - `github.com/google/cel-go/checker`: `coster.functionCost`
//! - `github.com/google/cel-go/ext`: `estimateListCall`, `estimateSetsCost`

use super::NEW_LIST;
use super::size::{Place, Size};
use crate::cel::budget::{matching, reading, scaled};
use crate::cel::overloads::Overload;
use crate::cel::{Type, Val};

pub(super) struct Operand<'a> {
    pub(super) ty: &'a Type,
    pub(super) size: Option<Size>,
    pub(super) place: Place<'a>,
    pub(super) literal: Option<&'a Val>,
}

pub(super) fn estimate(name: &str, overload: &Overload, operands: &[Operand], minor: u32) -> (u64, Option<Size>) {
    let size = |index: usize| operands.get(index).and_then(|operand| operand.size).unwrap_or(Size::UNKNOWN);
    let constant = |index: usize| match operands.get(index)?.literal? {
        Val::Int(number) => Some(number.max(&0).unsigned_abs()),
        _ => None,
    };
    let takes = |index: usize| overload.operands.get(index).map_or("", Type::name);
    let (first, second) = (size(0), size(1));
    let item_size = || operands[0].place.item_size().unwrap_or(Size::UNKNOWN);
    let building = |factor: f64, size: Size| (scaled(size.max, factor).saturating_add(NEW_LIST + 1), Some(size));
    let cost = match (name, takes(0)) {
        ("url" | "jsonpatch.escapeKey" | "lowerAscii" | "upperAscii" | "substring" | "trim", _) => {
            return (reading(first.max), Some(first));
        }
        ("replace", _) => return (scaled(first.max, 0.2), Some(replaced(first, second, size(2)))),
        ("split", _) => return (scaled(first.max, 0.2), Some(Size::up_to(constant(2).unwrap_or(first.max)))),
        ("find" | "findAll", _) => return (matching(first.max, second.max), Some(Size::up_to(first.max))),
        ("join", _) => {
            let gaps = Size { min: first.min.saturating_sub(1), max: first.max.saturating_sub(1) };
            let items = if operands[0].ty.parameters().is_empty() { Size::default() } else { first.times(item_size()) };
            let joined = if operands.len() > 1 { items.plus(second.times(gaps)) } else { items };
            return (reading(joined.max), Some(joined));
        }
        ("bytes", "string") => return (reading(first.max), Some(Size { max: first.max.wrapping_mul(4), ..first })),
        ("string", "bytes") => return (reading(first.max), Some(Size { min: first.min / 4, ..first })),
        ("strings.quote", _) => {
            return (
                reading(first.max),
                Some(Size { min: first.min + 2, max: first.max.wrapping_mul(2).wrapping_add(2) }),
            );
        }
        ("+", "list") => return (1, Some(first.plus(second))),
        ("+", "string" | "bytes") => return (reading(first.plus(second).max), Some(first.plus(second))),
        ("slice", _) => {
            return building(
                1.0,
                Size::exactly(constant(2).unwrap_or(first.max).wrapping_sub(constant(1).unwrap_or(0))),
            );
        }
        ("lists.range", _) => return building(1.0, Size::exactly(constant(0).unwrap_or(u64::MAX))),
        ("reverse", _) => return building(1.0, first),
        ("flatten", _) if operands.len() == 1 => return building(1.0, first),
        ("flatten", _) => return building(constant(1).unwrap_or(u64::MAX) as f64, first),
        ("distinct", _) => return building(2.0, first.times(first)),
        ("sort", _) => return (sorting(first, &overload.result.parameters()[0]), Some(first.times(first))),

        ("isSorted" | "sum" | "max" | "min" | "indexOf" | "lastIndexOf", _) => {
            match operands[0].ty.parameters().first() {
                Some(item) if is_text(item) => first.max.saturating_mul(reading(item_size().max).saturating_add(1)),
                Some(_) => first.max,
                None => reading(first.max),
            }
        }
        ("sets.contains" | "sets.intersects", _) => scaled(first.times(second).max, 1.0).saturating_add(1),
        ("sets.equivalent", _) => scaled(first.times(second).max, 2.0).saturating_add(1),
        ("cidr" | "isIP" | "isCIDR" | "quantity" | "isQuantity" | "semver" | "isSemver" | "format", _)
        | ("ip", "string") => reading(first.max),
        ("ip.isCanonical", _) => scaled(first.max, 0.2),
        ("containsIP" | "containsCIDR", _) => {
            let parsing = if takes(1) == "string" { reading(second.max) } else { 0 };
            parsing.saturating_add(if name == "containsIP" { 4 } else { 7 })
        }
        ("validate", _) => scaled(reading(second.max), 32.0),
        ("startsWith" | "endsWith", _) => reading(second.max),
        ("contains", _) => reading(first.max).saturating_mul(reading(second.max)),
        ("matches", _) if overload.is_method || minor >= 37 => matching(first.max, second.max),
        ("in", _) if takes(1) == "list" => scaled(second.max, 1.0),
        ("==", _) if let Some(cost) = equality(&operands[0], &operands[1]) => cost,
        ("==" | "!=", _) | ("<" | "<=" | ">" | ">=", "string" | "bytes") => reading(first.max.min(second.max)),
        _ => 1,
    };
    (cost, None)
}

fn is_text(ty: &Type) -> bool {
    matches!(ty.name(), "string" | "bytes")
}

pub(super) fn sorting(size: Size, key: &Type) -> u64 {
    scaled(size.times(size).max, if is_text(key) { 2.1 } else { 2.0 }).saturating_add(NEW_LIST + 1)
}

/// Of Kubernetes' own types. Their `!=` has no such figure.
fn equality(left: &Operand, right: &Operand) -> Option<u64> {
    match Some(left.ty).filter(|ty| *ty == right.ty)?.name() {
        "net.IP" | "net.CIDR" | "kubernetes.Quantity" | "kubernetes.Semver" => Some(1),
        "kubernetes.NamedFormat" => Some(reading(64)),
        "kubernetes.URL" => Some(reading(right.size.map_or(1, |size| size.max))),
        _ => None,
    }
}

fn replaced(text: Size, old: Size, new: Size) -> Size {
    // The shortest match makes for the longest result, and the longest for the shortest.
    let bound = |length: u64, old: u64, new: u64, keeps_length: bool| match old {
        0 => length.saturating_add(1).saturating_mul(new).saturating_add(length),
        _ if keeps_length => length,
        _ => length.div_ceil(old).saturating_mul(new),
    };
    Size {
        min: bound(text.min, old.max, new.min, old.max <= new.min),
        max: bound(text.max, old.min, new.max, new.max <= old.min),
    }
}
