//! What is known of the stored object, from the answers so far.

use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::Value;

use super::{Effect, Seen, Sighting};

const VERSION: &str = "metadata.resourceVersion";

#[derive(Default)]
pub(super) struct Image {
    object: Value,
    /// Whether a write may have changed it unseen.
    is_stale: bool,
}

impl Image {
    /// Whether this write is to another object than the last was, although it has the same name.
    pub(super) fn is_replaced_by(&self, sighting: &Sighting) -> bool {
        let [old, new] = [&self.object, &sighting.response].map(|object| object.at("metadata.uid"));
        is_creation(sighting) || (old.is_set() && new.is_set() && old != new)
    }

    /// `replicas` is where a scale's count lies in the object, if that is known.
    pub(super) fn follow(&mut self, seq: usize, sighting: Sighting, replicas: Option<&str>) -> Seen {
        if let Some([before, after]) = sighting.stored.clone() {
            let effect = match sighting.refusal {
                Some(_) => Effect::Refused,
                None if before == after => Effect::NoOp,
                None => Effect::Changed,
            };
            return Seen { seq, sighting, before, after, is_exact: true, effect };
        }
        let before = self.object.clone();
        let (effect, is_exact) =
            if sighting.refusal.is_some() { (Effect::Refused, true) } else { self.take_in(&sighting, replicas) };
        Seen { seq, sighting, before, after: self.object.clone(), is_exact, effect }
    }

    fn take_in(&mut self, sighting: &Sighting, replicas: Option<&str>) -> (Effect, bool) {
        let (response, sent) = (&sighting.response, sighting.sent_version.as_str());
        let is_current = !self.is_stale && self.object.is_set() && !self.is_replaced_by(sighting);
        let known = self.object.at(VERSION).as_str().filter(|_| is_current);
        // An accepted update had the live version, so any other than the known one shows a write that the log lacks.
        let live = Some(sent).filter(|sent| !sent.is_empty()).or(known);
        let is_exact = is_creation(sighting) || (known.is_some() && live == known);
        let effect = match (live, response.at(VERSION).as_str()) {
            _ if is_creation(sighting) || is_removal(sighting) => Effect::Changed,
            (Some(live), Some(answered)) if live == answered => Effect::NoOp,
            (Some(_), Some(_)) => Effect::Changed,
            // Versions never repeat, so whatever went unseen changed nothing either.
            (None, Some(answered)) if self.object.at(VERSION) == answered => Effect::NoOp,
            _ => Effect::Unknown,
        };

        self.is_stale = false;
        match replicas {
            _ if is_removal(sighting) => self.object = Value::Null,
            _ if response.is_set() && sighting.subresource != "scale" => self.object = response.clone(),
            Some(path) if response.is_set() && self.object.is_set() && is_exact => {
                self.object.set(path, response.at("spec.replicas").int());
                self.object.copy_from(response, VERSION);
            }
            _ => self.is_stale = true,
        }
        (effect, is_exact && !self.is_stale)
    }
}

fn is_creation(sighting: &Sighting) -> bool {
    sighting.subresource.is_empty() && (sighting.is(Verb::Create) || sighting.status == 201)
}

/// A delete that leaves finalizers or a grace period to run is not yet one.
fn is_removal(sighting: &Sighting) -> bool {
    let metadata = &sighting.response["metadata"];
    let lingers = !metadata["finalizers"].is_zero() || metadata["deletionGracePeriodSeconds"].int() > 0;
    sighting.is(Verb::Delete) && (sighting.is_watched || !lingers)
}
