//! A CRD's schema as a flat list of nodes, each before those under it.

use std::ops::Range;

use reconcile_sim_tree::Value;

use super::embedded;

/// Words in the name of a field that stops an operator from reconciling.
const PAUSES: [&str; 8] =
    ["pause", "suspend", "managementstate", "unmanaged", "hibernat", "dryrun", "stopped", "skipreconcil"];
/// Endings of the name of a field that names another object.
const REFERENCES: [&str; 14] = [
    "ref",
    "refs",
    "reference",
    "secret",
    "secrets",
    "secretname",
    "configmap",
    "configmaps",
    "configmapname",
    "classname",
    "accountname",
    "claimname",
    "namespace",
    "envfrom",
];
/// Endings of the name of an enum that is copied to a child and hides no other field.
const PLAIN_ENUMS: [&str; 5] = ["pullpolicy", "level", "format", "protocol", "tier"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// An object whose properties are nodes.
    Block,
    /// A list of objects whose properties are nodes.
    BlockList,
    Map,
    List,
    /// A scalar, or an embedded Kubernetes type.
    Single,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Plain,
    /// Tells the items of a list apart.
    ItemName,
    /// May turn off what other fields configure.
    Switch,
    /// Names an object that may not exist.
    Reference,
    /// Stops the operator, so that no history may end with it changed.
    Pause,
}

pub(super) struct Node {
    pub(super) path: String,
    /// The property names from the manifest's root. Lists add none.
    pub(super) keys: Vec<String>,
    pub(super) schema: Value,
    pub(super) form: Form,
    pub(super) role: Role,
    pub(super) required: bool,
    pub(super) in_sample: bool,
    /// Whether the server gives the sample a default here.
    pub(super) is_defaulted: bool,
    pub(super) parent: Option<usize>,
    pub(super) children: Vec<usize>,
    /// This node and all under it.
    pub(super) subtree: Range<usize>,
}

impl Node {
    pub(super) fn is_leaf(&self) -> bool {
        !matches!(self.form, Form::Block | Form::BlockList)
    }

    pub(super) fn name(&self) -> &str {
        self.keys.last().map_or("", String::as_str)
    }

    /// What a manifest has here: at most one value, or one for each item of the lists above.
    pub(super) fn values_in<'a>(&self, manifest: &'a Value) -> Vec<&'a Value> {
        let mut found = vec![manifest];
        for key in &self.keys {
            let mut next = Vec::new();
            for value in found {
                next.extend(value.get(key));
                next.extend(value.items().iter().filter_map(|item| item.get(key)));
            }
            found = next;
        }
        found
    }
}

pub(super) struct Schema {
    pub(super) nodes: Vec<Node>,
}

impl Schema {
    pub(super) fn new(definition: &Value, sample: &Value) -> Result<Self, String> {
        let (api_version, kind) = (sample["apiVersion"].str(), sample["kind"].str());
        let name = api_version.rsplit('/').next().unwrap_or_default();
        let version = definition.at("spec.versions").items().iter().find(|version| version["name"] == name);
        let Some(root) = version.and_then(|version| version["schema"].get("openAPIV3Schema")) else {
            return Err(format!("the CRD has no schema for {kind} in {api_version}"));
        };
        let mut schema = Self { nodes: Vec::new() };
        for (key, _) in root["properties"].entries() {
            if !matches!(key.as_str(), "apiVersion" | "kind" | "metadata" | "status") {
                schema.add(None, root, key, sample);
            }
        }
        if schema.nodes.is_empty() && root["x-kubernetes-preserve-unknown-fields"].is_true() {
            return Err(format!("the CRD has no schema for the fields of {kind} in {api_version}"));
        }
        Ok(schema)
    }

    /// Adds the property `key` of the object that `owner` describes, and everything under it.
    fn add(&mut self, parent: Option<usize>, owner: &Value, key: &str, sample: &Value) {
        let schema = &owner["properties"][key];
        let above = parent.map(|index| &self.nodes[index]);
        let path = match above {
            Some(list) if list.form == Form::BlockList => format!("{}[*].{key}", list.path),
            Some(block) => format!("{}.{key}", block.path),
            None => format!(".{key}"),
        };
        let mut keys = above.map(|node| node.keys.clone()).unwrap_or_default();
        keys.push(key.to_owned());
        let index = self.nodes.len();
        let mut node = Node {
            form: form_of(schema, parent.is_none()),
            role: role_of(key, schema, above),
            path,
            keys,
            schema: schema.clone(),
            required: parent.is_none() || owner["required"].contains(key),
            in_sample: false,
            is_defaulted: false,
            parent,
            children: Vec::new(),
            subtree: index..index + 1,
        };
        node.in_sample = !node.values_in(sample).is_empty();
        let is_in_stored_block =
            above.is_none_or(|it| it.form == Form::Block && (it.in_sample || it.is_defaulted || it.parent.is_none()));
        node.is_defaulted = !node.in_sample && is_in_stored_block && schema["default"].is_set();
        let is_unset_status = key == "status" && !node.is_leaf() && !node.in_sample;
        if is_unset_status || (embedded::is_left_alone(key, schema) && !node.required) {
            return;
        }
        let object = if node.form == Form::BlockList { &schema["items"] } else { schema };
        let properties = if node.is_leaf() { &[] } else { object["properties"].entries() };
        self.nodes.push(node);
        if let Some(parent) = parent {
            self.nodes[parent].children.push(index);
        }
        for (key, _) in properties {
            self.add(Some(index), object, key, sample);
        }
        self.nodes[index].subtree.end = self.nodes.len();

        // Setting any field of a new block would bring in the reference that the block requires.
        let node = &self.nodes[index];
        let mut children = node.children.iter().map(|&child| &self.nodes[child]);
        if parent.is_some() && !node.in_sample && children.any(|child| child.required && child.role == Role::Reference)
        {
            for node in self.nodes[index..].iter_mut().filter(|node| node.role != Role::Pause) {
                node.role = Role::Reference;
            }
        }
    }
}

fn form_of(schema: &Value, is_top: bool) -> Form {
    let is_block = |schema: &Value| {
        !schema["properties"].entries().is_empty() && (is_top || embedded::recognise(schema).is_none())
    };
    if is_block(schema) {
        Form::Block
    } else if is_block(&schema["items"]) {
        Form::BlockList
    } else if schema["type"] == "array" {
        Form::List
    } else if schema["type"] == "object" && schema["properties"].entries().is_empty() {
        Form::Map
    } else {
        Form::Single
    }
}

fn role_of(key: &str, schema: &Value, above: Option<&Node>) -> Role {
    let name = key.to_lowercase();
    let ends_with_any = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_boolean = schema["type"] == "boolean";
    let is_choice = is_boolean || schema["enum"].is_list();
    if let Some(above) = above {
        if matches!(above.role, Role::Reference | Role::Pause) {
            return above.role;
        }
        let list_keys = &above.schema["x-kubernetes-list-map-keys"];
        if above.form == Form::BlockList && !is_choice && (key == "name" || list_keys.contains(key)) {
            return Role::ItemName;
        }
    }
    let selects_a_key = ["key", "name", "optional"].iter().all(|key| schema["properties"][*key].is_set());
    if PAUSES.iter().any(|word| name.contains(word)) || schema["enum"].contains("Unmanaged") {
        Role::Pause
    } else if selects_a_key || (!is_boolean && ends_with_any(&REFERENCES) && !name.ends_with("storageclassname")) {
        Role::Reference
    } else if (is_choice && !ends_with_any(&PLAIN_ENUMS)) || ends_with_any(&["type", "mode"]) {
        Role::Switch
    } else {
        Role::Plain
    }
}
