//! Which parts of a Secret are secret: all but its name, type and other metadata. A misspelt `data` is, and so are
//! annotations, where tools keep copies of what they sent.

use reconcile_sim_apiserver::{Request, Verb};
use reconcile_sim_tree::Value;

use crate::WriteRecord;

/// Gives what is to stand in place of a secret value.
pub type StandIn<'a> = &'a mut dyn FnMut(&Value) -> Value;

/// Shorter values occur in any sentence by chance.
const SHORTEST_QUOTED: usize = 4;

/// Whether the values at or under these keys of a Secret are secret.
pub(crate) fn is_secret_part(keys: &[&str]) -> bool {
    match keys {
        [] | ["apiVersion" | "kind" | "type" | "immutable" | "$patch" | "$retainKeys", ..] => false,
        ["metadata", rest @ ..] => rest.first() == Some(&"annotations"),
        _ => true,
    }
}

/// Replaces the secret values in `value`, which lies under `keys` in a Secret. Keys and nulls stay, so a patch still
/// applies.
pub fn conceal(value: &mut Value, keys: &[&str], stand_in: StandIn) {
    match value {
        Value::Null => {}
        Value::Map(map) => {
            map.iter_mut().for_each(|(key, inner)| conceal(inner, &[keys, &[key.as_str()]].concat(), stand_in));
        }
        Value::List(_) => value.items_mut().iter_mut().for_each(|item| conceal(item, keys, stand_in)),
        _ if keys.is_empty() || is_secret_part(keys) => *value = stand_in(value),
        _ => {}
    }
}

/// The same for the body of a request to a Secret.
pub fn conceal_body(body: &mut Value, verb: Verb, stand_in: StandIn) {
    match verb {
        Verb::Delete => {}
        Verb::JsonPatch if body.is_list() => {
            for operation in body.items_mut() {
                let pointer = operation["path"].str().to_owned();
                if let Some(value) = operation.get_mut("value") {
                    conceal(value, &pointer.split('/').skip(1).collect::<Vec<_>>(), stand_in);
                }
            }
        }
        _ => conceal(body, &[], stand_in),
    }
}

/// The message of a write's refusal, without the secret values that it quotes.
pub(crate) fn scrub_refusal(message: &str, write: &WriteRecord) -> String {
    scrub(message, &Request::new(write.action.nearest_verb(), write.target.clone(), "", write.request.clone()))
}

/// A server's message, without the secret values that it quotes from the request.
pub fn scrub(message: &str, request: &Request) -> String {
    let mut values = Vec::new();
    if request.target.is_secret() {
        conceal_body(&mut request.body.clone(), request.verb, &mut |value| {
            let json = value.to_string();
            values.extend([json.trim_matches('"').to_owned(), value.str().to_owned()]);
            Value::Null
        });
    }
    values.retain(|value| value.len() >= SHORTEST_QUOTED);
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values.iter().fold(message.into(), |message, value| message.replace(value, "<secret>"))
}
