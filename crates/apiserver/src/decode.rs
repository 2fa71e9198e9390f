//! What a trip through its Go struct does to a built-in object: unknown fields and omitted zeros go, structs that are
//! always printed appear, and quantities, times and base64 take their one spelling.

use std::borrow::Cow;
use std::fmt;

use base64::Engine;
use base64::engine::{GeneralPurpose, general_purpose};
use jiff::Timestamp;
use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::quantity::Quantity;
use crate::schema::{Field, Shape, Type};

/// Go accepts stray bits in the last symbol.
pub(crate) const BASE64: GeneralPurpose =
    GeneralPurpose::new(&base64::alphabet::STANDARD, general_purpose::PAD.with_decode_allow_trailing_bits(true));

/// The way by which a value reaches the struct.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Route {
    /// From JSON text.
    Json,
    /// From an untyped map, as after a strategic patch or an apply: `2.0` is an integer, and an int32 wraps.
    Untyped,
    /// Through protobuf, which cannot tell an empty list from none.
    Protobuf,
    /// Into etcd: as protobuf, and without the fields of features that are off.
    Storage,
    /// Back to the client without being stored: as JSON, and without the fields of features that are off.
    Unstored,
}

#[derive(Clone, Copy)]
pub(crate) enum Segment<'a> {
    Field(&'a str),
    Index(usize),
}

/// A path as Go's errors spell it: `spec.containers[0].image`.
#[derive(Default)]
pub(crate) struct Place<'a>(pub(crate) Vec<Segment<'a>>);

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, segment)| match segment {
            Segment::Field(name) => write!(f, "{}{name}", if depth == 0 { "" } else { "." }),
            Segment::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// A decoded object, and the paths of the fields that were dropped because its type has none such.
pub(crate) struct Decoded {
    pub(crate) value: Value,
    pub(crate) unknown: Vec<String>,
}

/// Parts that are shared with `known`, an object that was decoded before, are not looked at again. Parts that stay as
/// they are stay shared with `value`.
pub(crate) fn decode(value: &Value, ty: &Type, route: Route, known: &Value) -> Result<Decoded, String> {
    let mut decoder = Decoder { route, place: Place::default(), unknown: Vec::new() };
    match decoder.value(value, ty, known) {
        Ok(value) => Ok(Decoded { value: value.into_owned(), unknown: decoder.unknown }),
        Err(problem) => Err(format!("{}: {problem}", decoder.place)),
    }
}

/// The first value that has the wrong type, and what is wrong with it.
pub(crate) fn check_types(value: &Value, ty: &Type) -> Result<(), (FieldPath, String)> {
    let mut decoder = Decoder { route: Route::Json, place: Place::default(), unknown: Vec::new() };
    decoder.value(value, ty, &Value::Null).map(drop).map_err(|problem| {
        let steps = decoder.place.0.iter().map(|segment| match segment {
            Segment::Field(name) => Step::Field((*name).into()),
            Segment::Index(index) => Step::Index(*index),
        });
        (steps.collect::<Vec<_>>().as_slice().into(), problem)
    })
}

struct Decoder<'a> {
    route: Route,
    /// After an error, this is where it was.
    place: Place<'a>,
    unknown: Vec<String>,
}

impl<'a> Decoder<'a> {
    fn value(&mut self, value: &'a Value, ty: &Type, known: &Value) -> Result<Cow<'a, Value>, String> {
        match (ty, value) {
            (Type::Bool | Type::SchemaOr(_), Value::Bool(_))
            | (Type::Text | Type::IntOrString, Value::Text(_))
            | (Type::Int64 | Type::Float, Value::Int(_)) => Ok(Cow::Borrowed(value)),
            _ if value.is_same(known) => Ok(Cow::Borrowed(value)),
            (Type::SchemaOr(_), Value::List(items)) if items.iter().all(|item| item.as_str().is_some()) => {
                Ok(Cow::Borrowed(value))
            }
            (Type::SchemaOr(_), Value::List(_)) => self.list(value, ty, known),
            (Type::List(list), Value::List(_)) => self.list(value, &list.item, known),
            (Type::Map { shape, .. } | Type::SchemaOr(shape), Value::Map(_)) => self.map(value, shape, known),
            _ => self.leaf(value, ty).map(|new| if new == *value { Cow::Borrowed(value) } else { Cow::Owned(new) }),
        }
    }

    fn leaf(&self, value: &Value, ty: &Type) -> Result<Value, String> {
        Ok(match (ty, value) {
            (_, Value::Null) => self.zero(ty),
            (Type::Any | Type::Opaque | Type::Float, _) if value.as_float().is_some() || !matches!(ty, Type::Float) => {
                value.with_whole_floats_as_integers()
            }
            (Type::Int32 | Type::IntOrString, Value::Int(number)) => match i32::try_from(*number) {
                Ok(_) => value.clone(),
                Err(_) if self.route == Route::Untyped && matches!(ty, Type::Int32) => (*number as i32).into(),
                Err(_) => return Err(format!("{number} does not fit a 32-bit integer")),
            },
            (Type::Int32 | Type::Int64 | Type::IntOrString, Value::Float(number)) if self.route == Route::Untyped => {
                let whole = Value::number(*number).as_int().ok_or_else(|| format!("{number} is not an integer"))?;
                if matches!(ty, Type::Int64) { whole.into() } else { (whole as i32).into() }
            }
            (Type::Quantity, Value::Text(_) | Value::Int(_) | Value::Float(_)) => {
                let text = value
                    .as_str()
                    .map_or_else(|| reconcile_sim_tree::json::to_go_string(value), |text| text.trim().into());
                Quantity::canonical(&text)
                    .ok_or_else(|| format!("{text:?} is not a quantity, such as 500m or 2Gi"))?
                    .into()
            }
            (Type::Bytes, Value::Text(text)) => {
                let bytes = BASE64.decode(text.replace(['\r', '\n'], "")).map_err(|_| "the value is not base64")?;
                BASE64.encode(bytes).into()
            }
            (Type::Time, Value::Text(text)) => time(text, 0)?,
            (Type::MicroTime, Value::Text(text)) => time(text, 6)?,
            _ => {
                let hint = if matches!(ty, Type::Text) && !value.is_map() && !value.is_list() {
                    "; put it in quotes"
                } else {
                    ""
                };
                return Err(format!(
                    "expected {}, but found a value of type {}{hint}",
                    expectation(ty),
                    value.type_name()
                ));
            }
        })
    }

    fn list(&mut self, list: &'a Value, ty: &Type, known: &Value) -> Result<Cow<'a, Value>, String> {
        list.rewrite_items(|index, item| {
            self.place.0.push(Segment::Index(index));
            let decoded = self.value(item, ty, &known[index])?;
            self.place.0.pop();
            Ok(decoded)
        })
    }

    fn map(&mut self, map: &'a Value, shape: &Shape, known: &Value) -> Result<Cow<'a, Value>, String> {
        let (mut known, drops_gated) = (known.in_key_order(), matches!(self.route, Route::Storage | Route::Unstored));
        let mut decoded = map.rewrite_entries(|key, value| {
            self.place.0.push(Segment::Field(key));
            let known = known(key);
            let kept = match (shape.field(key), &shape.rest) {
                (Some(field), _) if value.is_null() || (field.gated && drops_gated) => None,
                (Some(field), _) => Some(self.value(value, &field.ty, known)?).filter(|value| self.keeps(field, value)),
                (None, Some(ty)) => Some(self.value(value, ty, known)?),
                (None, None) => {
                    self.unknown.push(self.place.to_string());
                    None
                }
            };
            self.place.0.pop();
            Ok::<_, String>(kept)
        })?;
        self.add_zeros(&mut decoded, shape);
        Ok(decoded)
    }

    fn keeps(&self, field: &Field, value: &Value) -> bool {
        match field.ty {
            _ if !value.is_zero() => true,
            Type::List(_) | Type::Bytes => field.always && !matches!(self.route, Route::Protobuf | Route::Storage),
            _ => value.is_set() && (field.pointer || field.always),
        }
    }

    fn add_zeros(&self, map: &mut Cow<Value>, shape: &Shape) {
        for field in shape.always_printed() {
            if map.get(&field.name).is_none() {
                let is_nil = field.pointer || matches!(field.ty, Type::Bytes);
                map.to_mut().insert(&field.name, if is_nil { Value::Null } else { self.zero(&field.ty) });
            }
        }
    }

    fn zero(&self, ty: &Type) -> Value {
        match ty {
            Type::Bool => false.into(),
            Type::Int32 | Type::Int64 | Type::Float | Type::IntOrString => 0.into(),
            Type::Text => "".into(),
            Type::Bytes if self.route == Route::Storage => "".into(),
            Type::Quantity => "0".into(),
            Type::Map { shape, .. } if shape.rest.is_none() => {
                let mut map = Cow::Owned(Value::EMPTY_MAP);
                self.add_zeros(&mut map, shape);
                map.into_owned()
            }
            _ => Value::Null,
        }
    }
}

fn expectation(ty: &Type) -> &'static str {
    match ty {
        Type::Bool => "a boolean",
        Type::Int32 | Type::Int64 => "an integer",
        Type::Float => "a number",
        Type::Quantity => "a quantity",
        Type::IntOrString => "an integer or a string",
        Type::List(_) => "a list",
        Type::Map { .. } | Type::SchemaOr(_) => "a map",
        _ => "a string",
    }
}

/// An RFC 3339 time in UTC, cut to `precision` digits. Go's zero time is null.
fn time(text: &str, precision: usize) -> Result<Value, String> {
    let fraction = text.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count());
    let well_formed = text.as_bytes().get(10) == Some(&b'T')
        && text.as_bytes().get(16) == Some(&b':')
        && (precision == 0 || fraction == precision);
    let parsed = text.parse::<Timestamp>().ok().filter(|_| well_formed);
    let printed = format!("{:.precision$}", parsed.ok_or_else(|| format!("{text:?} is not an RFC 3339 time"))?);
    Ok(if printed.starts_with("0001-01-01T00:00:00") { Value::Null } else { printed.into() })
}
