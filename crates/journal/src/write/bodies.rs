//! The JSON texts of one batch, printed and hashed.

use std::collections::{BTreeMap, VecDeque};

use reconcile_sim_simulator::Course;
use reconcile_sim_tree::Value;
use sha2::{Digest, Sha256};

use crate::stored::encode_course;

const REMEMBERED: usize = 4;

/// A position in [`Bodies::all`].
pub(super) type BodyIndex = usize;

#[derive(Clone)]
pub(crate) struct Body {
    pub(crate) sha256: [u8; 32],
    pub(crate) json: String,
}

/// A loop repeats its request, which is then printed and hashed only once. The tables find all other repeats.
#[derive(Clone, Default)]
pub(super) struct Bodies {
    all: Vec<Body>,
    bytes: usize,
    recent: VecDeque<(Value, BodyIndex)>,
    /// They are small, and a loop repeats too many of them for `recent`.
    courses: BTreeMap<Course, BodyIndex>,
}

impl Bodies {
    pub(super) fn all(&self) -> &[Body] {
        &self.all
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(super) fn add(&mut self, value: &Value) -> BodyIndex {
        let position = self.recent.iter().position(|(recent, _)| recent == value);
        let index = match position.and_then(|position| self.recent.remove(position)) {
            Some((_, index)) => index,
            None => self.add_text(value.to_string()),
        };
        self.recent.truncate(REMEMBERED);
        self.recent.push_front((value.clone(), index));
        index
    }

    pub(super) fn add_course(&mut self, course: Course) -> BodyIndex {
        if let Some(index) = self.courses.get(&course) {
            return *index;
        }
        let index = self.add_text(encode_course(course.clone()).to_string());
        self.courses.insert(course, index);
        index
    }

    pub(super) fn add_text(&mut self, json: String) -> BodyIndex {
        self.bytes += size_of::<Body>() + json.len();
        self.all.push(Body { sha256: Sha256::digest(&json).into(), json });
        self.all.len() - 1
    }

    /// Drops the values that were kept to find repeats. That is cheapest on the thread that made them.
    pub(super) fn forget_values(&mut self) {
        self.recent.clear();
        self.courses.clear();
    }
}
