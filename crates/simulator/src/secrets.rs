//! Which parts of a Secret are secret: all but its name, type and other metadata. A misspelt `data` is, and so are
//! annotations, where tools keep copies of what they sent.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use reconcile_sim_apiserver::{Answer, Request, Verb};
use reconcile_sim_tree::Value;

use crate::WriteRecord;

/// Gives what is to stand in place of a secret value.
pub type Redactor<'a> = &'a mut dyn FnMut(&Value) -> Value;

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
pub fn conceal(value: &mut Value, keys: &[&str], redact: Redactor) {
    match value {
        Value::Null => {}
        Value::Map(map) => {
            map.iter_mut().for_each(|(key, inner)| conceal(inner, &[keys, &[key.as_str()]].concat(), redact));
        }
        Value::List(_) => value.items_mut().iter_mut().for_each(|item| conceal(item, keys, redact)),
        _ if keys.is_empty() || is_secret_part(keys) => *value = redact(value),
        _ => {}
    }
}

/// The same for the body of a request to a Secret.
pub fn conceal_body(body: &mut Value, verb: Verb, redact: Redactor) {
    match verb {
        Verb::Delete => {}
        Verb::JsonPatch if body.is_list() => {
            for operation in body.items_mut() {
                let pointer = operation["path"].str().to_owned();
                if let Some(value) = operation.get_mut("value") {
                    conceal(value, &pointer.split('/').skip(1).collect::<Vec<_>>(), redact);
                }
            }
        }
        _ => conceal(body, &[], redact),
    }
}

/// The message of a write's refusal, without the secret values that it quotes.
pub(crate) fn scrub_refusal(message: &str, write: &WriteRecord) -> String {
    if !write.target.is_secret() {
        return message.into();
    }
    let objects = write.trail.iter().map(|(_, object)| object).chain([write.before.body()]);
    scrub(message, write.action.nearest_verb(), &write.request, objects)
}

/// The same for a refusal or a warning in this answer.
pub fn scrub_answer(message: &impl ToString, request: &Request, answer: &Answer) -> String {
    let message = message.to_string();
    if !request.target.is_secret() {
        return message;
    }
    let objects = answer.trail.iter().map(|(_, object)| object).chain(answer.before.iter().map(|it| &it.body));
    scrub(&message, request.verb, &request.body, objects)
}

/// Takes out only the values that admission put in. A journal holds those nowhere else, so its reader could not.
pub fn scrub_admitted(message: &str, write: &WriteRecord) -> String {
    if !write.target.is_secret() {
        return message.into();
    }
    let known = quotations(write.action.nearest_verb(), &write.request, [write.before.body()]);
    let admitted = quotations(Verb::Update, &Value::Null, write.trail.iter().map(|(_, object)| object));
    // Cutting a piece out of a known value would keep the reader from finding the rest.
    let is_new = |text: &String| !known.iter().any(|known| known.contains(text));
    without(message, admitted.into_iter().filter(is_new).collect())
}

/// A message about a request to a Secret, without the secret values of its body and of these versions of the Secret.
pub fn scrub<'a>(message: &str, verb: Verb, body: &Value, objects: impl IntoIterator<Item = &'a Value>) -> String {
    without(message, quotations(verb, body, objects))
}

fn quotations<'a>(verb: Verb, body: &Value, objects: impl IntoIterator<Item = &'a Value>) -> BTreeSet<String> {
    let mut texts = BTreeSet::new();
    let mut note = |value: &Value| {
        texts.extend(spellings(value.as_str().unwrap_or(&value.to_string())));
        Value::Null
    };
    conceal_body(&mut body.clone(), verb, &mut note);
    for object in objects {
        conceal(&mut object.clone(), &[], &mut note);
    }
    texts.retain(|text| text.len() >= SHORTEST_QUOTED);
    texts
}

/// The ways in which a webhook may print a value. It is sent `stringData` in base64, and may decode `data`.
fn spellings(value: &str) -> Vec<String> {
    let mut spellings = vec![BASE64_STANDARD.encode(value)];
    let decoded = BASE64_STANDARD.decode(value).unwrap_or_default();
    for bytes in [value.as_bytes(), &decoded] {
        let text = String::from_utf8_lossy(bytes);
        let json = Value::from(&*text).to_string();
        spellings.extend([json[1..json.len() - 1].to_owned(), text.trim().to_owned()]);
        // This is what Go's `%v` makes of a `[]byte`.
        let numbers: Vec<_> = bytes.iter().map(u8::to_string).collect();
        spellings.push(format!("[{}]", numbers.join(" ")));
    }
    spellings
}

fn without(message: &str, texts: BTreeSet<String>) -> String {
    // One value may be part of another.
    let mut texts = Vec::from_iter(texts);
    texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
    texts.iter().fold(message.into(), |message, text| message.replace(text, "<secret>"))
}

#[cfg(test)]
mod tests {
    use reconcile_sim_apiserver::{Stage, Target};
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn a_value_is_found_however_it_is_spelled() {
        let (sent, stored) = (tree!({"stringData": {"a": "say \"hi\"\n"}}), tree!({"data": {"b": "b2xkLWtleQ=="}}));
        for (message, scrubbed) in [
            ("got say \"hi\".", "got <secret>."),
            (r#"got "say \"hi\"\n""#, r#"got "<secret>""#),
            ("got c2F5ICJoaSIK", "got <secret>"),
            ("had b2xkLWtleQ== or old-key", "had <secret> or <secret>"),
            ("had map[b:[111 108 100 45 107 101 121]]", "had map[b:<secret>]"),
            ("stringData.a is bad", "stringData.a is bad"),
        ] {
            assert_eq!(scrub(message, Verb::MergePatch, &sent, [&stored]), scrubbed);
        }
    }

    #[test]
    fn what_admission_put_in_is_secret_too() {
        let write = WriteRecord {
            target: Target::of(&tree!({"apiVersion": "v1", "kind": "Secret"})),
            request: tree!({"stringData": {"a": "sent-key"}}),
            trail: vec![(Stage::Decoded, tree!({"data": {"a": "c2VudC1rZXk=", "b": "bmV3LWtleQ=="}}))],
            ..WriteRecord::default()
        };
        assert_eq!(scrub_refusal("sent-key, new-key", &write), "<secret>, <secret>");
        assert_eq!(scrub_admitted("sent-key, new-key", &write), "sent-key, <secret>");
    }
}
