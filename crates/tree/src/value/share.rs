//! Keeping parts shared between trees, since shared parts take no memory and compare at no cost.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::convert::Infallible;
use std::iter::zip;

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
        let mut way = Vec::new();
        let differs = self.find_difference(other, &mut way);
        if differs {
            self.share_around(other, &way);
        } else {
            self.clone_from(other);
        }
        !differs
    }

    /// Whether they differ. If so, `way` gets the positions that lead to the first difference, the innermost first.
    fn find_difference(&self, other: &Self, way: &mut Vec<usize>) -> bool {
        let (found, lengths) = match (self, other) {
            _ if self.is_same(other) => return false,
            (Self::Map(a), Self::Map(b)) => {
                let (a, b) = (a.entries(), b.entries());
                (zip(a, b).position(|(a, b)| a.0 != b.0 || a.1.find_difference(&b.1, way)), [a.len(), b.len()])
            }
            (Self::List(a), Self::List(b)) => {
                (zip(a, b).position(|(a, b)| a.find_difference(b, way)), [a.len(), b.len()])
            }
            _ => return self != other,
        };
        let found = found.or((lengths[0] != lengths[1]).then_some(lengths[0].min(lengths[1])));
        found.inspect(|position| way.push(*position)).is_some()
    }

    /// What comes before the first difference is known to be equal, and is not compared again at each level.
    fn share_around(&mut self, other: &Self, way: &[usize]) {
        let Some((first, deeper)) = way.split_last() else { return };
        let share = |position: usize, part: &mut Self, counterpart: &Self| match position.cmp(first) {
            Ordering::Less => part.clone_from(counterpart),
            Ordering::Equal if !deeper.is_empty() => part.share_around(counterpart, deeper),
            _ => _ = part.share_with(counterpart),
        };
        if let Self::Map(map) = self {
            let mut counterpart = other.in_key_order();
            for (position, (key, value)) in map.iter_mut().enumerate() {
                share(position, value, counterpart(key));
            }
        } else if let Self::List(items) = self {
            for (position, (item, counterpart)) in zip(items.make_mut(), other.items()).enumerate() {
                share(position, item, counterpart);
            }
        }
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
