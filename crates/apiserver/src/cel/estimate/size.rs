//! How large a value can be, and where in the schema that is written.

use crate::cel::Declared;

/// In bytes, items or entries.
#[derive(Clone, Copy, Default)]
pub(super) struct Size {
    pub(super) min: u64,
    pub(super) max: u64,
}

impl Size {
    pub(super) const UNKNOWN: Self = Self::up_to(u64::MAX);

    pub(super) const fn up_to(max: u64) -> Self {
        Self { min: 0, max }
    }

    pub(super) fn exactly(size: u64) -> Self {
        Self { min: size, max: size }
    }

    pub(super) fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        Self { min: self.min.saturating_add(other.min), max: self.max.saturating_add(other.max) }
    }

    pub(super) fn times(self, other: Self) -> Self {
        Self { min: self.min.saturating_mul(other.min), max: self.max.saturating_mul(other.max) }
    }
}

/// The sizes in a list or a map that an expression builds.
#[derive(Clone, Copy)]
pub(super) struct Entries {
    pub(super) key: Size,
    pub(super) value: Size,
}

impl Entries {
    pub(super) fn union(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.zip(b).map(|(a, b)| Self { key: a.key.union(b.key), value: a.value.union(b.value) })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) enum Place<'a> {
    /// The value is computed. The server takes any part of such a value for `self`.
    #[default]
    Nowhere,
    At(&'a Declared),
    /// A map's key, which the server takes for empty.
    Key,
    /// In a part of the object that the schema does not describe.
    Undeclared,
}

impl<'a> Place<'a> {
    pub(super) fn size(self) -> Option<Size> {
        match self {
            Self::At(declared) => Some(Size::up_to(declared.most)),
            Self::Key => Some(Size::default()),
            Self::Nowhere | Self::Undeclared => None,
        }
    }

    pub(super) fn field(self, name: &str, root: &'a Declared) -> Self {
        self.part(root, |declared| declared.fields.get(name).map(Self::At))
    }

    pub(super) fn item(self, root: &'a Declared) -> Self {
        self.part(root, |declared| declared.item.as_deref().map(Self::At))
    }

    pub(super) fn key(self, root: &'a Declared) -> Self {
        self.part(root, |declared| (declared.ty.name() == "map").then_some(Self::Key))
    }

    /// The size of an item, where that is declared.
    pub(super) fn item_size(self) -> Option<Size> {
        let Self::At(Declared { item: Some(item), .. }) = self else { return None };
        Some(Size::up_to(item.most))
    }

    fn part(self, root: &'a Declared, find: impl FnOnce(&'a Declared) -> Option<Self>) -> Self {
        match self {
            Self::Nowhere => Self::At(root),
            Self::At(declared) => find(declared).unwrap_or(Self::Undeclared),
            Self::Key | Self::Undeclared => Self::Undeclared,
        }
    }
}
