//! The tables and what their columns refer to, as the SQL files declare them. Merging and pruning name no table but
//! `body` and `run`, so they follow the schema as it grows.

use rusqlite::Result;

use crate::file;

pub(crate) const BODY: &str = "body";
pub(crate) const RUN: &str = "run";

pub(crate) struct Table {
    pub(crate) name: String,
    pub(crate) columns: Vec<Column>,
}

pub(crate) struct Column {
    pub(crate) name: String,
    /// The table whose ids it holds. For an `id`, that is its own.
    pub(crate) ids_of: Option<String>,
}

impl Table {
    /// The column that says which row of another table a row belongs to, and that table.
    pub(crate) fn owner(&self) -> Option<(&str, &str)> {
        let mut references = self.columns.iter().filter_map(|column| Some((&*column.name, column.ids_of.as_deref()?)));
        references.find(|&(_, table)| table != BODY && table != self.name)
    }

    /// A query for all its rows, with the columns in their order.
    pub(crate) fn select(&self) -> String {
        let columns: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
        format!("SELECT {} FROM {}", columns.join(", "), self.name)
    }

    pub(crate) fn has_ids(&self) -> bool {
        self.columns.iter().any(|column| column.name == "id")
    }
}

/// Every table but `body`, each after those that it refers to. No name comes from a user's file.
pub(crate) fn tables() -> Result<Vec<Table>> {
    let schema = file::without_runs()?;
    let mut names =
        schema.prepare("SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> ? ORDER BY rowid")?;
    let mut columns = schema.prepare(
        "SELECT name, iif(name = 'id', ?1, (SELECT \"table\" FROM pragma_foreign_key_list(?1) WHERE \"from\" = name))
         FROM pragma_table_info(?1) ORDER BY cid",
    )?;
    let table = |name: Result<String>| {
        let name = name?;
        let columns = columns.query_map([&name], |row| Ok(Column { name: row.get(0)?, ids_of: row.get(1)? }))?;
        Ok(Table { columns: columns.collect::<Result<_>>()?, name })
    };
    names.query_map([BODY], |row| row.get(0))?.map(table).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_belongs_to_a_run_and_refers_only_to_the_ids_of_earlier_ones() {
        let mut with_ids = vec![BODY.to_owned()];
        for table in tables().unwrap() {
            assert_eq!(table.owner().is_none(), table.name == RUN, "pruning would miss {}", table.name);
            with_ids.extend(table.has_ids().then(|| table.name.clone()));
            for Column { name, ids_of } in &table.columns {
                assert!(ids_of.iter().all(|other| with_ids.contains(other)), "merging would break {name}");
            }
        }
    }
}
