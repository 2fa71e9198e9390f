//! One change to one node of a manifest.

use fastrand::Rng;
use reconcile_sim_tree::Value;

use super::schema::{Form, Node, Role, Schema};
use super::values::Place;
use super::{embedded, spelling};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// Gives an absent field a value, and a map or a list one more entry.
    Set,
    Change,
    /// Writes a quantity or a duration in another way.
    Respell,
    SpellDefault,
    /// Removes one key or item.
    RemoveOne,
    RemoveLeaf,
    RemoveBlock,
    Rename,
    Reorder,
    Zero,
    /// Adds a block with only what it requires.
    AddBlock,
    /// Goes back to the sample as a whole.
    Restore,
}

impl Node {
    pub(super) fn is_collection(&self) -> bool {
        matches!(self.form, Form::Map | Form::List | Form::BlockList)
    }

    fn place(&self) -> Place<'_> {
        Place { schema: &self.schema, path: &self.path }
    }
}

impl Action {
    pub(super) fn suits(self, node: &Node) -> bool {
        // The sample's mounts need its volumes.
        if node.in_sample && node.name().to_lowercase().ends_with("volumes") {
            return self == Self::Set;
        }
        let is_name = node.role == Role::ItemName;
        let is_optional = !node.required && !is_name;
        match self {
            Self::Set => node.form != Form::Block && !is_name,
            Self::Change => node.is_leaf() && !is_name,
            Self::Respell => node.is_leaf() && node.place().has_spellings(),
            Self::SpellDefault => node.is_leaf() && node.schema["default"].is_set(),
            Self::RemoveOne => node.is_collection() || embedded::has_independent_keys(&node.schema),
            Self::RemoveLeaf => is_optional && node.is_leaf(),
            Self::RemoveBlock => is_optional && !node.is_leaf(),
            Self::Rename => is_name,
            Self::Reorder => matches!(node.form, Form::List | Form::BlockList) && !node.place().is_command(),
            Self::Zero => node.place().zero(is_optional).is_some(),
            Self::AddBlock => is_optional && node.form == Form::Block && !node.in_sample,
            Self::Restore => false,
        }
    }
}

pub(super) struct Change {
    pub(super) node: usize,
    action: Action,
    /// Chooses among the values that would do.
    variant: usize,
}

impl Change {
    pub(super) fn new(node: usize, action: Action, rng: &mut Rng) -> Self {
        Self { node, action, variant: usize::from(rng.u8(..12)) }
    }

    pub(super) fn make(&self, schema: &Schema, manifest: &mut Value) {
        let mut route: Vec<usize> =
            std::iter::successors(Some(self.node), |&index| schema.nodes[index].parent).collect();
        route.reverse();
        self.descend(schema, &route, manifest, 0);
    }

    /// `object` holds the first node of `route`. `position` tells apart the items of the lists above.
    fn descend(&self, schema: &Schema, route: &[usize], object: &mut Value, position: usize) {
        let Some((&index, rest)) = route.split_first() else { return };
        let node = &schema.nodes[index];
        let before = object[node.name()].clone();
        let mut value = before.clone();
        if rest.is_empty() {
            self.edit(schema, &mut value, position);
        } else {
            let adds = matches!(self.action, Action::Set | Action::AddBlock)
                || (self.action == Action::Change && schema.nodes[self.node].is_defaulted);
            if adds && value.is_zero() {
                value = smallest(schema, index, position);
            }
            if value.is_map() {
                self.enable(schema, node, &mut value);
                self.descend(schema, rest, &mut value, position);
            }
            for (offset, item) in value.items_mut().iter_mut().enumerate() {
                self.descend(schema, rest, item, position + offset);
            }
        }
        if value == before {
            return;
        }
        // Applying `{}` over a filled map is refused.
        if value.is_null() || (value == Value::EMPTY_MAP && self.action != Action::AddBlock) {
            object.remove(node.name());
        } else {
            object.insert(node.name(), value);
        }
    }

    /// Turns on the block in which a field is set, since the field would have no effect otherwise.
    fn enable(&self, schema: &Schema, block: &Node, value: &mut Value) {
        if !matches!(self.action, Action::Set | Action::AddBlock) || block.parent.is_none() {
            return;
        }
        for &child in &block.children {
            let switch = &schema.nodes[child];
            if matches!(switch.name(), "enable" | "enabled") && switch.schema["type"] == "boolean" {
                value.insert(switch.name(), true);
            }
        }
    }

    fn edit(&self, schema: &Schema, value: &mut Value, position: usize) {
        let node = &schema.nodes[self.node];
        let place = node.place();
        let variant = self.variant + position;
        match self.action {
            Action::Set if node.form == Form::BlockList => add_item(schema, self.node, value, position),
            Action::Set if value.is_null() || (node.is_collection() && value.is_zero()) => {
                *value = place.other_than(&node.schema["default"], variant)
            }
            Action::Set => place.extend(value, variant),
            Action::SpellDefault if value.is_null() => *value = node.schema["default"].clone(),
            Action::AddBlock if value.is_null() => {
                *value = smallest(schema, self.node, position);
                self.enable(schema, node, value);
            }
            Action::Change if value.is_null() && node.is_defaulted => {
                *value = place.changed(&node.schema["default"], variant)
            }
            Action::SpellDefault | Action::AddBlock | Action::Restore => {}
            _ if value.is_null() => {}
            Action::Rename if position > 0 => {}
            Action::Change | Action::Rename => *value = place.changed(value, variant),
            Action::Respell => *value = spelling::respelled(value, place.is_duration()),
            Action::RemoveOne if !place.is_command() => remove_one(value, variant, node.required),
            Action::RemoveOne => {}
            Action::RemoveLeaf | Action::RemoveBlock => *value = Value::Null,
            Action::Reorder => value.items_mut().reverse(),
            Action::Zero => *value = place.zero(true).unwrap_or_default(),
        }
    }
}

/// A node with only what it requires. A list has two items, so that one can be removed or moved.
fn smallest(schema: &Schema, index: usize, position: usize) -> Value {
    let node = &schema.nodes[index];
    match node.form {
        Form::Block => smallest_object(schema, node, position),
        Form::BlockList => {
            Value::list((0..node.place().item_count()).map(|offset| smallest_object(schema, node, position + offset)))
        }
        _ if node.role == Role::Pause && node.schema["type"] == "boolean" => false.into(),
        _ if node.schema["enum"].contains("Managed") => "Managed".into(),
        _ => node.place().value(position),
    }
}

fn smallest_object(schema: &Schema, node: &Node, position: usize) -> Value {
    let mut object = Value::EMPTY_MAP;
    for &index in &node.children {
        let child = &schema.nodes[index];
        if child.required || child.role == Role::ItemName {
            object.insert(child.name(), smallest(schema, index, position));
        }
    }
    object
}

fn add_item(schema: &Schema, index: usize, list: &mut Value, position: usize) {
    if list.items().is_empty() {
        *list = smallest(schema, index, position);
        return;
    }
    let item = smallest_object(schema, &schema.nodes[index], position + list.items().len());
    *list = Value::list(list.items().iter().cloned().chain([item]));
}

fn remove_one(value: &mut Value, variant: usize, is_required: bool) {
    let count = value.items().len() + value.entries().len();
    if count <= 1 {
        if !is_required {
            *value = Value::Null;
        }
    } else if value.is_list() {
        let mut items = value.items().to_vec();
        items.remove(variant % count);
        *value = Value::list(items);
    } else {
        let key = value.entries()[variant % count].0.clone();
        value.remove(&key);
    }
}
