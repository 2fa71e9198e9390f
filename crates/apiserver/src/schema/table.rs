//! Reads the generated table of built-in resources and types.
//!
//! ```text
//! version GIT_VERSION
//! resource API_VERSION KIND PLURAL TYPE [namespaced] verbs=… [subresources=…] [short=…] [categories=…]
//! type NAME [atomic]
//!  FIELD TYPE [pointer] [always] number=N [list=…] [keys=…] [map=…] [patch=…] [mergeKey=…] [default=JSON] [enum=…] [required]
//! ```
//!
//! A field's type is a scalar, a type's name, `[]TYPE` or `map[]TYPE`. A space in an `enum` is spelled `%20`.
//! `always` means that Go prints it even when it
//! is zero, and `number` is its protobuf number, after those of any inlined structs around it. The table is compiled
//! in and a test reads all of it, so a malformed line is a bug and may panic.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use reconcile_sim_tree::json::{self, Repeats};

use super::{Defaulter, Field, Identity, PatchRule, Shape, Type};
use crate::features::is_gated;

/// Finds the defaults of the type of this name, in this minor version.
type FindDefaulter = fn(&str, u32) -> Option<Defaulter>;

/// The resources and types of one version. Its parts are read on first use.
pub(crate) struct Table {
    pub(crate) text: &'static str,
    minor: u32,
    find_defaulter: FindDefaulter,
    types: OnceLock<BTreeMap<&'static str, Type>>,
    by_kind: OnceLock<BTreeMap<(&'static str, &'static str), Line>>,
}

/// One line of the table.
#[derive(Clone, Copy)]
pub(crate) struct Line(pub(crate) &'static str);

impl Line {
    pub(crate) fn word(self, index: usize) -> &'static str {
        self.0.split_ascii_whitespace().nth(index).unwrap_or_default()
    }

    /// The first word is a name, and never a flag.
    pub(crate) fn has(self, flag: &str) -> bool {
        self.0.split_ascii_whitespace().skip(1).any(|word| word == flag)
    }

    pub(crate) fn attribute(self, name: &str) -> Option<&'static str> {
        self.0.split(' ').find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    pub(crate) fn list(self, name: &str) -> impl Iterator<Item = &'static str> {
        self.attribute(name).into_iter().flat_map(|values| values.split(','))
    }

    pub(crate) fn allowed(self) -> impl Iterator<Item = String> {
        self.list("enum").map(|value| value.replace("%20", " "))
    }
}

impl Table {
    pub(crate) const fn new(text: &'static str, minor: u32, find_defaulter: FindDefaulter) -> Self {
        Self { text, minor, find_defaulter, types: OnceLock::new(), by_kind: OnceLock::new() }
    }

    /// The release that it was made from, such as `v1.34.3`.
    pub(crate) fn version(&self) -> &'static str {
        self.text.lines().find_map(|line| line.strip_prefix("version ")).unwrap_or_default()
    }

    /// Each type's heading, and the lines of its fields.
    pub(crate) fn blocks(&self) -> impl Iterator<Item = (Line, &'static str)> + use<> {
        let blocks = self.text.split("\ntype ").skip(1).map(|block| block.split_once('\n').unwrap_or((block, "")));
        blocks.map(|(heading, fields)| (Line(heading), fields))
    }

    pub(crate) fn resources(&self) -> impl Iterator<Item = Line> + use<> {
        let head = self.text.lines().take_while(|line| !line.starts_with("type "));
        head.filter_map(|line| line.strip_prefix("resource ")).map(Line)
    }

    pub(crate) fn resource(&self, api_version: &str, kind: &str) -> Option<Line> {
        let keyed = |line: Line| ((line.word(0), line.word(1)), line);
        self.by_kind.get_or_init(|| self.resources().map(keyed).collect()).get(&(api_version, kind)).copied()
    }

    pub(crate) fn named(&'static self, name: &str) -> &'static Type {
        &self.types()[name]
    }

    /// The type of a built-in kind, stored or not.
    pub(crate) fn of_kind(&'static self, api_version: &str, kind: &str) -> Option<&'static Type> {
        Some(self.named(match (api_version, kind) {
            // Every group registers it as its own.
            (_, "DeleteOptions") => "meta.v1.DeleteOptions",
            ("autoscaling/v1", "Scale") => "autoscaling.v1.Scale",
            ("policy/v1" | "policy/v1beta1", "Eviction") => "policy.v1.Eviction",
            ("authentication.k8s.io/v1", "TokenRequest") => "authentication.v1.TokenRequest",
            _ => self.resource(api_version, kind)?.word(3),
        }))
    }

    fn defaulter(&self, type_name: &str) -> Option<Defaulter> {
        (self.find_defaulter)(type_name, self.minor)
    }

    pub(crate) fn types(&'static self) -> &'static BTreeMap<&'static str, Type> {
        let read = |(heading, fields): (Line, &'static str)| {
            let name = heading.word(0);
            let fields = move || fields.lines().map(|line| field(self, name, Line(line))).collect();
            let shape = Shape::new(name, None, self.defaulter(name), fields);
            (name, Type::Map { shape, atomic: heading.has("atomic") })
        };
        self.types.get_or_init(|| self.blocks().map(read).collect())
    }
}

pub(crate) const EMPTY_STRUCT: &str = "EmptyStruct";

fn field(table: &'static Table, owner: &str, line: Line) -> Field {
    let patch = PatchRule {
        merge: line.list("patch").any(|rule| rule == "merge"),
        replace: line.list("patch").any(|rule| rule == "replace"),
        retain_keys: line.list("patch").any(|rule| rule == "retainKeys"),
        merge_key: line.attribute("mergeKey"),
    };
    let identity = match (line.attribute("list"), patch.merge_key) {
        (Some("map"), _) => Identity::Keys(line.list("keys").map(Into::into).collect()),
        (Some("set"), _) => Identity::Set,
        (None, Some(key)) => Identity::Keys(vec![key.into()]),
        _ => Identity::Atomic,
    };
    let mut ty = spelled(table, line.word(1), identity);
    if let (Type::Map { atomic, .. }, Some(map_type)) = (&mut ty, line.attribute("map")) {
        *atomic = map_type == "atomic";
    }
    Field {
        default: line
            .attribute("default")
            .and_then(|text| json::parse(text, Repeats::Replace).ok())
            .map(|parsed| parsed.value),
        required: line.has("required"),
        allowed: line.allowed().map(Into::into).collect(),
        pointer: line.has("pointer"),
        always: line.has("always"),
        gated: is_gated(table.minor, owner, line.word(0)),
        patch,
        numbers: line.list("number").flat_map(|path| path.split('.')).flat_map(str::parse).collect(),
        ..Field::new(line.word(0).into(), ty)
    }
}

fn spelled(table: &'static Table, spelling: &str, identity: Identity) -> Type {
    let map =
        |name, values| Type::Map { shape: Shape::new(name, values, table.defaulter(name), Vec::new), atomic: false };
    if let Some(item) = spelling.strip_prefix("[]") {
        return Type::list(spelled(table, item, Identity::Atomic), identity);
    }
    if let Some(values) = spelling.strip_prefix("map[]") {
        return map("", Some(spelled(table, values, Identity::Atomic)));
    }
    match spelling {
        "boolean" => Type::Bool,
        "int32" => Type::Int32,
        "int64" => Type::Int64,
        "number" => Type::Float,
        "string" => Type::Text,
        "bytes" => Type::Bytes,
        "Quantity" => Type::Quantity,
        "IntOrString" => Type::IntOrString,
        "Time" => Type::Time,
        "MicroTime" => Type::MicroTime,
        "ResourceList" => map("ResourceList", Some(Type::Quantity)),
        "CustomResourceSubresourceStatus"
        | "WorkloadPodGroupAllDisruptionMode"
        | "WorkloadPodGroupBasicSchedulingPolicy"
        | "WorkloadPodGroupSingleDisruptionMode" => map(EMPTY_STRUCT, None),
        "RawExtension" | "FieldsV1" | "JSON" => Type::Opaque,
        "JSONSchemaPropsOrArray" | "JSONSchemaPropsOrBool" | "JSONSchemaPropsOrStringArray" => {
            let Type::Map { shape, .. } = table.named("apiextensions.v1.JSONSchemaProps") else {
                unreachable!("it is a struct")
            };
            Type::SchemaOr(Arc::clone(shape))
        }
        name => table.named(name).clone(),
    }
}
