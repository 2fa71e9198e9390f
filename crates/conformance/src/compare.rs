//! What counts as the same answer. What a server chooses freely is compared by identity within the case: whether a UID,
//! an address or a resourceVersion was kept or changed. A refusal is its code, its reason and its set of causes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use reconcile_sim_tree::{Value, zip_sorted};
use regex::{Captures, Regex};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[A-Za-z0-9_.:-]+"));
static UID: LazyLock<Regex> = LazyLock::new(|| pattern("[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"));
static TIME: LazyLock<Regex> = LazyLock::new(|| pattern("^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9:]{8}Z$"));
const TIME_KEYS: [&str; 5] =
    ["time", "creationTimestamp", "deletionTimestamp", "lastTransitionTime", "lastPhaseTransitionTime"];

/// Replaces free choices with aliases, numbered as they appear in one server's answers to one case.
pub struct Masker {
    /// What a request spelled out is compared exactly.
    given: BTreeSet<String>,
    seen: BTreeMap<String, Vec<Value>>,
    generated_names: BTreeSet<Value>,
    /// That of the object being masked. Its metadata comes before its spec.
    uid: String,
}

impl Masker {
    /// For the answers to these steps.
    pub fn new(steps: &[Value]) -> Self {
        let bodies = Value::list(steps.iter().map(|step| &step["body"])).to_string();
        let given = WORD.find_iter(&bodies).map(|word| word.as_str().to_owned()).collect();
        Self { given, seen: BTreeMap::new(), generated_names: BTreeSet::new(), uid: String::new() }
    }

    /// The next answer, masked.
    pub fn mask(&mut self, answer: &Value) -> Value {
        if answer["kind"] != "Status" || answer["status"] != "Failure" {
            return self.value("", answer);
        }
        let causes = answer.at("details.causes").items().iter();
        let causes = causes.map(|cause| (format!("{} {}", cause["field"].str(), cause["reason"].str()), true.into()));
        Value::map([
            ("causes", Value::map(causes)),
            ("code", answer["code"].clone()),
            ("reason", answer["reason"].str().into()),
        ])
    }

    fn alias(&mut self, sort: &str, scope: &str, value: &Value) -> String {
        let seen = self.seen.entry(format!("{sort}{scope}")).or_default();
        if !seen.contains(value) {
            seen.push(value.clone());
        }
        format!("<{sort} {}>", seen.iter().take_while(|earlier| *earlier != value).count() + 1)
    }

    fn value(&mut self, key: &str, value: &Value) -> Value {
        let uid = self.uid.clone();
        match value {
            Value::List(items) => {
                let mut items = items.to_vec();
                if key == "managedFields" {
                    items.sort_by_key(|entry| {
                        ["operation", "manager", "apiVersion", "subresource"].map(|part| entry[part].clone())
                    });
                }
                Value::list(items.iter().map(|item| self.value(key, item)))
            }
            Value::Map(_) => self.map(key, value.clone()),
            _ if value.is_zero() || self.given.contains(value.to_string().trim_matches('"')) => value.clone(),
            Value::Int(_) if matches!(key, "nodePort" | "healthCheckNodePort") => {
                self.alias("port", &uid, value).into()
            }
            Value::Text(text) if key.starts_with("clusterIP") && text.starts_with("10.96.") => {
                self.alias("ip", &uid, value).into()
            }
            Value::Text(text) if TIME_KEYS.contains(&key) && TIME.is_match(text) => "<time>".into(),
            Value::Text(text) if self.generated_names.contains(value) => {
                format!("{}{}", &text[..text.len() - 5], self.alias("suffix", "", value)).into()
            }
            Value::Text(text) => {
                let replace = |found: &Captures| {
                    if self.given.contains(&found[0]) {
                        found[0].to_owned()
                    } else {
                        self.alias("uid", "", &found[0].into())
                    }
                };
                UID.replace_all(text, replace).as_ref().into()
            }
            _ => value.clone(),
        }
    }

    fn map(&mut self, key: &str, mut map: Value) -> Value {
        // A CRD's controllers race to append their conditions.
        if map["acceptedNames"].is_set() {
            map.each_mut("conditions").sort_by_key(|condition| condition["type"].clone());
        }
        if key == "metadata"
            && map["generateName"].is_set()
            && map["name"].str().len() >= 5
            && !self.given.contains(map["name"].str())
        {
            self.generated_names.insert(map["name"].clone());
        }
        if key == "metadata" && !map["resourceVersion"].is_zero() {
            self.uid = map["uid"].str().to_owned();
            let version = if self.uid.is_empty() {
                "<version>".into()
            } else {
                self.alias("version", map["uid"].str(), &map["resourceVersion"])
            };
            map.set("resourceVersion", version);
        }
        Value::map(
            map.entries()
                .iter()
                .map(|(key, inner)| (self.value("", &key.clone().into()).str().to_owned(), self.value(key, inner))),
        )
    }
}

/// Each place where two masked answers differ.
pub fn differences(want: &Value, got: &Value) -> Vec<String> {
    fn walk(want: Option<&Value>, got: Option<&Value>, path: &str, found: &mut Vec<String>) {
        let brief = |value: Option<&Value>| {
            value.map_or("nothing".into(), |value| value.to_string().chars().take(160).collect::<String>())
        };
        match (want, got) {
            _ if want == got => {}
            (Some(Value::Map(want)), Some(Value::Map(got))) => {
                zip_sorted(want.entries(), got.entries())
                    .for_each(|(key, want, got)| walk(want, got, &format!("{path}.{key}"), found));
            }
            (Some(Value::List(want)), Some(Value::List(got))) => {
                (0..want.len().max(got.len()))
                    .for_each(|index| walk(want.get(index), got.get(index), &format!("{path}[{index}]"), found));
            }
            _ => found.push(format!("{path}: want {}, got {}", brief(want), brief(got))),
        }
    }
    let mut found = Vec::new();
    walk(Some(want), Some(got), "", &mut found);
    found
}
