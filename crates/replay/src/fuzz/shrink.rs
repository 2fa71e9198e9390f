//! Takes away from a failing history, greedily, for as long as it fails in the same way and stays as valid as it was.
//!
//! It works on the events and not on the plan that they came from, since each step of a plan depends on those before.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::{ObjectId, Target};
use reconcile_sim_simulator::strategy::Broken;
use reconcile_sim_simulator::{Event, Finding, History, Run, Timing};
use reconcile_sim_tree::{Step, Value};

use crate::generate::flaws_of;
use crate::parts;

/// A run, and the finding in it that is being looked for.
pub(super) struct Shown {
    pub(super) finding: Finding,
    pub(super) run: Run,
}

/// There is no result if the history does not fail to begin with.
pub(super) fn shrink(
    history: History,
    show: impl Fn(&History) -> Result<Option<Shown>, Broken>,
) -> Result<Option<(History, Shown)>, Broken> {
    let Some(shown) = show(&history)? else { return Ok(None) };
    let mut best = Shrinker { flaws: flaws_of(&history), history, shown, show };
    loop {
        let before = best.history.clone();
        best.drop_objects()?;
        best.drop_events()?;
        best.drop_parts()?;
        if best.history == before {
            return Ok(Some((best.history, best.shown)));
        }
    }
}

struct Shrinker<F> {
    history: History,
    shown: Shown,
    flaws: usize,
    show: F,
}

impl<F: Fn(&History) -> Result<Option<Shown>, Broken>> Shrinker<F> {
    /// Returns whether the cut was kept.
    fn attempt(&mut self, cut: impl FnOnce(&mut Vec<Event>)) -> Result<bool, Broken> {
        let mut history = self.history.clone();
        cut(&mut history.events);
        if history == self.history {
            return Ok(false);
        }
        let flaws = flaws_of(&history);
        if flaws > self.flaws {
            return Ok(false);
        }
        // A new warning means that another writer is now refused, or that a field is now unknown.
        let shown = (self.show)(&history)?.filter(|it| it.run.warnings.len() <= self.shown.run.warnings.len());
        let Some(shown) = shown else { return Ok(false) };
        (self.history, self.shown, self.flaws) = (history, shown, flaws);
        Ok(true)
    }

    fn drop_events(&mut self) -> Result<(), Broken> {
        let last = self.shown.finding.event;
        self.attempt(|events| events.truncate(last + 1))?;
        for index in (0..self.history.events.len()).rev() {
            if !self.attempt(|events| drop(events.remove(index)))? {
                self.attempt(|events| make_plainer(&mut events[index]))?;
            }
        }
        // Some go only together, such as a change and the one that takes it back.
        for second in (1..self.history.events.len()).rev() {
            for first in 0..second {
                if self.attempt(|events| [second, first].into_iter().for_each(|index| drop(events.remove(index))))? {
                    return self.drop_events();
                }
            }
        }
        Ok(())
    }

    fn drop_objects(&mut self) -> Result<(), Broken> {
        for object in self.objects() {
            self.attempt(|events| events.retain_mut(|event| outlasts(event, &object)))?;
        }
        Ok(())
    }

    /// First from every version of an object at once, which keeps the differences between them, and then from each.
    fn drop_parts(&mut self) -> Result<(), Broken> {
        for object in self.objects() {
            self.drop_parts_of(|_, of| of == Some(&object))?;
        }
        for position in 0..bodies(&mut self.history.events).count() {
            self.drop_parts_of(|at, _| at == position)?;
        }
        Ok(())
    }

    fn drop_parts_of(&mut self, is_chosen: impl Fn(usize, Option<&ObjectId>) -> bool) -> Result<(), Broken> {
        let is_chosen = &is_chosen;
        let mut tried: Option<Vec<Step>> = None;
        // The paths are listed again after each cut, which takes some away and moves the later items of a list up.
        'listing: loop {
            let paths: BTreeSet<_> = chosen(&mut self.history.events, is_chosen).flat_map(|it| parts::of(it)).collect();
            for path in paths {
                if tried.as_ref().is_some_and(|tried| path <= *tried) {
                    continue;
                }
                let cut = |events: &mut Vec<_>| chosen(events, is_chosen).for_each(|it| drop(parts::remove(it, &path)));
                if self.attempt(cut)? {
                    continue 'listing;
                }
                tried = Some(path);
            }
            return Ok(());
        }
    }

    fn objects(&mut self) -> BTreeSet<ObjectId> {
        bodies(&mut self.history.events).filter_map(|(object, _)| object).collect()
    }
}

fn make_plainer(event: &mut Event) {
    if let Event::Write(_, timing) = event {
        *timing = Timing::Once;
    }
}

/// Takes an object out of an event, and returns whether anything is left.
fn outlasts(event: &mut Event, object: &ObjectId) -> bool {
    match event {
        Event::Deploy(manifests) => {
            manifests.retain(|manifest| Target::of(manifest).id() != *object);
            !manifests.is_empty()
        }
        Event::Undeploy(targets) => {
            targets.retain(|target| target.id() != *object);
            !targets.is_empty()
        }
        Event::Write(request, _) => request.target.id() != *object,
        Event::Fault(_, target) => target.id() != *object,
        Event::Redeploy | Event::Webhook(_) | Event::Switch(_) => true,
    }
}

/// Every manifest, request body and webhook patch, with the object that it is for.
fn bodies(events: &mut [Event]) -> impl Iterator<Item = (Option<ObjectId>, &mut Value)> {
    events.iter_mut().flat_map(|event| match event {
        Event::Deploy(manifests) => manifests.iter_mut().map(|it| (Some(Target::of(it).id()), it)).collect(),
        Event::Write(request, _) => vec![(Some(request.target.id()), &mut request.body)],
        Event::Webhook(webhook) => vec![(None, &mut webhook.patch)],
        _ => Vec::new(),
    })
}

fn chosen(
    events: &mut [Event],
    is_chosen: impl Fn(usize, Option<&ObjectId>) -> bool,
) -> impl Iterator<Item = &mut Value> {
    let bodies = bodies(events).enumerate();
    bodies.filter_map(move |(position, (object, body))| is_chosen(position, object.as_ref()).then_some(body))
}
