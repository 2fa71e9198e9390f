//! Lists, and lists as sets.

use std::cmp::Ordering;

use super::or_fail;
use crate::cel::operators::{arithmetic, compare, every, position};
use crate::cel::{Budget, Outcome, Val, failed, no_overload};

pub(super) fn call(name: &str, operands: &[Val], budget: &Budget) -> Option<Outcome> {
    if let ("lists.range", [Val::Int(count)]) = (name, operands) {
        return Some(budget.allocate_items((*count).try_into().unwrap_or(0)).map(|()| Val::list(0..*count)));
    }
    let (Val::List(list), arguments) = operands.split_first()? else { return None };
    Some(budget.work(list.items.len()).and_then(|()| on_items(name, &list.items, arguments, budget)))
}

fn on_items(name: &str, items: &[Val], arguments: &[Val], budget: &Budget) -> Outcome {
    let index = |found: Option<usize>| found.map_or(Val::Int(-1), Val::count);
    let has = |list: &[Val], item| Ok(position(item, list.iter(), budget)?.is_some());
    Ok(match (name, arguments) {
        ("isSorted", []) => every(items.windows(2).map(|pair| Ok(compare(&pair[0], &pair[1])?.is_le())))?.into(),
        ("sum", []) if items.is_empty() => Val::Int(0),
        ("sum", []) => items[1..].iter().try_fold(items[0].clone(), |sum, item| arithmetic("+", &sum, item, budget))?,
        ("min" | "max", []) => {
            let Some(mut best) = items.first() else { return failed(format!("{name} called on empty list")) };
            for item in items {
                if compare(item, best)? == if name == "min" { Ordering::Less } else { Ordering::Greater } {
                    best = item;
                }
            }
            best.clone()
        }
        ("indexOf", [value]) => index(position(value, items.iter(), budget)?),
        ("lastIndexOf", [value]) => {
            index(position(value, items.iter().rev(), budget)?.map(|back| items.len() - 1 - back))
        }
        ("join", [] | [Val::String(_)]) => {
            let separator = arguments.first().and_then(Val::as_str).unwrap_or_default();
            let Some(texts) = items.iter().map(Val::as_str).collect::<Option<Vec<_>>>() else { return no_overload() };
            budget.allocate(texts.iter().map(|text| text.len() + separator.len()).sum())?;
            texts.join(separator).into()
        }
        ("sets.contains", [Val::List(other)]) => every(other.items.iter().map(|item| has(items, item)))?.into(),
        ("sets.intersects", [Val::List(other)]) => {
            (!every(other.items.iter().map(|item| Ok(!has(items, item)?)))?).into()
        }
        ("sets.equivalent", [Val::List(other)]) => {
            let ours = items.iter().map(|item| has(&other.items, item));
            every(ours.chain(other.items.iter().map(|item| has(items, item))))?.into()
        }
        ("sort", []) => sorted_by(items.iter().map(|item| (item.clone(), item.clone())).collect())?,
        ("reverse", []) => Val::list(items.iter().rev().cloned()),
        ("slice", [Val::Int(start), Val::Int(end)]) => {
            let part = usize::try_from(*start)
                .ok()
                .zip(usize::try_from(*end).ok())
                .and_then(|(start, end)| items.get(start..end));
            or_fail(part.map(|part| Val::list(part.iter().cloned())), "cannot slice the list so")?
        }
        ("distinct", []) => {
            let mut kept = Vec::new();
            for item in items {
                if position(item, kept.iter(), budget)?.is_none() {
                    kept.push(item.clone());
                }
            }
            Val::list(kept)
        }
        ("flatten", []) => Val::list(flattened(items, 1, budget)?),
        ("flatten", [Val::Int(depth @ 0..)]) => Val::list(flattened(items, *depth, budget)?),
        ("flatten", [Val::Int(_)]) => return failed("level must be non-negative"),
        _ => return no_overload(),
    })
}

/// Each item comes with its key. All keys must be of one type that has an order.
pub(in crate::cel) fn sorted_by(mut pairs: Vec<(Val, Val)>) -> Outcome {
    for (_, key) in &pairs {
        compare(key, key)?;
        if key.type_name() != pairs[0].1.type_name() {
            return failed("list elements must have the same type");
        }
    }
    pairs.sort_by(|a, b| compare(&a.1, &b.1).unwrap_or(Ordering::Equal));
    Ok(Val::list(pairs.into_iter().map(|(item, _)| item)))
}

fn flattened(items: &[Val], depth: i64, budget: &Budget) -> Outcome<Vec<Val>> {
    budget.allocate_items(items.len())?;
    let mut flat = Vec::new();
    for item in items {
        match item {
            Val::List(inner) if depth > 0 => flat.extend(flattened(&inner.items, depth - 1, budget)?),
            _ => flat.push(item.clone()),
        }
    }
    Ok(flat)
}
