//! A key-sorted, copy-on-write map.

use std::cmp::Ordering;

use ecow::EcoVec;

use crate::{Text, Value};

/// Most maps have no more entries than this.
const FEW: usize = 16;

/// The entries of a JSON object, sorted by key.
#[derive(Debug, Clone, Default, Eq, PartialOrd, Ord)]
pub struct Map(EcoVec<(Text, Value)>);

impl Map {
    /// An empty map, which does not allocate.
    pub const fn new() -> Self {
        Self(EcoVec::new())
    }

    /// An empty map with room for `capacity` entries.
    pub fn with_capacity(capacity: usize) -> Self {
        Self(EcoVec::with_capacity(capacity))
    }

    /// A map of these entries, which must be sorted, with room for `capacity` in all.
    pub(crate) fn starting_with(entries: &[(Text, Value)], capacity: usize) -> Self {
        let mut map = Self::with_capacity(capacity);
        map.0.extend_from_slice(entries);
        map
    }

    /// Adds a key that sorts after all others.
    pub(crate) fn push_last(&mut self, key: Text, value: Value) {
        self.0.push((key, value));
    }

    /// The entries, by key.
    pub fn entries(&self) -> &[(Text, Value)] {
        &self.0
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        // Unequal keys usually differ in length.
        if self.0.len() <= FEW {
            self.0.iter().position(|(name, _)| name.len() == key.len() && name.as_str() == key)
        } else {
            self.search(key).ok()
        }
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        match self.0.last() {
            Some((last, _)) if compare_keys(last, key).is_lt() => Err(self.0.len()),
            _ => self.0.binary_search_by(|(name, _)| compare_keys(name, key)),
        }
    }

    /// The value under `key`, which may be an explicit null.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|index| &self.0[index].1)
    }

    /// The value under `key`, for editing.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|index| &mut self.0.make_mut()[index].1)
    }

    /// The value under `key`, which is added as null if absent.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let index = self.position(key).map_or_else(|| self.search(key), Ok).unwrap_or_else(|index| {
            self.0.insert(index, (key.into(), Value::Null));
            index
        });
        &mut self.0.make_mut()[index].1
    }

    /// Sets `key`. Adding keys in order takes constant time.
    pub fn insert(&mut self, key: Text, value: Value) {
        match self.search(&key) {
            Ok(index) => self.0.make_mut()[index].1 = value,
            Err(index) => self.0.insert(index, (key, value)),
        }
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).map(|index| self.0.remove(index).1)
    }

    /// Keeps the entries that `keep` accepts.
    pub fn retain(&mut self, mut keep: impl FnMut(&str, &Value) -> bool) {
        self.0.retain(|(key, value)| keep(key, value));
    }

    /// The entries, with their values open for editing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut Value)> {
        self.0.make_mut().iter_mut().map(|(key, value)| (&*key, value))
    }

    /// Whether both are the same allocation, which implies equality.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        std::ptr::eq(self.entries(), other.entries())
    }
}

impl PartialEq for Map {
    fn eq(&self, other: &Self) -> bool {
        self.is_same(other) || self.0 == other.0
    }
}

impl std::hash::Hash for Map {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.entries().hash(state);
    }
}

/// Of entries with the same key, the last wins.
impl<K: Into<Text>> FromIterator<(K, Value)> for Map {
    fn from_iter<I: IntoIterator<Item = (K, Value)>>(entries: I) -> Self {
        let source = entries.into_iter();
        // Most are filtered, and lose few entries.
        let mut entries = EcoVec::<(Text, Value)>::with_capacity(source.size_hint().1.unwrap_or(0).min(FEW));
        entries.extend(source.map(|(key, value)| (key.into(), value)));
        if entries.is_sorted_by(|a, b| compare_keys(&a.0, &b.0).is_lt()) {
            return Self(entries);
        }
        entries.make_mut().sort_by(|a, b| a.0.cmp(&b.0));
        let mut map = Self::with_capacity(entries.len());
        entries.into_iter().for_each(|(key, value)| map.insert(key, value));
        map
    }
}

/// The order of `str`. Keys nearly always differ in their first byte, which is quicker to see without a call to `memcmp`.
#[inline]
pub(crate) fn compare_keys(a: &str, b: &str) -> Ordering {
    a.as_bytes().first().cmp(&b.as_bytes().first()).then_with(|| a.cmp(b))
}

/// Walks two key-sorted slices together, giving each key once with its value on either side.
pub fn zip_sorted<'a, K: Ord, L, R>(
    mut left: &'a [(K, L)],
    mut right: &'a [(K, R)],
) -> impl Iterator<Item = (&'a K, Option<&'a L>, Option<&'a R>)> {
    std::iter::from_fn(move || {
        let order = match (left.first(), right.first()) {
            (Some(a), Some(b)) if a.0 == b.0 => Ordering::Equal,
            (Some(a), Some(b)) => a.0.cmp(&b.0),
            (Some(_), None) => Ordering::Less,
            (None, _) => Ordering::Greater,
        };
        let a = if order.is_le() { left.split_off_first() } else { None };
        let b = if order.is_ge() { right.split_off_first() } else { None };
        let key = a.map(|entry| &entry.0).or(b.map(|entry| &entry.0))?;
        Some((key, a.map(|entry| &entry.1), b.map(|entry| &entry.1)))
    })
}
