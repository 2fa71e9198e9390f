//! Objects as people name them on the command line.

use std::ops::ControlFlow;

use reconcile_sim_apiserver::Target;
use reconcile_sim_journal::{Reader, Selector, Step, WriteFilter};

use crate::error::Error;

pub(crate) const OBJECT: &str = "KIND[.GROUP]/[NAMESPACE/]NAME";

const MOST_LISTED: usize = 8;

/// The name may be left out too, for every object of a kind.
pub(crate) fn parse_selector(text: &str) -> Result<Selector, String> {
    let (kind, namespace, name) = match *text.split('/').collect::<Vec<_>>() {
        ref parts if parts.contains(&"") => return Err(format!("a part is empty; expected {OBJECT}")),
        [kind] => (kind, None, None),
        [kind, name] => (kind, None, Some(name)),
        [kind, namespace, name] => (kind, Some(namespace), Some(name)),
        _ => return Err(format!("expected {OBJECT}")),
    };
    let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
    let [group, namespace, name] = [group, namespace, name].map(|part| part.map(Into::into));
    Ok(Selector { kind: kind.into(), group, namespace, name })
}

/// As it was given, but for the group.
pub(crate) fn spell_selector(Selector { kind, namespace, name, .. }: &Selector) -> String {
    [Some(kind), namespace.as_ref(), name.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join("/")
}

/// As [`parse_selector`] takes it.
pub(crate) fn spell_object(object: &Target) -> String {
    object.to_string().replacen(' ', "/", 1)
}

/// The last write to any object that the selector names, in the given run or the newest that has one.
pub(crate) fn find_object(reader: &Reader, selector: &Selector, run: Option<i64>) -> Result<Step, Error> {
    let mut last = None;
    reader.walk_back(&WriteFilter { run, object: Some(selector.clone()), ..WriteFilter::default() }, 1, |step| {
        last = Some(step);
        ControlFlow::Break(())
    })?;
    if let Some(last) = last {
        return Ok(last);
    }
    let known = reader.objects(run, MOST_LISTED)?;
    let known: Vec<_> = known.iter().map(spell_object).collect();
    let (place, there) = run.map_or(("the journal".into(), "its newest run"), |run| (format!("run {run}"), "it"));
    let hint = if known.is_empty() { String::new() } else { format!("; {there} has {}", known.join(", ")) };
    Err(Error::NotFound(format!("{place} has no write to {}{hint}", spell_selector(selector))))
}
