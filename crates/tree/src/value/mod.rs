//! The tree itself, and reading from it.

mod compare;
mod edit;
mod share;

use std::ops::Index;

use crate::Map;
use crate::map::compare_keys;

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

    /// Indexes by keys that come in their order, as another map's do, in one pass over this one.
    pub fn in_key_order<'a>(&'a self) -> impl FnMut(&Text) -> &'a Self {
        let mut rest = self.entries();
        move |key| {
            while let Some(((own, value), after)) = rest.split_first() {
                let is_found = own == key;
                if !is_found && compare_keys(own, key).is_gt() {
                    break;
                }
                rest = after;
                if is_found {
                    return value;
                }
            }
            &NULL
        }
    }

    /// The value at a dotted path, or null.
    pub fn at(&self, path: &str) -> &Self {
        keys(path).fold(self, |value, key| &value[key])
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

    /// The name of this value's JSON type, for messages.
    pub fn type_name(&self) -> &'static str {
        ["null", "boolean", "integer", "number", "string", "list", "map"][self.rank()]
    }
}

/// The keys of a dotted path. They are too short for the search that a `char` pattern sets up.
fn keys(path: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(path);
    std::iter::from_fn(move || {
        let path = rest?;
        let dot = path.bytes().position(|byte| byte == b'.');
        rest = dot.map(|dot| &path[dot + 1..]);
        Some(dot.map_or(path, |dot| &path[..dot]))
    })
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
