//! Applying a journal's patches to one object.

use json_patch::jsonptr::Pointer;
use json_patch::{AddOperation, Patch, PatchOperation, ReplaceOperation};
use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::Value;

/// An object as the patches so far give it. An absent one is null.
#[derive(Default)]
pub(super) struct FoldedObject {
    json: serde_json::Value,
    /// The same as our tree. It shares what a patch leaves alone with the object before, so comparing the two is quick.
    value: Value,
    /// Format 1 did not store an object that the server started with. Of that, only what writes set is known.
    is_partial: bool,
}

impl FoldedObject {
    pub(super) fn new(object: &Value) -> Self {
        Self { json: object.into(), value: object.clone(), is_partial: false }
    }

    pub(super) fn value(&self) -> &Value {
        &self.value
    }

    pub(super) fn is_partial(&self) -> bool {
        self.is_partial
    }

    /// The error says why the patch does not apply.
    pub(super) fn apply(&mut self, patch: &Value, target: &Target) -> Result<(), String> {
        // The log lacks the answer.
        if patch.is_null() {
            return Ok(());
        }
        let Patch(operations) = serde_json::from_value(patch.into()).map_err(|_| "a patch is malformed")?;
        for operation in &operations {
            self.apply_one(operation, target)?;
        }
        let mut last_copied = None;
        for path in operations.iter().map(PatchOperation::path) {
            if !last_copied.is_some_and(|copied| path.starts_with(copied)) {
                let rest = copy_part(&self.json, &mut self.value, path);
                last_copied = path.strip_suffix(rest);
            }
        }
        Ok(())
    }

    fn apply_one(&mut self, operation: &PatchOperation, target: &Target) -> Result<(), String> {
        if operation.path().is_root() {
            self.is_partial = false;
        } else if self.json.is_null() {
            *self = Self { is_partial: true, ..Self::new(&target.to_manifest()) };
        }
        if json_patch::patch_unsafe(&mut self.json, std::slice::from_ref(operation)).is_ok() {
            return Ok(());
        }
        if !self.is_partial {
            return Err(format!("a patch to {target} does not apply"));
        }
        if let PatchOperation::Add(AddOperation { path, value })
        | PatchOperation::Replace(ReplaceOperation { path, value }) = operation
        {
            // This makes the parents. A value that has no place even then stays unknown.
            let _ = path.assign(&mut self.json, value.clone());
        }
        Ok(())
    }
}

/// Makes `to` equal `from` at `path`, or at a list on the way whose length has changed. Returns the rest of the path.
fn copy_part<'a>(from: &serde_json::Value, to: &mut Value, path: &'a Pointer) -> &'a Pointer {
    // Our patches add and remove items only at the end, so in a list of the same length none has moved.
    if let Some((token, rest)) = path.split_front()
        && let Some(items) = from.as_array().filter(|items| items.len() == to.items().len())
        && let Some(index) = token.encoded().parse::<usize>().ok().filter(|index| *index < items.len())
    {
        return copy_part(&items[index], &mut to.items_mut()[index], rest);
    }
    let Some((key, rest)) = path.split_front().filter(|_| from.is_object() && to.is_map()) else {
        *to = from.into();
        return path;
    };
    let key = key.decoded();
    match (from.get(&*key), to.get_mut(&key)) {
        (Some(from), Some(to)) => return copy_part(from, to, rest),
        (Some(from), None) => to.insert(&key, from),
        (None, _) => drop(to.remove(&key)),
    }
    rest
}

/// The object before a write. That is `folded`, unless the patch shows that the earlier ones did not give it.
pub(super) fn object_before(patch: &Value, folded: &Value, target: &Target) -> Value {
    match patch.items().first() {
        Some(first) if first["path"] == "" && first["op"] == "add" => first["value"].clone(),
        Some(first) if first["path"] != "" && folded.is_null() => target.to_manifest(),
        _ => folded.clone(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use reconcile_sim_tree::json_patch_between;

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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2000, ..Default::default() })]

        #[test]
        fn copying_the_patched_parts_gives_the_whole(from in document(), to in document()) {
            let mut object = FoldedObject::new(&from);
            object.apply(&json_patch_between(&from, &to), &Target::default()).unwrap();
            prop_assert_eq!(object.value(), &to);
        }
    }
}
