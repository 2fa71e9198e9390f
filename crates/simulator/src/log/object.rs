//! What is known of one stored object, from the answers that a log has shown so far.

use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::Value;

use crate::{Effect, Source, Stored, WriteRecord};

const VERSION: &str = "metadata.resourceVersion";

#[derive(Default)]
pub(crate) struct LoggedObject {
    object: Value,
    /// Whether a write may have changed it unseen.
    is_stale: bool,
}

impl LoggedObject {
    /// Whether this write is to another object than the last was, although it has the same name.
    pub(crate) fn is_replaced_by(&self, write: &WriteRecord) -> bool {
        let [old, new] = [&self.object, &write.response].map(|object| object.at("metadata.uid"));
        write.is_creation() || (old.is_set() && new.is_set() && old != new)
    }

    /// Fills in the object before and after the next write, and its effect. `replicas` is where a scale's count lies in the
    /// object, if that is known.
    pub(crate) fn complete(&mut self, write: &mut WriteRecord, replicas: Option<&str>) {
        write.before = self.stored();
        if write.refusal.is_some() {
            write.effect = Effect::Refused;
            write.is_exact = true;
        } else {
            self.take_in(write, replicas);
        }
        write.after = self.stored();
    }

    fn stored(&self) -> Stored {
        if self.object.is_null() { Stored::Absent } else { Stored::Logged(self.object.clone()) }
    }

    fn take_in(&mut self, write: &mut WriteRecord, replicas: Option<&str>) {
        let is_current = !self.is_stale && !self.is_replaced_by(write);
        let known_version = if is_current { self.object.at(VERSION).as_str() } else { None };
        // An accepted update had the live version, so any other than the known one shows a write that the log lacks.
        let live_version = if write.sent_version.is_empty() { known_version } else { Some(&*write.sent_version) };
        let follows_known = write.is_creation() || (known_version.is_some() && live_version == known_version);

        let response = &write.response;
        write.effect = match (live_version, response.at(VERSION).as_str()) {
            _ if write.is_creation() || removes(write) => Effect::Changed,
            (Some(live), Some(answered)) if live == answered => Effect::NoOp,
            (Some(_), Some(_)) => Effect::Changed,
            // Versions never repeat, so whatever went unseen changed nothing either.
            (None, Some(answered)) if self.object.at(VERSION) == answered => Effect::NoOp,
            _ => Effect::Unknown,
        };

        self.is_stale = false;
        match replicas {
            _ if removes(write) => self.object = Value::Null,
            _ if response.is_set() && write.subresource != "scale" => self.object = response.clone(),
            Some(path) if response.is_set() && self.object.is_set() && follows_known => {
                self.object.set(path, response.at("spec.replicas").int());
                self.object.copy_from(response, VERSION);
            }
            _ => self.is_stale = true,
        }
        write.is_exact = follows_known && !self.is_stale;
    }
}

/// A delete that leaves finalizers or a grace period to run removes nothing yet.
fn removes(write: &WriteRecord) -> bool {
    let metadata = &write.response["metadata"];
    let lingers = !metadata["finalizers"].is_zero() || metadata["deletionGracePeriodSeconds"].int() > 0;
    write.is(Verb::Delete) && (write.source == Source::Watch || !lingers)
}
