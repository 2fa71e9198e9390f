//! The limits of our own. What the server answers is in the conformance cases.

use reconcile_sim_tree::{Value, tree};

use super::*;

fn run(source: &str) -> Outcome {
    Activation::new(vec![("self", Val::of(&Value::list(0..100), &Value::Null))]).evaluate(source, &Budget::default())
}

#[test]
fn what_we_cannot_run_is_not_a_failure() {
    let sources = [
        format!("[[1]]{} == []", ".map(x, x + x)".repeat(60)),
        format!("{}true{}", "(".repeat(40_000), ")".repeat(40_000)),
        format!("1{} > 0", " + 1".repeat(20_000)),
        format!("self{}", ".a".repeat(40_000)),
    ];
    for source in sources {
        assert!(matches!(run(&source), Err(Error::NotModelled(_))), "{source:.60}");
    }
    let doubling = format!("[1]{}", ".map(x, {x: x})".repeat(60));
    assert!(matches!(Scope::of_device(34).check(&doubling), Err(Error::NotModelled(_))));
}

#[test]
fn a_rule_stops_at_the_servers_limit_whatever_its_other_terms() {
    for source in [
        "self.all(a, self.all(b, self.all(c, self.all(d, true)))) || true",
        "lists.range(9000000000000).size() > 0",
        "sets.contains(lists.range(2000), lists.range(2000))",
    ] {
        assert!(matches!(run(source), Err(Error::TooCostly(_))), "{source}");
    }
}

#[test]
fn variables_cannot_nest_without_end() {
    let variable =
        |number: usize| tree!({"name": format!("v{number}"), "expression": format!("[variables.v{}]", number + 1)});
    let variables: Vec<_> = (0..5000).map(variable).collect();
    let mut activation = Activation::new(Vec::new());
    activation.variables = &variables;
    assert!(matches!(activation.evaluate("variables.v0", &Budget::default()), Err(Error::NotModelled(_))));
}

#[test]
fn a_rule_that_is_cut_short_is_refused() {
    let source = r#"[{'é\u00e9': r"\d", ?b'\x00': self[?0x1]}.exists(k, -1.5e3 < 2u ? has(k.`a-b`) : """x""")]"#;
    assert!(parsed(source).is_ok());
    for (end, _) in source.char_indices() {
        assert!(parsed(&source[..end]).is_err(), "{}", &source[..end]);
    }
}
