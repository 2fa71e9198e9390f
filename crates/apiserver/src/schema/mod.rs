//! The types of fields: one model for built-in kinds and custom resources.

pub(crate) mod table;

use std::sync::{Arc, LazyLock};

use reconcile_sim_tree::{Map, Step, Text, Value, zip_sorted};

use crate::quantity::Quantity;

/// What a value may be, and how it merges.
#[derive(Clone)]
#[allow(missing_docs)]
pub enum Type {
    Bool,
    Int32,
    Int64,
    Float,
    Text,
    /// Base64 text.
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    /// Any JSON. Maps in it merge key by key, and lists whole.
    Any,
    /// Any JSON, which is one value to server-side apply.
    Opaque,
    /// A place in a CRD's schema that takes a schema, a list or a boolean.
    SchemaOr(Arc<Shape>),
    List(Arc<ListType>),
    /// A struct or a map. An atomic one is one value to server-side apply.
    Map {
        shape: Arc<Shape>,
        atomic: bool,
    },
}

static ANY: Type = Type::Any;

/// A list's items, and how they are told apart.
pub struct ListType {
    /// The type of each item.
    pub item: Type,
    /// `x-kubernetes-list-type`.
    pub identity: Identity,
}

/// How a list's items are told apart.
#[derive(PartialEq, Eq)]
pub enum Identity {
    /// They are not: the list is one value.
    Atomic,
    /// By their values.
    Set,
    /// By these fields.
    Keys(Vec<Text>),
}

struct Fields {
    sorted: Vec<Field>,
    /// Every key of every object is looked up here.
    positions: foldhash::HashMap<Text, usize>,
    always_printed: Vec<usize>,
    with_defaults: Vec<usize>,
}

impl Fields {
    fn of(sorted: Vec<Field>) -> Self {
        let those = |test: fn(&Field) -> bool| (0..sorted.len()).filter(|at| test(&sorted[*at])).collect();
        Self {
            positions: sorted.iter().map(|field| field.name.clone()).zip(0..).collect(),
            always_printed: those(|field| field.always),
            // The schema also states the zero of every plain field, which is no default.
            with_defaults: those(|field| field.default.as_ref().is_some_and(|it| field.pointer || !it.is_zero())),
            sorted,
        }
    }
}

/// A function that fills in one type's defaults. It is given a decoded value, before the values inside it.
pub(crate) type Defaulter = fn(&mut Value);

/// The fields of a struct, or the values of a map, or both.
pub struct Shape {
    /// A built-in type's name, such as `core.v1.Container`, or nothing.
    pub name: &'static str,
    /// The type under keys that are not fields.
    pub rest: Option<Type>,
    /// Made on first use, which lets types refer to themselves and keeps start-up short.
    fields: LazyLock<Fields, Box<dyn FnOnce() -> Fields + Send>>,
    pub(crate) defaulter: Option<Defaulter>,
}

impl Shape {
    /// `fields` must give them sorted by name.
    pub(crate) fn new(
        name: &'static str,
        rest: Option<Type>,
        defaulter: Option<Defaulter>,
        fields: impl FnOnce() -> Vec<Field> + Send + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { name, rest, fields: LazyLock::new(Box::new(|| Fields::of(fields()))), defaulter })
    }

    /// The fields, by name.
    pub fn fields(&self) -> &[Field] {
        &self.fields.sorted
    }

    /// The field of this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        let Fields { sorted, positions, .. } = &*self.fields;
        positions.get(name).map(|at| &sorted[*at])
    }

    pub(crate) fn always_printed(&self) -> impl Iterator<Item = &Field> {
        self.fields.always_printed.iter().map(|at| &self.fields()[*at])
    }

    /// The defaults that a built-in type's schema states, by field.
    pub(crate) fn defaults(&self) -> impl Iterator<Item = (&str, &Value)> {
        let fields = self.fields.with_defaults.iter().map(|at| &self.fields()[*at]);
        fields.filter_map(|field| Some((field.name.as_str(), field.default.as_ref()?)))
    }
}

/// One field of a struct.
pub struct Field {
    /// Its JSON name.
    pub name: Text,
    /// What it holds.
    pub ty: Type,
    /// The default that the schema states. For a built-in type that may be only its zero.
    pub default: Option<Value>,
    /// Whether the schema requires it.
    pub required: bool,
    /// The values that the schema lists for it, if any.
    pub allowed: Vec<Text>,
    /// Whether it is a Go pointer, so that a zero differs from nothing.
    pub pointer: bool,
    /// Whether Go prints it even when it is zero.
    pub(crate) always: bool,
    /// Whether it belongs to a feature that is off by default, so that the server drops it.
    pub(crate) gated: bool,
    pub(crate) patch: PatchRule,
    /// Its protobuf number, after those of the inlined structs around it.
    pub(crate) numbers: Vec<u32>,
}

impl Field {
    /// Whether a strategic merge patch replaces it, although it is a map.
    pub fn is_replaced_whole(&self) -> bool {
        self.patch.replace
    }

    pub(crate) fn new(name: Text, ty: Type) -> Self {
        let patch = PatchRule::default();
        Self {
            name,
            ty,
            default: None,
            required: false,
            allowed: Vec::new(),
            pointer: false,
            always: false,
            gated: false,
            patch,
            numbers: Vec::new(),
        }
    }
}

/// How a strategic merge patch treats a field.
#[derive(Clone, Copy, Default)]
pub(crate) struct PatchRule {
    pub(crate) merge: bool,
    pub(crate) replace: bool,
    pub(crate) retain_keys: bool,
    pub(crate) merge_key: Option<&'static str>,
}

impl Type {
    pub(crate) fn list(item: Self, identity: Identity) -> Self {
        Self::List(Arc::new(ListType { item, identity }))
    }

    /// Its fields and values, if it is a struct or a map.
    pub fn shape(&self) -> Option<&Shape> {
        if let Self::Map { shape, .. } | Self::SchemaOr(shape) = self { Some(shape) } else { None }
    }

    /// A built-in struct's name, or nothing.
    pub fn name(&self) -> &'static str {
        self.shape().map_or("", |shape| shape.name)
    }

    /// The declared field of this name.
    pub fn field(&self, name: &str) -> Option<&Field> {
        self.shape()?.field(name)
    }

    /// The type under `key`, or `Any` if there is no such thing.
    pub fn child(&self, key: &str) -> &Self {
        let declared = self.shape().and_then(|shape| shape.field(key).map(|field| &field.ty).or(shape.rest.as_ref()));
        declared.unwrap_or(&ANY)
    }

    /// The type of a list's items, or `Any`.
    pub fn item(&self) -> &Self {
        if let Self::List(list) = self { &list.item } else { &ANY }
    }

    /// The type one step down.
    pub fn step(&self, step: &Step) -> &Self {
        step.field().map_or(self.item(), |name| self.child(name))
    }

    /// The start of `path` that managedFields can name, since an atomic map is owned whole.
    pub fn owned_part<'a>(&self, path: &'a [Step]) -> &'a [Step] {
        let types = std::iter::successors(Some((self, 0)), |(ty, depth)| Some((ty.step(path.get(*depth)?), depth + 1)));
        let atomic = types.filter(|(ty, _)| matches!(ty, Self::Opaque | Self::Map { atomic: true, .. }));
        &path[..atomic.map(|(_, depth)| depth).next().unwrap_or(path.len())]
    }

    /// The type at a dotted path.
    pub fn at(&self, path: &str) -> &Self {
        path.split('.').fold(self, Self::child)
    }

    /// This list's type, if its items are told apart.
    pub fn associative(&self) -> Option<&ListType> {
        match self {
            Self::List(list) if list.identity != Identity::Atomic => Some(list),
            _ => None,
        }
    }

    /// Whether a map of this type merges key by key under server-side apply.
    pub(crate) fn is_granular_map(&self) -> bool {
        matches!(self, Self::Any | Self::Map { atomic: false, .. })
    }

    /// Kubernetes' semantic equality: quantities compare by amount, and an empty list or map is as good as none.
    pub fn same_meaning(&self, a: &Value, b: &Value) -> bool {
        match (self, a, b) {
            _ if a == b => true,
            (Self::Quantity, Value::Text(a), Value::Text(b)) => {
                Quantity::parse(a).zip(Quantity::parse(b)).is_some_and(|(a, b)| a == b)
            }
            (Self::Map { shape, .. }, Value::Map(a), Value::Map(b)) => {
                zip_sorted(a.entries(), b.entries()).all(|(key, a, b)| {
                    (a.is_some() == b.is_some() || shape.field(key).is_some())
                        && self.child(key).same_meaning(a.unwrap_or_default(), b.unwrap_or_default())
                })
            }
            (Self::List(list), ..) => {
                let (a, b) = (a.items(), b.items());
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| list.item.same_meaning(a, b))
            }
            (Self::Map { shape, .. }, ..) => shape.fields().is_empty() && a.is_zero() && b.is_zero(),
            _ => false,
        }
    }
}

impl ListType {
    /// The step that leads to `item`. A key that it leaves out takes its default; an item with no key has no step.
    pub fn step_to(&self, item: &Value) -> Option<Step> {
        let Identity::Keys(keys) = &self.identity else {
            return item.is_set().then(|| Step::Item(item.clone()));
        };
        let mut key = Map::with_capacity(keys.len());
        for name in keys {
            if let Some(value) = self.key_of(item, name) {
                key.insert(name.clone(), value.with_whole_floats_as_integers());
            }
        }
        (item.is_map() && !key.is_empty()).then_some(Step::Key(key))
    }

    /// The value of one of an item's key fields.
    pub fn key_of<'a>(&'a self, item: &'a Value, name: &str) -> Option<&'a Value> {
        item.get(name).or_else(|| self.item.field(name)?.default.as_ref())
    }
}
