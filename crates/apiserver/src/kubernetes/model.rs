//! The data of one version.

use crate::defaults;
use crate::schema::table::Table;

/// All that depends on the version. Nothing is worked out for one that is not used.
pub(super) struct Model {
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) minor: u32,
    pub(super) table: Table,
    pub(super) roles: &'static str,
}

impl Model {
    pub(super) const fn new(name: &'static str, minor: u32, table: &'static str, roles: &'static str) -> Self {
        Self { name, label: name, minor, roles, table: Table::new(table, minor, defaults::for_type) }
    }
}
