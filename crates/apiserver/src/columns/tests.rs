use reconcile_sim_tree::{Value, tree};

use super::custom::CustomColumn;
use super::{Columns, age};
use crate::{Catalog, Target, recorded};

#[test]
fn columns_and_cells_are_the_real_servers() {
    let mut catalog = Catalog::built_in();
    let (mut compared, mut differences) = (0, Vec::new());
    for answer in recorded::answers().iter().filter(|answer| answer["cells"].is_set()) {
        let (object, target) = (&answer["object"], Target::of(&answer["object"]));
        if target.kind == "CustomResourceDefinition" {
            catalog.define(object);
        }
        let columns = Columns::of(catalog.find(&target.api_version, &target.kind).unwrap());
        let heading = |column: &Value| Value::list(["name", "type", "priority"].map(|field| &column[field]));
        let headings = Value::list(columns.definitions().items().iter().map(heading));
        for (ours, real) in
            [(headings, &answer["columns"]), (columns.cells(object, answer["now"].int()), &answer["cells"])]
        {
            differences.extend((ours != *real).then(|| format!("{target}:\n ours {ours}\n real {real}")));
        }
        compared += 1;
    }
    assert!(compared > 50 && differences.is_empty(), "of {compared}:\n{}", differences.join("\n"));
}

#[test]
fn a_longer_span_is_coarser() {
    let spans = [-2, -1, 119, 120, 599, 600, 10_800, 10_860, 172_799, 176_400, 691_200, 63_158_400, i64::MAX];
    let expected = "<invalid> 0s 119s 2m 9m59s 10m 3h 3h1m 47h 2d1h 8d 2y1d 292471208677y";
    assert_eq!(spans.map(age::span).join(" "), expected);
}

#[test]
fn a_path_that_cannot_be_read_says_so_in_its_cell() {
    let nested = format!(".a{}{}", "[?(@.a".repeat(50_000), ")]".repeat(50_000));
    for path in ["..name", ".a[0,1]", ".a[", ".a[?(@.b=1)]", ".a\\", &nested] {
        let columns = CustomColumn::all(&tree!([{"name": "A", "type": "string", "jsonPath": path}]));
        assert_eq!(columns[0].cell(&tree!({"a": [1]}), 0), "<not modelled>", "{path:.20}");
    }
}
