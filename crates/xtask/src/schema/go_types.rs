//! The API's Go structs, read from the reflection data in the kube-apiserver binary.
//!
//! OpenAPI does not say whether a field is a pointer or `omitempty`, which decides whether a zero survives, nor its
//! protobuf number. The struct tags say both. The layout is that of Go's `internal/abi`, on 64-bit little-endian Linux.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection, ObjectSegment};

const KIND_POINTER: u8 = 22;
const KIND_STRUCT: u8 = 25;
const FLAG_NAMED: u8 = 1;
const NAME_HAS_TAG: u8 = 2;

// Offsets within a type's descriptor.
const FLAGS: u64 = 20;
const KIND: u64 = 23;
const NAME: u64 = 40;
const POINTEE: u64 = 48;
const FIELDS: u64 = 56;
const FIELD_COUNT: u64 = 64;
const STRUCT_PACKAGE: u64 = 80;
const STRUCT_SIZE: u64 = 96;
const FIELD_SIZE: u64 = 24;

pub(super) struct GoField {
    pub(super) type_name: String,
    pub(super) pointer: bool,
    pub(super) omitted_when_empty: bool,
    pub(super) patch_strategy: String,
    pub(super) merge_key: String,
    /// The field's protobuf number, after those of the inlined structs that hold it.
    pub(super) numbers: Vec<String>,
}

/// The fields of each struct by JSON name, under the struct's OpenAPI name.
pub(super) fn read(binary: &[u8]) -> Result<BTreeMap<String, BTreeMap<String, GoField>>> {
    let file = object::File::parse(binary)?;
    let section = file.section_by_name(".data.rel.ro").or(file.section_by_name(".rodata")).context("no type data")?;
    let segments = file.segments().map(|segment| Ok((segment.address(), segment.data()?))).collect::<Result<_>>()?;
    let image = Image { segments, types: section.address() };

    let mut structs = BTreeMap::new();
    for address in (section.address()..section.address() + section.size()).step_by(8) {
        if let Some(name) = image.api_struct_name(address) {
            let fields = image.fields(address).with_context(|| format!("cannot read the fields of {name}"))?;
            structs.insert(name, fields);
        }
    }
    ensure!(!structs.is_empty(), "found no API types; has Go's type layout changed?");
    Ok(structs)
}

struct Image<'a> {
    segments: Vec<(u64, &'a [u8])>,
    /// Names are addressed relative to this.
    types: u64,
}

impl Image<'_> {
    fn bytes(&self, address: u64) -> Option<&[u8]> {
        self.segments.iter().find_map(|(start, data)| {
            data.get(usize::try_from(address.checked_sub(*start)?).ok()?..).filter(|rest| !rest.is_empty())
        })
    }

    fn byte(&self, address: u64) -> Option<u8> {
        self.bytes(address)?.first().copied()
    }

    fn word(&self, address: u64) -> Option<u64> {
        Some(u64::from_le_bytes(*self.bytes(address)?.first_chunk()?))
    }

    fn kind(&self, descriptor: u64) -> Option<u8> {
        Some(self.byte(descriptor + KIND)? & 0x1f)
    }

    /// A name, and the tag that follows it if it is a field's.
    fn name(&self, address: u64) -> Option<(&str, &str)> {
        let (flags, rest) = self.bytes(address)?.split_first()?;
        let (name, rest) = counted_text(rest)?;
        Some((name, if flags & NAME_HAS_TAG == 0 { "" } else { counted_text(rest)?.0 }))
    }

    fn relative_name(&self, address: u64) -> Option<&str> {
        let offset = u32::from_le_bytes(*self.bytes(address)?.first_chunk()?);
        Some(self.name(self.types + u64::from(offset))?.0)
    }

    fn type_name(&self, descriptor: u64) -> Option<&str> {
        self.relative_name(descriptor + NAME)?.rsplit('.').next()
    }

    fn api_struct_name(&self, address: u64) -> Option<String> {
        let named = self.kind(address)? == KIND_STRUCT && self.byte(address + FLAGS)? & FLAG_NAMED != 0;
        // A real descriptor is directly followed by the fields that it points to.
        if !named || self.word(address + FIELDS)? != address + STRUCT_SIZE {
            return None;
        }
        let package = self.relative_name(address + STRUCT_PACKAGE)?.strip_prefix("k8s.io/")?;
        Some(format!("io.k8s.{}.{}", package.replace('/', "."), self.type_name(address)?))
    }

    fn fields(&self, descriptor: u64) -> Option<BTreeMap<String, GoField>> {
        let mut fields = BTreeMap::new();
        for index in 0..self.word(descriptor + FIELD_COUNT)? {
            let entry = self.word(descriptor + FIELDS)? + index * FIELD_SIZE;
            let (_, tags) = self.name(self.word(entry)?)?;
            let declared = self.word(entry + 8)?;
            let pointer = self.kind(declared)? == KIND_POINTER;
            let held = if pointer { self.word(declared + POINTEE)? } else { declared };
            let number = tag(tags, "protobuf").split(',').nth(1).map(str::to_owned);
            let (name, options) = tag(tags, "json").split_once(',').unwrap_or((tag(tags, "json"), ""));
            let is_struct = self.kind(held)? == KIND_STRUCT;
            // An inlined struct is tagged `json:",inline"`, or since 1.37 `json:""`.
            if name.is_empty() && tags.contains("json:") && is_struct {
                for (name, mut field) in self.fields(held)? {
                    field.numbers =
                        number.iter().flat_map(|outer| [outer].into_iter().chain(&field.numbers)).cloned().collect();
                    fields.insert(name, field);
                }
            } else if !name.is_empty() {
                // `omitempty` never leaves out a struct that is held by value.
                let omitted =
                    options.contains("omitzero") || (options.contains("omitempty") && (pointer || !is_struct));
                let field = GoField {
                    type_name: self.type_name(held)?.to_owned(),
                    pointer,
                    omitted_when_empty: omitted,
                    patch_strategy: tag(tags, "patchStrategy").to_owned(),
                    merge_key: tag(tags, "patchMergeKey").to_owned(),
                    numbers: number.into_iter().collect(),
                };
                fields.insert(name.to_owned(), field);
            }
        }
        Some(fields)
    }
}

/// Text behind its length, which is a varint of at most two bytes, and what follows it.
fn counted_text(bytes: &[u8]) -> Option<(&str, &[u8])> {
    let (length, rest) = match bytes {
        [low @ 0x80..=0xff, high, rest @ ..] => (usize::from(low & 0x7f) | usize::from(*high) << 7, rest),
        [length, rest @ ..] => (usize::from(*length), rest),
        [] => return None,
    };
    let (text, rest) = rest.split_at_checked(length)?;
    Some((std::str::from_utf8(text).ok()?, rest))
}

fn tag<'a>(tags: &'a str, name: &str) -> &'a str {
    let value = tags.split_once(&format!("{name}:\"")).and_then(|(_, rest)| rest.split('"').next());
    value.unwrap_or_default()
}
