//! Fills serde types from a document, with errors that give the place and the nearest name, and never a value.

use std::fmt;

use reconcile_sim_tree::{Step, Value};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde_path_to_error::Segment;

use crate::diagnostic::FieldError;
use crate::kinds::type_name;
use crate::names;

pub(crate) fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, FieldError> {
    serde_path_to_error::deserialize(Input(value)).map_err(|error| {
        let steps = error.path().iter().filter_map(|segment| match segment {
            Segment::Seq { index } => Some(Step::Index(*index)),
            Segment::Map { key } => Some(Step::Field(key.into())),
            Segment::Enum { .. } | Segment::Unknown => None,
        });
        FieldError { place: steps.collect(), cause: error.into_inner().0 }
    })
}

#[derive(Debug)]
struct Cause(String);

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Cause {}

impl de::Error for Cause {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Self(names::unknown("field", field, expected.iter().copied()))
    }

    fn missing_field(field: &'static str) -> Self {
        Self(format!("the field {field:?} is missing"))
    }
}

#[derive(Clone, Copy)]
struct Input<'a>(&'a Value);

impl Input<'_> {
    fn mismatch(self, expected: &str) -> Cause {
        let needs_quotes = expected == "a string" && matches!(self.0, Value::Bool(_) | Value::Int(_) | Value::Float(_));
        let hint = if needs_quotes { "; put it in quotes" } else { "" };
        Cause(format!("expected {expected}, found {}{hint}", type_name(self.0)))
    }
}

/// Checks the type here, because serde's own message would quote the value.
macro_rules! only {
    ($($method:ident: $variant:ident, $expected:literal;)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Cause> {
            if matches!(self.0, Value::$variant(_)) { self.deserialize_any(visitor) } else { Err(self.mismatch($expected)) }
        }
    )*};
}

impl<'de> Deserializer<'de> for Input<'_> {
    type Error = Cause;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Cause> {
        match self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(value) => visitor.visit_bool(*value),
            Value::Int(value) => visitor.visit_i64(*value),
            Value::Float(value) => visitor.visit_f64(*value),
            Value::Text(text) => visitor.visit_str(text),
            Value::List(items) => visitor.visit_seq(SeqDeserializer::new(items.iter().map(Input))),
            Value::Map(map) => visitor
                .visit_map(MapDeserializer::new(map.entries().iter().map(|(key, value)| (key.as_str(), Input(value))))),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Cause> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Cause> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, what: &str, known: &[&str], visitor: V) -> Result<V::Value, Cause> {
        let name = self.0.as_str().ok_or_else(|| self.mismatch(&format!("one of {}", known.join(", "))))?;
        if !known.contains(&name) {
            return Err(Cause(names::unknown(what, name, known.iter().copied())));
        }
        visitor.visit_enum(name.into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Cause> {
        visitor.visit_unit()
    }

    only! {
        deserialize_u32: Int, "a whole number";
        deserialize_i64: Int, "a whole number";
        deserialize_string: Text, "a string";
        deserialize_seq: List, "a list";
        deserialize_map: Map, "a map";
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 u8 u16 u64 f32 f64 char str bytes byte_buf unit unit_struct newtype_struct tuple tuple_struct
        identifier
    }
}

impl IntoDeserializer<'_, Cause> for Input<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
