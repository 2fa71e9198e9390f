//! Protobuf's wire format, read as Kubernetes' generated Go code reads it.

use super::Problem;

const CUT_SHORT: &str = "the message ends in the middle of a field";
const MAX_VARINT_BYTES: usize = 10;

/// One occurrence of a field.
#[derive(Clone, Copy)]
pub(super) enum Wire<'a> {
    Varint(u64),
    Fixed64(u64),
    Bytes(&'a [u8]),
    /// An encoding that no field of the API has, so that only an unknown field may use it.
    Unused,
}

impl<'a> Wire<'a> {
    pub(super) fn varint(self) -> Result<u64, Problem> {
        if let Self::Varint(number) = self { Ok(number) } else { Err("expected a varint".into()) }
    }

    pub(super) fn double(self) -> Result<f64, Problem> {
        if let Self::Fixed64(bits) = self { Ok(f64::from_bits(bits)) } else { Err("expected a double".into()) }
    }

    pub(super) fn bytes(self) -> Result<&'a [u8], Problem> {
        if let Self::Bytes(bytes) = self { Ok(bytes) } else { Err("expected a length-delimited value".into()) }
    }

    /// The integers of a packed list, or this one alone.
    pub(super) fn unpack(self, into: &mut Vec<Self>) -> Result<(), Problem> {
        match self {
            Self::Bytes(mut rest) => {
                while !rest.is_empty() {
                    into.push(Self::Varint(varint(&mut rest)?));
                }
            }
            single => into.push(single),
        }
        Ok(())
    }
}

/// The fields of a message, by number and then in the order that they came in.
pub(super) struct Message<'a> {
    numbers: Vec<u32>,
    values: Vec<Wire<'a>>,
}

impl<'a> Message<'a> {
    /// A message that occurs several times is the merger of them all.
    pub(super) fn read(occurrences: &[Wire<'a>]) -> Result<Self, Problem> {
        let mut fields = Vec::new();
        for occurrence in occurrences {
            read_fields(occurrence.bytes()?, &mut fields)?;
        }
        fields.sort_by_key(|(number, _)| *number);
        let (numbers, values) = fields.into_iter().unzip();
        Ok(Self { numbers, values })
    }

    /// The number of each field that holds anything. Go sends zeros even for fields that nobody set.
    pub(super) fn numbers_in_use(&self) -> impl Iterator<Item = u32> {
        let is_in_use = |value: &Wire| !matches!(value, Wire::Varint(0) | Wire::Fixed64(0) | Wire::Bytes([]));
        self.numbers.iter().zip(&self.values).filter(move |(_, value)| is_in_use(value)).map(|(number, _)| *number)
    }

    pub(super) fn field(&self, number: u32) -> &[Wire<'a>] {
        let start = self.numbers.partition_point(|held| *held < number);
        &self.values[start..self.numbers.partition_point(|held| *held <= number)]
    }
}

/// Of a scalar that occurs several times the last counts, and an absent one is zero.
pub(super) fn last<'a, T: Default>(
    occurrences: &[Wire<'a>],
    read: fn(Wire<'a>) -> Result<T, Problem>,
) -> Result<T, Problem> {
    occurrences.iter().try_fold(T::default(), |_, occurrence| read(*occurrence))
}

fn read_fields<'a>(mut rest: &'a [u8], fields: &mut Vec<(u32, Wire<'a>)>) -> Result<(), Problem> {
    let mut open_groups = 0_usize;
    while !rest.is_empty() {
        let tag = varint(&mut rest)?;
        let number = (tag >> 3) as u32;
        let is_in_group = open_groups > 0;
        let value = match tag & 7 {
            _ if number.cast_signed() <= 0 && !is_in_group => return Err("a field has an illegal number".into()),
            0 => Wire::Varint(varint(&mut rest)?),
            1 => Wire::Fixed64(take(&mut rest, 8)?.iter().rfold(0, |bits, byte| bits << 8 | u64::from(*byte))),
            2 => Wire::Bytes(varint(&mut rest).and_then(|length| take(&mut rest, length))?),
            3 => {
                open_groups += 1;
                Wire::Unused
            }
            4 if is_in_group => {
                open_groups -= 1;
                Wire::Unused
            }
            5 => take(&mut rest, 4).map(|_| Wire::Unused)?,
            _ => return Err("a field has an illegal wire type".into()),
        };
        if !is_in_group {
            fields.push((number, value));
        }
    }
    if open_groups == 0 { Ok(()) } else { Err(CUT_SHORT.into()) }
}

fn varint(rest: &mut &[u8]) -> Result<u64, Problem> {
    let mut number = 0;
    for index in 0..MAX_VARINT_BYTES {
        let byte = rest.split_off_first().ok_or(CUT_SHORT)?;
        number |= u64::from(byte & 0x7f) << (7 * index);
        if byte & 0x80 == 0 {
            return Ok(number);
        }
    }
    Err("an integer is too long".into())
}

fn take<'a>(rest: &mut &'a [u8], length: u64) -> Result<&'a [u8], Problem> {
    Ok(usize::try_from(length).ok().and_then(|length| rest.split_off(..length)).ok_or(CUT_SHORT)?)
}
