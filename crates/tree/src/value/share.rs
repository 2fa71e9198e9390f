//! Keeping parts shared between trees, since shared parts take no memory and compare at no cost.

use std::borrow::Cow;
use std::convert::Infallible;

use super::{List, Text, Value};
use crate::Map;

impl Value {
    /// Whether both are the same map or list in memory. That implies equality, and costs nothing to see.
    #[inline]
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
        if self.is_same(other) {
            return true;
        }
        if *self == *other {
            self.clone_from(other);
            return true;
        }
        match self {
            Self::Map(map) if other.is_map() => {
                let mut counterpart = other.in_key_order();
                for (key, value) in map.iter_mut() {
                    value.share_with(counterpart(key));
                }
            }
            Self::List(items) if other.is_list() => {
                for (item, counterpart) in items.make_mut().iter_mut().zip(other.items()) {
                    item.share_with(counterpart);
                }
            }
            _ => {}
        }
        false
    }

    /// This map with each value replaced by what `rewrite` gives for it, or dropped for none. Nothing is copied if
    /// every value comes back borrowed.
    pub fn rewrite_entries<'a, E>(
        &'a self,
        mut rewrite: impl FnMut(&'a Text, &'a Self) -> Result<Option<Cow<'a, Self>>, E>,
    ) -> Result<Cow<'a, Self>, E> {
        let (entries, mut copy) = (self.entries(), None);
        for (index, (key, value)) in entries.iter().enumerate() {
            let new = rewrite(key, value)?;
            if copy.is_some() || !matches!(new, Some(Cow::Borrowed(_))) {
                let copy = copy.get_or_insert_with(|| Map::starting_with(&entries[..index], entries.len()));
                new.into_iter().for_each(|new| copy.push_last(key.clone(), new.into_owned()));
            }
        }
        Ok(copy.map_or(Cow::Borrowed(self), |copy| Cow::Owned(copy.into())))
    }

    /// The same for a list, whose items cannot be dropped.
    pub fn rewrite_items<'a, E>(
        &'a self,
        mut rewrite: impl FnMut(usize, &'a Self) -> Result<Cow<'a, Self>, E>,
    ) -> Result<Cow<'a, Self>, E> {
        let mut copy: Option<List> = None;
        for (index, item) in self.items().iter().enumerate() {
            if let Cow::Owned(new) = rewrite(index, item)? {
                copy.get_or_insert_with(|| self.items().into()).make_mut()[index] = new;
            }
        }
        Ok(copy.map_or(Cow::Borrowed(self), |copy| Cow::Owned(copy.into())))
    }

    /// This value with each whole float made an integer, as a trip through Go's JSON leaves it.
    #[must_use]
    pub fn with_whole_floats_as_integers(&self) -> Self {
        fn convert(value: &Value) -> Result<Cow<'_, Value>, Infallible> {
            match value {
                Value::Float(number) => Ok(Cow::Owned(Value::number(*number))),
                Value::List(_) => value.rewrite_items(|_, item| convert(item)),
                Value::Map(_) => value.rewrite_entries(|_, inner| convert(inner).map(Some)),
                _ => Ok(Cow::Borrowed(value)),
            }
        }
        let Ok(converted) = convert(self);
        converted.into_owned()
    }
}
