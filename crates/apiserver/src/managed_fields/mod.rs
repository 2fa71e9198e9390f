//! `metadata.managedFields` as data. What a write does to it is in `ownership`.

mod field_set;
mod managers;

pub(crate) use self::field_set::FieldSet;
pub(crate) use self::managers::{Entry, Managers, Owner};
