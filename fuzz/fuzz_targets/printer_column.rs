//! A column's JSONPath and an object. A table's row has a cell for each column.
#![no_main]

use parser_fuzz::{json, parts, widget_definition};
use reconcile_sim_apiserver::{Catalog, Columns};
use reconcile_sim_tree::{Value, tree};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some([path, object]) = parts(input) else { return };
    let Some(object) = json(object) else { return };
    let declared = ["string", "integer", "date"].map(|ty| tree!({"name": ty, "type": ty, "jsonPath": path}));
    let mut catalog = Catalog::built_in();
    catalog.define(&widget_definition(&tree!({"type": "object"}), &Value::list(declared)));

    let columns = Columns::of(catalog.find("example.com/v1", "Widget").unwrap());
    assert_eq!(columns.cells(&object, 1_800_000_000).items().len(), columns.definitions().items().len());
});
