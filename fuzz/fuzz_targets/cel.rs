//! A rule, a schema and a value. No value passes both the rule and its negation.
#![no_main]

use parser_fuzz::{json, parts, widget_definition, write};
use reconcile_sim_apiserver::{Server, Verb};
use reconcile_sim_tree::{Value, tree};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some([rule, schema, value]) = parts(input) else { return };
    let (Some(schema), Some(value)) = (json(schema), json(value)) else { return };
    let with_rule = |rule: &str| {
        let mut schema = schema.clone();
        // Without a message, a rule of several lines is refused.
        schema.insert("x-kubernetes-validations", tree!([{"rule": rule, "message": "no"}]));
        schema
    };
    let properties = tree!({"plain": with_rule(rule), "negated": with_rule(&format!("!({rule}\n)"))});
    let definition = widget_definition(&tree!({"type": "object", "properties": properties}), &Value::Null);
    let mut server = Server::new();
    write(&mut server, Verb::Create, &definition, &definition);

    let widget = tree!({
        "apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "a"}, "plain": value, "negated": value,
    });
    let answer = write(&mut server, Verb::Create, &widget, &widget);
    if answer.result.is_ok() {
        // A create skips transition rules, and a rule that is not modelled passes with a warning.
        assert!(value.is_null() || rule.contains("oldSelf") || !answer.warnings.is_empty());
        write(&mut server, Verb::MergePatch, &widget, &tree!({"metadata": {"labels": {"a": "b"}}}));
    }
});
