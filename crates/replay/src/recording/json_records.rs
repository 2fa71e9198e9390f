//! A file's bytes as JSON records: one a line, or the items of a document that is spread over many lines.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::export::BATCH_KEYS;

/// A request and its answer are at most 3 MiB each, and an export may escape them once more.
pub(super) const MAX_RECORD_BYTES: usize = 16 << 20;
const BUFFER_BYTES: usize = 256 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Takes what the file holds, with the number of the line, and says whether to go on.
pub(super) trait Sink {
    fn record(&mut self, text: &str, line: usize) -> ControlFlow<()>;
    fn unreadable(&mut self, bytes: &[u8], line: usize) -> ControlFlow<()>;
}

pub(super) fn name_of(file: &Path) -> String {
    if file == Path::new("-") { "standard input".into() } else { file.display().to_string() }
}

/// The file as UTF-8, unpacked and without a byte-order mark.
pub(super) fn open<'a>(file: &Path, progress: &'a mut dyn FnMut(u64)) -> io::Result<impl BufRead + use<'a>> {
    let mut raw: Box<dyn Read> =
        if file == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(file)?) };
    let mut magic = Vec::new();
    raw.by_ref().take(GZIP_MAGIC.len() as u64).read_to_end(&mut magic)?;
    let is_gzipped = magic == GZIP_MAGIC;
    let raw = InspectingReader(io::Cursor::new(magic).chain(raw), |bytes: &[u8]| {
        progress(bytes.len() as u64);
        Ok(())
    });
    let raw = BufReader::with_capacity(BUFFER_BYTES, raw);
    let plain: Box<dyn Read> = if is_gzipped { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(plain);
    Ok(BufReader::with_capacity(BUFFER_BYTES, text))
}

/// Gives `sink` each record. On an error, all that came before it has been given.
pub(super) fn split(mut input: impl BufRead, sink: &mut impl Sink) -> io::Result<()> {
    let mut line = Vec::new();
    let mut number = 1;
    let mut is_in_broken_document = false;
    loop {
        line.clear();
        if input.by_ref().take(MAX_RECORD_BYTES as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let text = line.trim_ascii();
        let is_whole = line.len() < MAX_RECORD_BYTES || line.ends_with(b"\n");
        // Inside a broken document, only a line that is not indented starts something new.
        if matches!(line[0], b'{' | b'[') {
            is_in_broken_document = false;
        }
        let opens_document = match text {
            b"{" | b"[" | b"[{" => true,
            [b'{' | b'[', ..] => !is_whole || opens_batch(text),
            _ => false,
        };
        let flow = if opens_document && !is_in_broken_document {
            let position = Position { line: Cell::new(number), record_bytes: Cell::new(0) };
            let (flow, is_broken) = document(line.as_slice().chain(&mut input), &position, sink)?;
            number = position.line.get();
            is_in_broken_document = is_broken;
            flow
        } else {
            let flow = match str::from_utf8(text) {
                Ok("") => ControlFlow::Continue(()),
                Ok(text) if is_whole && !is_in_broken_document => sink.record(text, number),
                _ => sink.unreadable(&line, number),
            };
            if !is_whole && flow.is_continue() {
                input.skip_until(b'\n')?;
            }
            number += 1;
            flow
        };
        if flow.is_break() {
            return Ok(());
        }
    }
}

/// Whether a list of records starts on this line and goes on below. Any other line that is left open was cut.
fn opens_batch(line: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"{") else { return line.ends_with(b"},") };
    let key = rest.trim_ascii_start().split(|byte| *byte == b'"').nth(1);
    matches!(line.last(), Some(b'[' | b'{' | b',')) && BATCH_KEYS.iter().any(|it| key == Some(it.as_bytes()))
}

/// How far a document has been read.
struct Position {
    line: Cell<usize>,
    record_bytes: Cell<usize>,
}

/// Reads documents up to the end of the line on which one ends. Also says whether one was broken.
fn document(input: impl Read, position: &Position, sink: &mut impl Sink) -> io::Result<(ControlFlow<()>, bool)> {
    let mut input = InspectingReader(input, |bytes: &[u8]| {
        position.line.update(|line| line + bytes.iter().filter(|byte| **byte == b'\n').count());
        position.record_bytes.update(|size| size + bytes.len());
        if position.record_bytes.get() > MAX_RECORD_BYTES { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(()) }
    });
    // The byte that follows a document, which has been read to see whether the line ends.
    let mut next = Vec::new();
    let mut flow = ControlFlow::Continue(());
    while next != b"\n" {
        let mut reader = serde_json::Deserializer::from_reader(next.as_slice().chain(&mut input));
        let first_line = position.line.get();
        match (Batch { position, sink, flow: &mut flow }).deserialize(&mut reader) {
            Ok(()) => next.clear(),
            Err(_) if flow.is_break() => break,
            Err(error) if error.is_io() && error.io_error_kind() != Some(io::ErrorKind::FileTooLarge) => {
                return Err(error.into());
            }
            Err(_) => return Ok((sink.unreadable(b"{", first_line.max(position.line.get())), true)),
        }
        position.record_bytes.set(0);
        while matches!(next[..], [] | [b' ' | b'\t' | b'\r']) {
            next.clear();
            if input.by_ref().take(1).read_to_end(&mut next)? == 0 {
                return Ok((flow, false));
            }
        }
    }
    Ok((flow, false))
}

/// A list of records, a map that holds such a list, or one record. The list is never in memory at once.
struct Batch<'a, S> {
    position: &'a Position,
    sink: &'a mut S,
    flow: &'a mut ControlFlow<()>,
}

impl<S: Sink> Batch<'_, S> {
    fn give<E: de::Error>(&mut self, record: &str) -> Result<(), E> {
        self.position.record_bytes.set(0);
        let first_line = self.position.line.get() - record.matches('\n').count().min(self.position.line.get() - 1);
        *self.flow = self.sink.record(record, first_line);
        if self.flow.is_break() { Err(E::custom("stopped")) } else { Ok(()) }
    }
}

impl<'de, S: Sink> DeserializeSeed<'de> for Batch<'_, S> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de, S: Sink> Visitor<'de> for Batch<'_, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element::<Box<RawValue>>()? {
            self.give(item.get())?;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        let mut record = BTreeMap::new();
        let mut is_batch = false;
        while let Some(key) = entries.next_key::<String>()? {
            if BATCH_KEYS.contains(&key.as_str()) {
                is_batch = true;
                entries.next_value_seed(Batch { position: self.position, sink: self.sink, flow: self.flow })?;
            } else {
                record.insert(key, entries.next_value::<Box<RawValue>>()?);
            }
        }
        if is_batch { Ok(()) } else { self.give(&serde_json::to_string(&record).map_err(de::Error::custom)?) }
    }
}

/// A reader that shows a function all that is read from it.
struct InspectingReader<R, F>(R, F);

impl<R: Read, F: FnMut(&[u8]) -> io::Result<()>> Read for InspectingReader<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1(&buffer[..count])?;
        Ok(count)
    }
}
