//! From a field's occurrences to the value that its type gives them.

use base64::Engine;
use jiff::Timestamp;
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{List, MAX_DEPTH, Map, Value};

use super::Problem;
use super::wire::{Message, Wire, last};
use crate::decode::BASE64;
use crate::schema::{Shape, Type};

/// More of them in one message are not named.
const MOST_UNKNOWN_FIELDS: usize = 8;

/// No occurrences give the type's zero. `name` is that of the field, and `depth` counts the values around it.
pub(super) fn read(occurrences: &[Wire], ty: &Type, name: &str, depth: usize) -> Result<Value, Problem> {
    if depth > MAX_DEPTH {
        return Err(Problem::too_deep());
    }
    let message = || Message::read(occurrences);
    Ok(match ty {
        Type::Bool => (last(occurrences, Wire::varint)? != 0).into(),
        Type::Int32 => (last(occurrences, Wire::varint)? as i32).into(),
        Type::Int64 => last(occurrences, Wire::varint)?.cast_signed().into(),
        Type::Float => match last(occurrences, Wire::double)? {
            number if number.is_finite() => Value::number(number),
            _ => return Err("the number is not finite".into()),
        },
        Type::Text => text(occurrences)?.into(),
        Type::Bytes => BASE64.encode(last(occurrences, Wire::bytes)?).into(),
        Type::Quantity => match message()?.field(1) {
            [] => "0".into(),
            spelling => text(spelling)?.into(),
        },
        Type::IntOrString => int_or_string(&message()?)?,
        Type::Time => time(last(occurrences, Wire::bytes)?, 0)?,
        Type::MicroTime => time(last(occurrences, Wire::bytes)?, 6)?,
        Type::Any | Type::Opaque => raw_json(last(message()?.field(1), Wire::bytes)?)?,
        Type::SchemaOr(schema) => schema_or(&message()?, schema, name, depth)?,
        Type::List(list) => items(occurrences, &list.item, depth)?,
        Type::Map { shape, .. } => match &shape.rest {
            Some(values) => entries(occurrences, values, name, depth)?,
            None => fields(&message()?, shape, depth)?,
        },
    })
}

/// Go keeps bytes that are not UTF-8, and prints each as a replacement character.
pub(super) fn text(occurrences: &[Wire]) -> Result<String, Problem> {
    let mut text = String::new();
    for chunk in last(occurrences, Wire::bytes)?.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|_| char::REPLACEMENT_CHARACTER));
    }
    Ok(text)
}

fn fields(message: &Message, shape: &Shape, depth: usize) -> Result<Value, Problem> {
    let mut map = Map::new();
    for field in shape.fields() {
        let Some((number, inlined_in)) = field.numbers.split_last() else { continue };
        let mut inlined = None;
        for outer in inlined_in {
            inlined = Some(Message::read(inlined.as_ref().unwrap_or(message).field(*outer))?);
        }
        let occurrences = inlined.as_ref().unwrap_or(message).field(*number);
        if !occurrences.is_empty() {
            let value = read(occurrences, &field.ty, &field.name, depth + 1);
            map.insert(field.name.clone(), value.map_err(|problem| problem.within(&field.name))?);
        }
    }
    // It has no name here, and decoding drops it as it does any unknown field.
    let is_known = |number: &u32| shape.fields().iter().any(|field| field.numbers.first() == Some(number));
    for number in message.numbers_in_use().filter(|number| !is_known(number)).take(MOST_UNKNOWN_FIELDS) {
        map.insert(format!("#{number}").into(), Value::Bool(true));
    }
    Ok(map.into())
}

fn items(occurrences: &[Wire], ty: &Type, depth: usize) -> Result<Value, Problem> {
    let mut unpacked = Vec::new();
    let each = if matches!(ty, Type::Int32 | Type::Int64) {
        occurrences.iter().try_for_each(|occurrence| occurrence.unpack(&mut unpacked))?;
        &unpacked
    } else {
        occurrences
    };
    Ok(each.iter().map(|item| read(&[*item], ty, "", depth + 1)).collect::<Result<List, _>>()?.into())
}

fn entries(occurrences: &[Wire], ty: &Type, name: &str, depth: usize) -> Result<Value, Problem> {
    let entry = |occurrence: &Wire| {
        let entry = Message::read(&[*occurrence])?;
        let value = match ty {
            // A map cannot hold a list, only a message that does.
            Type::List(list) => items(Message::read(entry.field(2))?.field(1), &list.item, depth + 1)?,
            _ => read(entry.field(2), ty, name, depth + 1)?,
        };
        Ok((text(entry.field(1))?, value))
    };
    Ok(occurrences.iter().map(entry).collect::<Result<Map, Problem>>()?.into())
}

fn int_or_string(message: &Message) -> Result<Value, Problem> {
    match last(message.field(1), Wire::varint)? {
        0 => Ok((last(message.field(2), Wire::varint)? as i32).into()),
        1 => Ok(text(message.field(3))?.into()),
        _ => Err("it is neither an integer nor a string".into()),
    }
}

/// Go's zero time is an empty message, and 1970 is not.
fn time(bytes: &[u8], precision: usize) -> Result<Value, Problem> {
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    let message = Message::read(&[Wire::Bytes(bytes)])?;
    let seconds = last(message.field(1), Wire::varint)?.cast_signed();
    let nanos = last(message.field(2), Wire::varint)? as i32;
    let micros = seconds.saturating_mul(1_000_000).saturating_add(if precision == 0 { 0 } else { nanos / 1000 }.into());
    let time = Timestamp::from_microsecond(micros).map_err(|_| "the time is out of range")?;
    Ok(format!("{time:.precision$}").into())
}

fn raw_json(bytes: &[u8]) -> Result<Value, Problem> {
    if bytes.is_empty() {
        return Ok(Value::Null);
    }
    let parsed = json::parse(&String::from_utf8_lossy(bytes), Repeats::Replace);
    Ok(parsed.map_err(|_| "the embedded document is not JSON, or is nested too deep")?.value)
}

/// The three unions in a CRD's schema, each of which is a message with a field for either choice.
fn schema_or(message: &Message, shape: &Shape, name: &str, depth: usize) -> Result<Value, Problem> {
    let schema = |occurrences: &[Wire]| match occurrences {
        [] => Ok(Value::Null),
        _ => fields(&Message::read(occurrences)?, shape, depth),
    };
    match (name, message.field(1), message.field(2)) {
        ("items" | "dependencies", only, []) => schema(only),
        ("items", _, several) => Ok(several.iter().map(|each| schema(&[*each])).collect::<Result<List, _>>()?.into()),
        ("dependencies", _, properties) => items(properties, &Type::Text, depth),
        (_, allows, []) => read(allows, &Type::Bool, name, depth),
        (_, _, only) => schema(only),
    }
}
