//! Objects as people name them on the command line.

use std::ops::ControlFlow;

use reconcile_sim_apiserver::Target;
use reconcile_sim_journal::{Reader, Selector, Step, WriteFilter};

use crate::error::Error;

pub(crate) const OBJECT: &str = Selector::FORM;

const MOST_LISTED: usize = 8;

/// As it was given, but for the group.
pub(crate) fn spell_selector(Selector { kind, namespace, name, .. }: &Selector) -> String {
    [Some(kind), namespace.as_ref(), name.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>().join("/")
}

/// As a [`Selector`] is typed.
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
