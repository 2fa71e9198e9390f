//! Numbers for things that repeat, so that the page holds each once.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

use serde::{Serialize, Serializer};

/// A position in a [`Pool`].
pub(super) type Index = usize;

/// Distinct items, which serialize as a list in the order of their numbers.
pub(super) struct Pool<T>(HashMap<T, Index>);

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T: Hash + Eq> Pool<T> {
    pub(super) fn add<Item>(&mut self, item: &Item) -> Index
    where
        Item: Hash + Eq + ToOwned<Owned = T> + ?Sized,
        T: Borrow<Item>,
    {
        if let Some(index) = self.0.get(item) {
            return *index;
        }
        let index = self.0.len();
        self.0.insert(item.to_owned(), index);
        index
    }
}

impl<T: Serialize> Serialize for Pool<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut items: Vec<_> = self.0.iter().collect();
        items.sort_unstable_by_key(|(_, index)| **index);
        serializer.collect_seq(items.into_iter().map(|(item, _)| item))
    }
}
