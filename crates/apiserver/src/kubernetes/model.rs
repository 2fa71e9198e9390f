//! The data of one version.

use crate::defaults;
use crate::features::Difference;
use crate::schema::table::Table;

/// All that depends on the version. Nothing is worked out for one that is not used.
pub(super) struct Model {
    pub(super) name: &'static str,
    pub(super) label: &'static str,
    pub(super) differences: &'static [Difference],
    pub(super) table: Table,
    pub(super) roles: &'static str,
}

impl Model {
    pub(super) const fn new(
        name: &'static str,
        table: &'static str,
        roles: &'static str,
        differences: &'static [Difference],
    ) -> Self {
        Self { name, label: name, differences, roles, table: Table::new(table, differences, defaults::for_type) }
    }
}
