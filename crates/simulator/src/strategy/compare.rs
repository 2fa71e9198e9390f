//! The comparisons that operators borrow from apimachinery.

use reconcile_sim_apiserver::schema::Type;
use reconcile_sim_tree::Value;

pub(super) const LABELS_AND_ANNOTATIONS: [&str; 2] = ["metadata.labels", "metadata.annotations"];

/// Whether a top-level field is content, such as `spec`, `data` or `rules`.
pub(super) fn is_content(field: &str) -> bool {
    !matches!(field, "apiVersion" | "kind" | "metadata" | "status")
}

/// An object's content, labels and annotations.
pub(super) fn content(object: &Value) -> Value {
    let mut content = Value::map(object.entries().iter().filter(|(key, _)| is_content(key)).cloned());
    for path in LABELS_AND_ANNOTATIONS.into_iter().filter(|path| !object.at(path).is_zero()) {
        content.copy_from(object, path);
    }
    content
}

/// `DeepDerivative` on untyped objects: what is empty in `a` is ignored, but `b` must still have its key. A list in `a`
/// may be the start of the one in `b`.
pub(super) fn is_derivative(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Null, _) => true,
        (Value::Text(text), Value::Text(_)) if text.is_empty() => true,
        (Value::List(a), Value::List(b)) => a.len() <= b.len() && a.iter().zip(b).all(|(a, b)| is_derivative(a, b)),
        (Value::Map(a), Value::Map(b)) => {
            a.entries().iter().all(|(key, a)| b.get(key).is_some_and(|b| is_derivative(a, b)))
        }
        _ => a == b,
    }
}

/// `DeepDerivative` on the Go structs of two objects' content, labels and annotations.
pub(super) fn is_typed_derivative(a: &Value, b: &Value, ty: &Type) -> bool {
    derives(&content(a), &content(b), ty)
}

/// Only pointers, strings, lists and maps count as unset. A plain number or boolean is compared even when it is zero.
fn derives(a: &Value, b: &Value, ty: &Type) -> bool {
    match ty {
        _ if a == b => true,
        Type::Text | Type::Bytes => a.is_zero(),
        Type::List(list) => {
            a.items().len() <= b.items().len()
                && a.items().iter().zip(b.items()).all(|(a, b)| derives(a, b, &list.item))
        }
        Type::Map { shape, .. } if shape.rest.is_some() => {
            a.entries().iter().all(|(key, a)| b.get(key).is_some_and(|b| derives(a, b, ty.child(key))))
        }
        Type::Map { shape, .. } => {
            shape.fields().iter().all(|field| match (&a[field.name.as_str()], &b[field.name.as_str()]) {
                (Value::Null, _) if field.pointer => true,
                (_, Value::Null) if field.pointer => false,
                (a, b) => derives(a, b, &field.ty),
            })
        }
        _ => ty.same_meaning(a, b),
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn a_derivative_may_say_less_but_not_more() {
        let live = tree!({"selector": {"a": "x", "b": "y"}, "args": ["one", "two"], "replicas": 2});
        assert!(is_derivative(&tree!({"selector": {"a": ""}, "args": ["one"]}), &live));
        assert!(!is_derivative(&tree!({"replicas": 0}), &live));
        assert!(!is_derivative(&tree!({"absent": ""}), &live));
    }
}
