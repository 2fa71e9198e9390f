//! The operator's writes, as the manifests that it wanted.

use reconcile_sim_apiserver::Verb;
use reconcile_sim_simulator::{Action, Event, Source, WriteRecord};
use reconcile_sim_tree::Value;

use super::Translator;
use super::caveats::{
    ADMITTED, ADOPTED, ADOPTED_WHOLE, CARRIED, DEFAULTS, KEEPS_CHANGING, PATCHED, RESET, UNOWNED, WANTS_REFUSED,
};
use crate::import::manifest::{owned_part, with_changes, without_defaults};

/// As many changes as make a `hot-loop` in an audit.
const MOST_DEPLOYS_IN_A_ROW: usize = 10;

impl Translator<'_> {
    pub(super) fn own_write(&mut self, record: &WriteRecord, is_creation: bool, before: &Value, sent: &Value) {
        let is_apply = record.is(Verb::Apply) && record.subresource.is_empty() && record.request.is_map();
        let wanted = if is_apply {
            self.content(&record.request)
        } else if is_creation {
            self.as_created(record, sent)
        } else {
            self.revised(record, before, sent)
        };
        if record.status >= 400 {
            self.assume(WANTS_REFUSED);
        } else {
            self.known.wanted = wanted.clone();
        }
        self.deploy(wanted, is_apply);
    }

    fn as_created(&mut self, record: &WriteRecord, sent: &Value) -> Value {
        let least = if record.request.is_map() {
            without_defaults(sent, &Value::Null, self.resource)
        } else {
            self.portable(sent)
        };
        if least != *sent {
            self.assume(DEFAULTS);
        }
        if record.response.is_map()
            && let Some(fresh) = self.catalog.fresh_install(&least)
        {
            let [expected, answered] = [&fresh.stored, &record.response].map(|it| self.portable(&self.content(it)));
            if expected != answered {
                self.assume(ADMITTED);
            }
        }
        least
    }

    /// What the operator wants, now that it has asked for `sent` in place of `before`.
    fn revised(&mut self, record: &WriteRecord, before: &Value, sent: &Value) -> Value {
        if self.known.wanted.is_null() {
            self.known.wanted = self.adopted(before, &record.response);
        }
        let is_whole = matches!(record.action, Action::Known(Verb::Update) | Action::Change);
        if !is_whole || record.subresource == "scale" {
            self.assume(PATCHED);
            let unnamed = if is_whole { before.clone() } else { without_named(before, &record.request) };
            return with_changes(&self.known.wanted, &unnamed, sent, &self.resource.ty);
        }
        let wanted = with_changes(&self.known.wanted, before, sent, &self.resource.ty);
        self.assume(CARRIED);
        let mut least = without_defaults(&wanted, &self.known.wanted, self.resource);
        // A watch cannot tell a patch to the default from an update that leaves the field out.
        if record.source == Source::Watch && self.known.is_changed_by_others {
            let with_resets = without_defaults(&wanted, &overwritten(&self.known.wanted, before, sent), self.resource);
            if with_resets != least {
                self.assume(RESET);
            }
            least = with_resets;
        }
        if least != wanted {
            self.assume(DEFAULTS);
        }
        least
    }

    /// The operator's part of an object that the log does not show it creating.
    pub(super) fn adopted(&mut self, live: &Value, stored: &Value) -> Value {
        self.assume(DEFAULTS);
        let whole = self.portable(live);
        if stored.at("metadata.managedFields").is_zero() {
            self.assume(UNOWNED);
            return whole;
        }
        let part = owned_part(&whole, stored, |manager| self.managers.contains(manager), &self.resource.ty);
        let is_valid =
            self.catalog.fresh_install(&part).is_some_and(|fresh| !self.resource.refuses(&fresh.stored, None));
        self.assume(if is_valid { ADOPTED } else { ADOPTED_WHOLE });
        if is_valid { part } else { whole }
    }

    /// An exact manifest is one that the log shows as it was written.
    pub(super) fn deploy(&mut self, wanted: Value, is_exact: bool) {
        let is_reaction = std::mem::take(&mut self.known.is_changed_by_others);
        let last = self.known.deploy.map(|index| &mut self.output.events[index].1);
        let meaning = |manifest: &Value| self.resource.with_defaults(manifest).unwrap_or_else(|_| manifest.clone());
        match last {
            // A default that the operator now spells out is one that it wanted all along.
            Some(Event::Deploy(last)) if last[0] == wanted || (!is_exact && meaning(&last[0]) == meaning(&wanted)) => {
                last[0] = wanted;
                // Another's write starts a reconcile by itself.
                if !is_reaction {
                    self.push_event(Event::Redeploy);
                }
            }
            _ => {
                let follows_deploy = matches!(self.output.events.last(), Some((_, Event::Deploy(_))));
                self.known.deploys_in_a_row = if follows_deploy { self.known.deploys_in_a_row + 1 } else { 1 };
                if self.known.deploys_in_a_row > MOST_DEPLOYS_IN_A_ROW {
                    self.assume(KEEPS_CHANGING);
                }
                self.known.deploy = Some(self.output.events.len());
                self.push_event(Event::Deploy(vec![wanted]));
            }
        }
    }
}

/// `wanted`, with each single value outside lists that `after` holds in place of another in `before`.
fn overwritten(wanted: &Value, before: &Value, after: &Value) -> Value {
    let mut all = if wanted.is_map() { wanted.clone() } else { Value::EMPTY_MAP };
    for (key, new) in after.entries() {
        let Some(old) = before.get(key).filter(|old| *old != new && !new.is_list()) else { continue };
        all.insert(key, if new.is_map() { overwritten(&wanted[key.as_str()], old, new) } else { new.clone() });
    }
    all
}

/// `object` without the single values that a patch names: its sender wants those even if they are there already.
fn without_named(object: &Value, patch: &Value) -> Value {
    let mut rest = object.clone();
    for (key, named) in patch.entries().iter().filter(|(key, _)| object.get(key).is_some()) {
        match named {
            Value::Map(_) => rest.insert(key, without_named(&object[key.as_str()], named)),
            Value::Null | Value::List(_) => {}
            _ => {
                rest.remove(key);
            }
        }
    }
    rest
}
