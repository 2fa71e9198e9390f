//! The tree itself.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::Index;

use crate::Map;

/// A string that is cheap to clone.
pub type Text = smol_str::SmolStr;

/// A copy-on-write list.
pub type List = ecow::EcoVec<Value>;

/// A JSON value.
///
/// Reading never fails: as in Go, an absent field or one of another type reads as a zero. Methods that take a `path`
/// split it at dots, so they are for field names and not for map keys such as labels.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Text),
    List(List),
    Map(Map),
}

static NULL: Value = Value::Null;

impl Value {
    /// `{}`.
    pub const EMPTY_MAP: Self = Self::Map(Map::new());

    /// A map of the given entries.
    pub fn map<K: Into<Text>>(entries: impl IntoIterator<Item = (K, Self)>) -> Self {
        Self::Map(entries.into_iter().collect())
    }

    /// A list of the given items.
    pub fn list<T: Into<Self>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    /// An integer if `number` is whole and fits one, as Go prints and reads it back.
    pub fn number(number: f64) -> Self {
        const TWO_TO_THE_63: f64 = 9_223_372_036_854_775_808.0;
        if number.fract() == 0.0 && number.abs() < TWO_TO_THE_63 {
            Self::Int(number as i64)
        } else {
            Self::Float(number)
        }
    }

    /// Whether this is null, which is also how an absent field reads.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Whether this is anything but null.
    pub fn is_set(&self) -> bool {
        !self.is_null()
    }

    /// Whether this is a map.
    pub fn is_map(&self) -> bool {
        matches!(self, Self::Map(_))
    }

    /// Whether this is a list.
    pub fn is_list(&self) -> bool {
        matches!(self, Self::List(_))
    }

    /// Whether this is `true`.
    pub fn is_true(&self) -> bool {
        matches!(self, Self::Bool(true))
    }

    /// Whether this is null, `false`, `0`, `""`, `[]` or `{}`.
    pub fn is_zero(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(value) => !value,
            Self::Int(value) => *value == 0,
            Self::Float(value) => *value == 0.0,
            Self::Text(text) => text.is_empty(),
            Self::List(items) => items.is_empty(),
            Self::Map(map) => map.is_empty(),
        }
    }

    /// The string, if this is one.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The integer, if this is one.
    pub fn as_int(&self) -> Option<i64> {
        if let Self::Int(value) = self { Some(*value) } else { None }
    }

    /// The number, if this is one of either sort.
    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Int(value) => Some(*value as f64),
            Self::Float(value) => Some(*value),
            _ => None,
        }
    }

    /// The string, or `""`.
    pub fn str(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    /// The integer, or 0.
    pub fn int(&self) -> i64 {
        self.as_int().unwrap_or_default()
    }

    /// A list's items, or none.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// A map's entries, or none.
    pub fn entries(&self) -> &[(Text, Self)] {
        if let Self::Map(map) = self { map.entries() } else { &[] }
    }

    /// Whether this is a list that holds the string `item`.
    pub fn contains(&self, item: &str) -> bool {
        self.items().iter().any(|held| held == item)
    }

    /// The value under `key`. Unlike indexing, this tells an explicit null from an absent key.
    pub fn get(&self, key: &str) -> Option<&Self> {
        if let Self::Map(map) = self { map.get(key) } else { None }
    }

    /// The value at a dotted path, or null.
    pub fn at(&self, path: &str) -> &Self {
        keys(path).fold(self, |value, key| &value[key])
    }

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

    /// How many maps and lists lie inside each other at the deepest point.
    pub fn depth(&self) -> usize {
        match self {
            Self::List(items) => 1 + items.iter().map(Self::depth).max().unwrap_or(0),
            Self::Map(map) => 1 + map.entries().iter().map(|(_, value)| value.depth()).max().unwrap_or(0),
            _ => 0,
        }
    }

    /// Roughly the bytes of memory that it would take if it shared no part.
    pub fn footprint(&self) -> usize {
        let entries = self.entries().iter().map(|(key, value)| size_of::<Text>() + key.len() + value.footprint());
        size_of::<Self>() + self.str().len() + entries.chain(self.items().iter().map(Self::footprint)).sum::<usize>()
    }

    /// Whether both are the same map or list in memory. That implies equality, and costs nothing to see.
    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Map(a), Self::Map(b)) => a.is_same(b),
            (Self::List(a), Self::List(b)) => std::ptr::eq(a.as_slice(), b.as_slice()),
            _ => false,
        }
    }

    /// Swaps every part that equals the same part of `other` for that part, so that later comparisons are quick and
    /// the two share memory. Returns whether they are equal.
    pub fn share_with(&mut self, other: &Self) -> bool {
        if *self == *other {
            self.clone_from(other);
            return true;
        }
        match self {
            Self::Map(map) => {
                for (key, value) in map.iter_mut() {
                    value.share_with(&other[key.as_str()]);
                }
            }
            Self::List(items) => {
                for (item, counterpart) in items.make_mut().iter_mut().zip(other.items()) {
                    item.share_with(counterpart);
                }
            }
            _ => {}
        }
        false
    }

    /// This value with each whole float made an integer, as a trip through Go's JSON leaves it.
    #[must_use]
    pub fn with_whole_floats_as_integers(&self) -> Self {
        match self {
            Self::Float(number) => Self::number(*number),
            Self::List(items) => Self::list(items.iter().map(Self::with_whole_floats_as_integers)),
            Self::Map(map) => {
                Self::map(map.entries().iter().map(|(key, value)| (key.clone(), value.with_whole_floats_as_integers())))
            }
            other => other.clone(),
        }
    }

    /// The name of this value's JSON type, for messages.
    pub fn type_name(&self) -> &'static str {
        ["null", "boolean", "integer", "number", "string", "list", "map"][self.rank()]
    }

    fn rank(&self) -> usize {
        match self {
            Self::Null => 0,
            Self::Bool(_) => 1,
            Self::Int(_) => 2,
            Self::Float(_) => 3,
            Self::Text(_) => 4,
            Self::List(_) => 5,
            Self::Map(_) => 6,
        }
    }
}

/// The keys of a dotted path. They are too short for the search that a `char` pattern sets up.
fn keys(path: &str) -> impl Iterator<Item = &str> {
    path.split(['.'])
}

impl Index<&str> for Value {
    type Output = Self;

    fn index(&self, key: &str) -> &Self {
        self.get(key).unwrap_or(&NULL)
    }
}

impl Index<usize> for Value {
    type Output = Self;

    fn index(&self, index: usize) -> &Self {
        self.items().get(index).unwrap_or(&NULL)
    }
}

impl Default for &Value {
    fn default() -> Self {
        &NULL
    }
}

/// `1` and `1.0` differ, as they do in Go's untyped objects.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::List(a), Self::List(b)) => self.is_same(other) || a == b,
            _ => self.cmp(other).is_eq(),
        }
    }
}

impl Eq for Value {}

impl PartialEq<str> for Value {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == Some(other)
    }
}

impl PartialEq<&str> for Value {
    fn eq(&self, other: &&str) -> bool {
        self == *other
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a.cmp(b),
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.total_cmp(b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::List(a), Self::List(b)) => a.cmp(b),
            (Self::Map(a), Self::Map(b)) => a.cmp(b),
            _ => self.rank().cmp(&other.rank()),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rank().hash(state);
        match self {
            Self::Null => {}
            Self::Bool(value) => value.hash(state),
            Self::Int(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Text(text) => text.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(map) => map.hash(state),
        }
    }
}

macro_rules! conversions {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Bool, i32 => Int, i64 => Int, &str => Text, String => Text, Text => Text, List => List, Map => Map);

impl From<&Value> for Value {
    fn from(value: &Value) -> Self {
        value.clone()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
