//! CEL's values.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;
use jiff::Timestamp;
use reconcile_sim_tree::{Text, Value};

use super::url::Url;
use super::{Outcome, failed, no_overload};
use crate::quantity::Quantity;
use crate::{Permission, User};

#[derive(Debug, Clone)]
pub(crate) enum Val {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text),
    Bytes(Arc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(Arc<List>),
    Map(Arc<Map>),
    Optional(Option<Arc<Val>>),
    Type(Text),
    /// With the power of ten that Go holds it by, unless it is too long for 64 bits.
    Quantity(Arc<(Quantity, Option<i64>)>),
    Url(Arc<Url>),
    Ip(IpAddr),
    Cidr(IpNet),
    Semver(Arc<semver::Version>),
    Format(Text),
    /// The `authorizer`, with as much of a question as has been put to it.
    Check(Arc<(User, Permission)>),
    /// Why it is allowed, if it is.
    Decision(Option<Text>),
    /// A string that is not in its schema's format, and why. A rule that touches it fails.
    Unreadable(Text),
}

#[derive(Debug)]
pub(crate) struct List {
    pub(super) items: Vec<Val>,
    /// The schema of a list of type `set` or `map`, whose order does not count. Null for any other.
    pub(super) unordered: Value,
}

#[derive(Debug, Default)]
pub(crate) struct Map {
    pub(super) entries: BTreeMap<Key, Val>,
    /// Such as `Object.spec`, for what a policy builds.
    pub(super) message: Option<Text>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Bool(bool),
    Int(i64),
    Uint(u64),
    String(Text),
}

impl Key {
    pub(super) fn of(value: &Val) -> Outcome<Self> {
        Ok(match value {
            Val::Bool(value) => Self::Bool(*value),
            Val::Int(value) => Self::Int(*value),
            Val::Uint(value) => Self::Uint(*value),
            Val::String(value) => Self::String(value.clone()),
            _ => return failed("unsupported key type"),
        })
    }

    pub(super) fn to_val(&self) -> Val {
        match self {
            Self::Bool(value) => Val::Bool(*value),
            Self::Int(value) => Val::Int(*value),
            Self::Uint(value) => Val::Uint(*value),
            Self::String(value) => Val::String(value.clone()),
        }
    }
}

impl Map {
    /// A number finds an equal one of another type.
    pub(super) fn get(&self, key: &Val) -> Option<&Val> {
        let whole = match key {
            Val::Int(number) => i128::from(*number),
            Val::Uint(number) => i128::from(*number),
            Val::Double(number) if number.fract() == 0.0 => *number as i128,
            _ => return self.entries.get(&Key::of(key).ok()?),
        };
        let keys = [whole.try_into().map(Key::Int), whole.try_into().map(Key::Uint)];
        keys.iter().flatten().find_map(|key| self.entries.get(key))
    }
}

impl Val {
    pub(super) fn list(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(Arc::new(List { items: items.into_iter().map(Into::into).collect(), unordered: Value::Null }))
    }

    pub(super) fn map(entries: BTreeMap<Key, Self>) -> Self {
        Self::Map(Arc::new(Map { entries, message: None }))
    }

    pub(crate) fn optional(held: Option<Self>) -> Self {
        Self::Optional(held.map(Arc::new))
    }

    pub(super) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub(super) fn readable(&self) -> Outcome {
        if let Self::Unreadable(why) = self { failed(why.as_str()) } else { Ok(self.clone()) }
    }

    pub(crate) fn truth(&self) -> Outcome<bool> {
        if let Self::Bool(truth) = self { Ok(*truth) } else { no_overload() }
    }

    pub(crate) fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// In characters, bytes, items or entries. Anything else counts as one.
    pub(super) fn size(&self) -> u64 {
        match self {
            Self::String(text) => text.chars().count() as u64,
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::List(list) => list.items.len() as u64,
            Self::Map(map) => map.entries.len() as u64,
            _ => 1,
        }
    }

    pub(super) fn type_name(&self) -> &str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) | Self::Unreadable(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(map) => map.message.as_deref().unwrap_or("map"),
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Check(_) => "kubernetes.authorization.Authorizer",
            Self::Decision(_) => "kubernetes.authorization.Decision",
        }
    }
}

/// The type that an expression can name so.
pub(super) fn type_named(name: &str) -> Option<Val> {
    const NAMES: &str = "bool bytes double int list map null_type optional_type string type uint net.IP net.CIDR \
                         google.protobuf.Duration google.protobuf.Timestamp";
    NAMES.split(' ').find(|known| *known == name).map(|name| Val::Type(name.into()))
}

impl From<bool> for Val {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

impl From<i64> for Val {
    fn from(number: i64) -> Self {
        Self::Int(number)
    }
}

impl From<&str> for Val {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Val {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}
