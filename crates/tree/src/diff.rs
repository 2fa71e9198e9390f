//! The RFC 6902 patch between two documents.

use std::fmt::Write;

use crate::{List, Value, zip_sorted};

/// The `add`, `remove` and `replace` operations that turn `from` into `to`. Lists are compared by position.
pub fn json_patch_between(from: &Value, to: &Value) -> Value {
    let mut operations = List::new();
    diff(Some(from), Some(to), &mut String::new(), &mut operations);
    operations.into()
}

fn diff(from: Option<&Value>, to: Option<&Value>, pointer: &mut String, operations: &mut List) {
    let length = pointer.len();
    match (from, to) {
        (Some(Value::Map(from)), Some(Value::Map(to))) => {
            for (key, old, new) in zip_sorted(from.entries(), to.entries()).filter(|(_, old, new)| old != new) {
                pointer.push('/');
                key.chars().for_each(|symbol| match symbol {
                    '~' => pointer.push_str("~0"),
                    '/' => pointer.push_str("~1"),
                    _ => pointer.push(symbol),
                });
                diff(old, new, pointer, operations);
                pointer.truncate(length);
            }
        }
        _ if from == to => {}
        (Some(Value::List(from)), Some(Value::List(to))) => {
            // Surplus items go from the end, so that each index is still right when its turn comes.
            for index in (0..to.len()).chain((to.len()..from.len()).rev()) {
                write!(pointer, "/{index}").expect("a string takes any text");
                diff(from.get(index), to.get(index), pointer, operations);
                pointer.truncate(length);
            }
        }
        _ => {
            let op = if to.is_none() { "remove" } else { from.map_or("add", |_| "replace") };
            let fields = [("op", op.into()), ("path", pointer.as_str().into())];
            operations.push(Value::map(fields.into_iter().chain(to.map(|value| ("value", value.clone())))));
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn document() -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![Just(Value::Null), (0..3_i64).prop_map(Value::Int), "[ab]?".prop_map(Value::from)];
        leaf.prop_recursive(4, 32, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..4).prop_map(Value::list),
                prop::collection::vec(("[a~/]{0,2}", inner), 0..4).prop_map(Value::map),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn another_library_applies_the_patch(from in document(), to in document()) {
            let patch: json_patch::Patch = serde_json::from_str(&json_patch_between(&from, &to).to_string()).unwrap();
            let mut patched = serde_json::Value::from(&from);
            json_patch::patch(&mut patched, &patch).unwrap();
            prop_assert_eq!(Value::from(&patched), to);
        }

        #[test]
        fn keys_in_order_find_what_indexing_does(value in document(), other in document()) {
            let mut look_up = value.in_key_order();
            for (key, _) in other.entries() {
                prop_assert_eq!(look_up(key), &value[key.as_str()]);
            }
        }

        #[test]
        fn a_long_list_reads_as_it_was_printed(items in prop::collection::vec(document(), 0..6)) {
            let history = Value::map([("events", Value::list(items))]);
            prop_assert_eq!(crate::json::parse(&history.to_string(), crate::json::Repeats::Replace).unwrap().value, history);
        }

        #[test]
        fn sharing_changes_no_content(value in document(), other in document()) {
            let mut shared = value.clone();
            prop_assert_eq!(shared.share_with(&other), value == other);
            prop_assert_eq!(shared.to_string(), value.to_string());
        }

        #[test]
        fn what_is_equal_is_shared_on_both_sides_of_a_difference(same in document(), old in document(), new in document()) {
            let around = |middle: &Value| {
                let text = format!(r#"[[{same}], {{"a": [{same}], "b": {middle}, "c": [{same}]}}, [{same}]]"#);
                crate::json::parse_stored(&format!(r#"{{"a": {{"a": {{"a": {text}}}}}}}"#)).unwrap()
            };
            let (mut shared, other) = (around(&new), around(&old));
            prop_assert_eq!(shared.share_with(&other), around(&new) == other);
            prop_assert_eq!(&shared, &around(&new));
            let [ours, theirs] = [&shared, &other].map(|value| value.at("a.a.a"));
            prop_assert!([0, 2].into_iter().all(|index| ours[index].is_same(&theirs[index])));
            prop_assert!(["a", "c"].into_iter().all(|key| ours[1][key].is_same(&theirs[1][key])));
        }
    }
}
