//! Editing a tree. Each edit copies the nodes above it, unless they are not shared.

use super::{List, Value, keys};
use crate::Map;

impl Value {
    /// The value under `key`, for editing.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Self> {
        if let Self::Map(map) = self { map.get_mut(key) } else { None }
    }

    /// The value at a dotted path, for editing, unless it is absent or null.
    pub fn at_mut(&mut self, path: &str) -> Option<&mut Self> {
        if self.at(path).is_null() { None } else { keys(path).try_fold(self, Self::get_mut) }
    }

    /// A list's items, for editing.
    pub fn items_mut(&mut self) -> &mut [Self] {
        if let Self::List(items) = self { items.make_mut() } else { &mut [] }
    }

    /// The items of the list at a dotted path, for editing.
    pub fn each_mut(&mut self, path: &str) -> &mut [Self] {
        self.at_mut(path).map(Self::items_mut).unwrap_or_default()
    }

    /// This map, for editing. Anything else becomes an empty map first.
    pub fn make_map(&mut self) -> &mut Map {
        if !self.is_map() {
            *self = Self::EMPTY_MAP;
        }
        let Self::Map(map) = self else { unreachable!("it was just made a map") };
        map
    }

    /// This list, for editing. Anything else becomes an empty list first.
    pub fn make_list(&mut self) -> &mut List {
        if !self.is_list() {
            *self = Self::List(List::new());
        }
        let Self::List(items) = self else { unreachable!("it was just made a list") };
        items
    }

    /// The value at a dotted path, for editing. Missing maps on the way are made.
    pub fn make(&mut self, path: &str) -> &mut Self {
        keys(path).fold(self, |value, key| value.make_map().entry(key))
    }

    /// Sets one key, which may hold dots.
    pub fn insert(&mut self, key: &str, value: impl Into<Self>) {
        *self.make_map().entry(key) = value.into();
    }

    /// Takes out one key, which may hold dots.
    pub fn remove(&mut self, key: &str) -> Option<Self> {
        if let Self::Map(map) = self { map.remove(key) } else { None }
    }

    /// Sets the field at a dotted path. Null removes it.
    pub fn set(&mut self, path: &str, value: impl Into<Self>) {
        let value = value.into();
        if value.is_null() {
            self.unset(path);
        } else if *self.at(path) != value {
            *self.make(path) = value;
        }
    }

    /// Sets the field at a dotted path, unless it is set already.
    pub fn set_default(&mut self, path: &str, value: impl Into<Self>) {
        if self.at(path).is_null() {
            self.set(path, value);
        }
    }

    /// Takes out the field at a dotted path.
    pub fn unset(&mut self, path: &str) -> Option<Self> {
        let Some((parent, key)) = path.rsplit_once('.') else { return self.remove(path) };
        self.at(parent).get(key)?;
        self.at_mut(parent)?.remove(key)
    }

    /// Makes the field at a dotted path what it is in `source`, absent included.
    pub fn copy_from(&mut self, source: &Self, path: &str) {
        self.set(path, source.at(path));
    }
}
