//! RFC 6902 as the server's library reads it: an index may be negative, `replace` adds an absent key, and an absent
//! value is null. That is why the json-patch crate, which follows the RFC, cannot serve here.

use reconcile_sim_tree::{MAX_DEPTH, Value};

use crate::Status;

const MAX_OPERATIONS: usize = 10_000;
const MAX_COPIED_BYTES: usize = 3 << 20;

/// Applies a list of operations, all or none.
pub fn apply_json_patch(document: &Value, patch: &Value) -> Result<Value, Status> {
    if !(patch.is_list() || patch.is_null()) || !patch.items().iter().all(Value::is_map) {
        return Err(Status::bad_request("error decoding patch: a JSON patch is a list of operations"));
    }
    if patch.items().len() > MAX_OPERATIONS {
        let message =
            format!("a JSON patch may hold {MAX_OPERATIONS} operations, and this has {}", patch.items().len());
        return Err(Status::new(413, "RequestEntityTooLarge", message));
    }
    let (mut document, mut copied) = (document.clone(), 0);
    for (index, operation) in patch.items().iter().enumerate() {
        perform(&mut document, operation, &mut copied).ok_or_else(|| {
            let (op, path) = (operation["op"].str(), operation["path"].str());
            let why = format!("operation {index} of the JSON patch ({op} {path}) does not apply");
            Status::new(
                422,
                "Invalid",
                format!("the server rejected our request due to an error in our request: {why}"),
            )
        })?;
    }
    Ok(document)
}

fn perform(document: &mut Value, operation: &Value, copied: &mut usize) -> Option<()> {
    let (path, value) = (operation["path"].as_str()?, &operation["value"]);
    match operation["op"].str() {
        "add" => add(document, path, value.clone()),
        "remove" => remove(document, path).map(drop),
        "replace" if path.is_empty() => value.is_map().then(|| document.clone_from(value)),
        "replace" => {
            let (holder, key) = holder(document, path)?;
            if holder.is_list() {
                remove(document, path)?;
                // Counted from the end, the place to add at is the same as the place that was emptied.
            } else {
                holder.remove(&key);
            }
            add(document, path, value.clone())
        }
        "move" => {
            let moved = remove(document, operation["from"].as_str()?)?;
            add(document, path, moved)
        }
        "copy" => {
            let copy = read(document, operation["from"].as_str()?)?;
            *copied += copy.to_string().len();
            (*copied <= MAX_COPIED_BYTES).then(|| add(document, path, copy))?
        }
        "test" => (read(document, path)? == *value).then_some(()),
        _ => None,
    }
}

/// The map or list that holds what `pointer` names, and the last token.
fn holder<'a>(document: &'a mut Value, pointer: &str) -> Option<(&'a mut Value, String)> {
    let mut tokens: Vec<_> =
        pointer.split('/').skip(1).map(|token| token.replace("~1", "/").replace("~0", "~")).collect();
    let last = tokens.pop()?;
    let holder = tokens.iter().try_fold(document, |value, token| match value.is_list() {
        true => position(token, value.items().len()).map(|index| &mut value.items_mut()[index]),
        false => value.get_mut(token),
    })?;
    (holder.is_map() || holder.is_list()).then_some((holder, last))
}

fn position(token: &str, length: usize) -> Option<usize> {
    let index: isize = token.parse().ok()?;
    let index = if index < 0 { length.checked_add_signed(index)? } else { index.unsigned_abs() };
    (index < length).then_some(index)
}

fn read(document: &mut Value, pointer: &str) -> Option<Value> {
    if pointer.is_empty() {
        return Some(document.clone());
    }
    let (holder, key) = holder(document, pointer)?;
    Some(if holder.is_list() { &holder[position(&key, holder.items().len())?] } else { &holder[key.as_str()] }.clone())
}

fn add(document: &mut Value, pointer: &str, value: Value) -> Option<()> {
    if pointer.matches('/').count() + value.depth() > MAX_DEPTH {
        return None;
    }
    match holder(document, pointer)? {
        (Value::List(items), key) if key == "-" => items.push(value),
        (Value::List(items), key) => items.insert(position(&key, items.len() + 1)?, value),
        (map, key) => map.insert(&key, value),
    }
    Some(())
}

fn remove(document: &mut Value, pointer: &str) -> Option<Value> {
    match holder(document, pointer)? {
        (Value::List(items), key) => Some(items.remove(position(&key, items.len())?)),
        (map, key) => map.remove(&key),
    }
}
