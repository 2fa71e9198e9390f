//! Values that a user could mean, going by a field's schema, its name and the value that it has.

use reconcile_sim_tree::Value;

use super::{embedded, pattern, spelling, text};

/// How many variants are tried in search of a value that is not in use.
const TRIES: usize = 12;
const COUNTS: [&str; 8] = ["replicas", "count", "size", "instances", "nodes", "members", "shards", "workers"];

/// A field, or an item or entry of one.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) schema: &'a Value,
    pub(super) path: &'a str,
}

impl Place<'_> {
    /// The field's name in lower case.
    pub(super) fn name(self) -> String {
        self.path.rsplit('.').next().unwrap_or_default().to_lowercase()
    }

    pub(super) fn ends_with(self, endings: &[&str]) -> bool {
        let name = self.name();
        endings.iter().any(|ending| name.ends_with(ending))
    }

    pub(super) fn is_under(self, word: &str) -> bool {
        self.path.to_lowercase().contains(word)
    }

    fn is_text(self) -> bool {
        self.schema["type"] == "string" || self.schema["x-kubernetes-int-or-string"].is_true()
    }

    pub(super) fn is_quantity(self) -> bool {
        let by_name = self.ends_with(&["cpu", "memory", "storage", "size", "capacity"]);
        self.is_text()
            && !self.schema["enum"].is_list()
            && (by_name || self.schema["pattern"].str().contains("[KMGTPE]i"))
    }

    pub(super) fn is_duration(self) -> bool {
        let by_name = self.ends_with(&["interval", "timeout", "duration", "period", "ttl", "delay", "retention"]);
        self.schema["type"] == "string" && (by_name || self.schema["format"] == "duration")
    }

    pub(super) fn is_command(self) -> bool {
        self.ends_with(&["command"])
    }

    fn is_resource_list(self) -> bool {
        let entry = Place { schema: &self.schema["additionalProperties"], ..self };
        entry.is_quantity() || (self.schema["type"] == "object" && self.ends_with(&["limits", "requests"]))
    }

    pub(super) fn has_spellings(self) -> bool {
        let properties = &self.schema["properties"];
        self.is_quantity() || self.is_duration() || self.is_resource_list() || properties["requests"].is_set()
    }

    pub(super) fn item_count(self) -> usize {
        let most = self.schema["maxItems"].as_int().unwrap_or(2).min(2);
        usize::try_from(most.max(self.schema["minItems"].int()).min(16)).unwrap_or_default()
    }

    /// The zero value, where a user could mean it.
    pub(super) fn zero(self, is_optional: bool) -> Option<Value> {
        match self.schema["type"].str() {
            "boolean" => Some(false.into()),
            "integer" if self.ends_with(&COUNTS) && self.schema["minimum"].int() <= 0 => Some(0.into()),
            "string" if is_optional && text::is_free(self) => Some("".into()),
            "array" if self.schema["minItems"].int() == 0 => Some(Value::list(Vec::<Value>::new())),
            _ => None,
        }
    }

    /// Neighbouring variants differ, where the field has more than one value.
    pub(super) fn value(self, variant: usize) -> Value {
        let allowed = self.schema["enum"].items();
        if !allowed.is_empty() {
            // A Service of this type needs a name that no other field gives.
            let usable: Vec<&Value> = allowed.iter().filter(|value| **value != "ExternalName").collect();
            return usable.get(variant % usable.len().max(1)).map_or(Value::Null, |&value| value.clone());
        }
        if let Some(value) = embedded::value(self, variant) {
            return value;
        }
        match self.schema["type"].str() {
            "boolean" => variant.is_multiple_of(2).into(),
            "integer" => self.integer(variant).into(),
            "number" => self.number(variant),
            "array" if self.is_command() => Value::list(["/bin/app".to_owned(), format!("--workers={}", variant + 2)]),
            "array" => self.collection(self.item_count(), variant),
            "object" if self.schema["properties"].entries().is_empty() => self.collection(2, variant),
            "object" => self.object(variant),
            _ if self.schema["x-kubernetes-int-or-string"].is_true() && !self.is_quantity() => {
                if self.ends_with(&["port"]) {
                    return self.integer(variant).into();
                }
                [Value::Int(1), "50%".into(), "25%".into()][variant % 3].clone()
            }
            _ => pattern::fitted(self.schema, text::candidates(self, variant), variant).into(),
        }
    }

    pub(super) fn other_than(self, current: &Value, variant: usize) -> Value {
        if self.schema["type"] == "boolean" {
            return (!current.is_true()).into();
        }
        let mut values = (variant..variant + TRIES).map(|variant| self.value(variant));
        values.find(|value| value != current).unwrap_or_else(|| current.clone())
    }

    /// Another value, as near to `current` as is safe.
    pub(super) fn changed(self, current: &Value, variant: usize) -> Value {
        let mut next = current.clone();
        if self.schema["enum"].is_list() || self.is_command() {
            return self.other_than(current, variant);
        }
        match current {
            Value::Text(old) if self.schema["type"] == "string" || self.is_quantity() => {
                let mut candidates = text::near(self, old);
                candidates.extend((variant..variant + 3).flat_map(|variant| text::candidates(self, variant)));
                candidates.retain(|candidate| candidate != old.as_str());
                next = pattern::fitted(self.schema, candidates, variant).into();
            }
            Value::Int(old) if self.ends_with(&["port", "ports"]) => {
                next = self.bounded(old.saturating_add(13).min(65535)).into()
            }
            Value::Int(old) if *old > 3 => next = self.bounded(old.saturating_add(1)).into(),
            Value::List(_) => {
                if let Some(last) = next.items_mut().last_mut() {
                    let item = Place { schema: &self.schema["items"], ..self }.changed(last, variant);
                    if current.items().iter().all(|other| *other != item && !shares_name(other, &item, last)) {
                        *last = item;
                    }
                }
            }
            Value::Map(_) if self.schema["properties"].entries().is_empty() => {
                for (key, old) in current.entries() {
                    next.insert(key, self.changed_entry(key, old, variant));
                }
            }
            Value::Map(_) => {
                // A claim keeps its class, and may only grow.
                for path in ["requests.storage", "resources.requests.storage"] {
                    if let Some((number, unit)) = spelling::split_number(current.at(path).str()) {
                        next.set(path, format!("{}{unit}", number.saturating_mul(2)));
                    }
                }
                // A container or a variable keeps its name.
                for key in ["image", "value"] {
                    if current["name"].is_set() && current[key].is_set() {
                        let path = format!("{}.{key}", self.path);
                        let place = Place { schema: &self.schema["properties"][key], path: &path };
                        next.insert(key, place.changed(&current[key], variant));
                    }
                }
            }
            _ => {}
        }
        if next == *current { self.other_than(current, variant) } else { next }
    }

    fn changed_entry(self, key: &str, old: &Value, variant: usize) -> Value {
        let schema = &self.schema["additionalProperties"];
        if self.is_resource_list() {
            return Place { schema, path: &format!("{}.{key}", self.path) }.changed(old, variant);
        }
        match old {
            // The key may be one that Kubernetes reads, such as `kubernetes.io/os`.
            Value::Text(_) if key.contains("kubernetes.io/") && self.ends_with(&["selector"]) => old.clone(),
            Value::Text(old) if !schema.is_map() => text::successor(old).into(),
            _ if !schema.is_map() => old.clone(),
            _ => Place { schema, path: &format!("{}.value", self.path) }.changed(old, variant),
        }
    }

    /// Adds one item to a list, or one key to a map. Anything else stays as it is.
    pub(super) fn extend(self, value: &mut Value, variant: usize) {
        if value.is_list() && !self.is_command() {
            let place = Place { schema: &self.schema["items"], ..self };
            let is_new =
                |new: &Value| value.items().iter().all(|old| old != new && !shares_name(old, new, &Value::Null));
            let item = (variant..variant + TRIES).map(|variant| place.value(variant)).find(is_new);
            *value = Value::list(value.items().iter().cloned().chain(item));
        } else if value.is_map() && self.schema["properties"].entries().is_empty() {
            let keys: &[&str] = if self.is_resource_list() {
                &["cpu", "memory"]
            } else if self.ends_with(&["labels", "annotations", "selector"]) {
                &["example.com/team", "example.com/zone", "example.com/stage"]
            } else if self.ends_with(&["env", "vars", "environment"]) {
                &["REGION", "STAGE", "TEAM"]
            } else {
                &["region", "stage", "team"]
            };
            let Some(key) = keys.iter().find(|key| value.get(key).is_none()) else { return };
            let path = format!("{}.{}", self.path, if self.is_resource_list() { key } else { "value" });
            let entry = Place { schema: &self.schema["additionalProperties"], path: &path };
            value.insert(key, entry.value(variant));
        }
    }

    fn collection(self, count: usize, variant: usize) -> Value {
        let mut value =
            if self.schema["type"] == "array" { Value::list(Vec::<Value>::new()) } else { Value::EMPTY_MAP };
        for offset in 0..count {
            self.extend(&mut value, variant + offset);
        }
        value
    }

    /// An object inside a leaf, such as a map's value: what it requires, or else its first property.
    fn object(self, variant: usize) -> Value {
        let required = &self.schema["required"];
        let mut object = Value::EMPTY_MAP;
        for (index, (key, schema)) in self.schema["properties"].entries().iter().enumerate() {
            if required.contains(key) || (index == 0 && required.is_zero()) {
                object.insert(key, Place { schema, path: &format!("{}.{key}", self.path) }.value(variant));
            }
        }
        object
    }

    fn integer(self, variant: usize) -> i64 {
        let name = self.name();
        let step = i64::try_from(variant % TRIES).unwrap_or_default();
        // Two port fields of one object often become ports of one Service, which must differ.
        let spread = self.path.bytes().map(i64::from).sum::<i64>() % 100 * 20;
        let wanted = if name.ends_with("nodeport") {
            30100 + spread + step
        } else if self.ends_with(&["port", "ports", "portnumber"]) {
            7000 + spread + step
        } else if self.ends_with(&["user", "group", "groups", "uid", "gid"]) {
            1000 + step
        } else if name.contains("percent") || name.contains("utilization") {
            50 + step
        } else if name.contains("seconds") || name.contains("timeout") || name.contains("interval") {
            40 + 5 * step
        } else if name.ends_with("mtu") {
            1400 + step
        } else if name.starts_with("max") {
            5 + step % 2
        } else {
            2 + step % 2
        };
        let bounded = self.bounded(wanted);
        if bounded == wanted {
            return wanted;
        }
        // Keeps variants apart at a bound.
        self.bounded(bounded.saturating_add((bounded - wanted).signum() * (step % 2) * self.multiple()))
    }

    fn multiple(self) -> i64 {
        self.schema["multipleOf"].int().clamp(1, 1 << 40)
    }

    fn bounded(self, wanted: i64) -> i64 {
        let mut value = wanted;
        if let Some(least) = self.schema["minimum"].as_int() {
            value = value.max(least.saturating_add(self.schema["exclusiveMinimum"].is_true().into()));
        }
        value = value.saturating_add(value.saturating_neg().rem_euclid(self.multiple()));
        if let Some(most) = self.schema["maximum"].as_int() {
            value = value.min(most.saturating_sub(self.schema["exclusiveMaximum"].is_true().into()));
        }
        value.clamp(-(1 << 53), 1 << 53)
    }

    fn number(self, variant: usize) -> Value {
        let most = self.schema["maximum"].as_float();
        let least = self.schema["minimum"].as_float().unwrap_or_else(|| most.map_or(0.0, |most| (most - 1.0).min(0.0)));
        let width = most.map_or(1.0, |most| most - least);
        Value::number(least + width * [0.5, 0.25, 0.75][variant % 3])
    }
}

/// Whether `new` would have the name of `old`, unless `old` is the item that it replaces.
fn shares_name(old: &Value, new: &Value, replaced: &Value) -> bool {
    old != replaced && new["name"].is_set() && old["name"] == new["name"]
}
