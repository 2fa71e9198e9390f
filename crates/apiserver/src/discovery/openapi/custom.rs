//! A CRD's schema as it is published: with what its extensions imply spelled out.

use reconcile_sim_tree::{Text, Value, tree};

use super::built_in::Types;

pub(super) fn schema(stated: &Value, selectable_fields: &[Text], types: &mut Types) -> Value {
    let mut schema = stated.clone();
    spell_out(&mut schema, types);
    add_object_fields(&mut schema, types);
    for path in selectable_fields {
        schema.make("x-kubernetes-selectable-fields").make_list().push(tree!({"fieldPath": path.as_str()}));
    }
    schema
}

fn spell_out(schema: &mut Value, types: &mut Types) {
    if let Some(properties) = schema.get_mut("properties") {
        properties.make_map().iter_mut().for_each(|(_, property)| spell_out(property, types));
    }
    for keyword in ["items", "additionalProperties"] {
        if let Some(inner) = schema.get_mut(keyword) {
            spell_out(inner, types);
        }
    }
    if schema["x-kubernetes-int-or-string"].is_true() {
        add_either_type(schema);
    }
    if schema["x-kubernetes-embedded-resource"].is_true() {
        add_object_fields(schema, types);
        for name in ["kind", "apiVersion"] {
            if !schema["required"].contains(name) {
                schema.make("required").make_list().push(name.into());
            }
        }
    }
}

fn add_either_type(schema: &mut Value) {
    let either = tree!([{"type": "integer"}, {"type": "string"}]);
    if schema["anyOf"] == either || schema["allOf"][0]["anyOf"] == either {
        return;
    }
    if schema["anyOf"].is_null() {
        schema.set("anyOf", either);
    } else {
        let first = Value::map([("anyOf", either)]);
        let all = Value::list(std::iter::once(&first).chain(schema["allOf"].items()));
        schema.set("allOf", all);
    }
}

fn add_object_fields(schema: &mut Value, types: &mut Types) {
    schema.set("properties.apiVersion", tree!({"type": "string"}));
    schema.set("properties.kind", tree!({"type": "string"}));
    schema.set("properties.metadata", tree!({"allOf": [types.refer_to("meta.v1.ObjectMeta")]}));
}
