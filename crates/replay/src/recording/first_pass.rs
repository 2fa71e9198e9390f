//! The first pass: which records are writes, and to what.

use std::collections::BTreeMap;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use jiff::Timestamp;
use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::is_judged;
use reconcile_sim_tree::json::parse_stored;
use reconcile_sim_tree::{Text, Value};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::audit::{Event, ObjectRef};
use super::export::{self, Content};
use super::file_summary::FileSummary;
use super::json_records::{self, MAX_RECORD_BYTES, Sink};
use super::objects::{Address, Kinds, Objects, built_in_kinds};
use super::spool::{Form, Sorted, Spool};
use super::{Filter, watch};
use crate::Diagnostic;

/// No export wraps an event more often.
const MOST_WRAPPERS: usize = 3;

pub(super) struct FirstPass<'a> {
    filter: &'a Filter,
    spool: Spool,
    kinds: Kinds,
    numbers: BTreeMap<Address, u32>,
    filtered: usize,
    file: FileSummary,
}

impl<'a> FirstPass<'a> {
    pub(super) fn new(filter: &'a Filter) -> io::Result<Self> {
        Ok(Self {
            filter,
            spool: Spool::new()?,
            kinds: built_in_kinds(),
            numbers: BTreeMap::new(),
            filtered: 0,
            file: FileSummary::default(),
        })
    }

    /// Takes in a file, and returns its warnings.
    pub(super) fn read(&mut self, file: &Path, progress: &mut dyn FnMut(u64)) -> Result<Vec<Diagnostic>, Diagnostic> {
        let end = json_records::open(file, progress).and_then(|input| json_records::split(input, self));
        std::mem::take(&mut self.file).close(&json_records::name_of(file), end)
    }

    pub(super) fn why_empty(&self) -> Option<String> {
        if !self.spool.is_empty() {
            return None;
        }
        Some(match self.filtered {
            0 => "its only writes are to Leases and Events, which are never judged".into(),
            count => format!("none of its {count} writes is in the namespaces and the time that were asked for"),
        })
    }

    pub(super) fn finish(self) -> io::Result<(Objects, Sorted)> {
        let (objects, ranks) = Objects::rank(self.numbers, self.kinds);
        Ok((objects, self.spool.sort(&ranks)?))
    }

    /// `wrappers` is how many have been taken off `text` already.
    fn text(&mut self, text: &str, wrappers: usize) {
        if let Ok(event) = serde_json::from_str(text) {
            return self.event(&event, text);
        }
        if wrappers >= MOST_WRAPPERS {
            return self.file.skip(text.as_bytes());
        }
        // Some tools put a time before each event, and some put nothing between two.
        let start = if text.starts_with(['{', '[']) { None } else { text.find("{\"") };
        for record in serde_json::Deserializer::from_str(&text[start.unwrap_or(0)..]).into_iter::<&RawValue>() {
            let Ok(record) = record else { return self.file.skip(text.as_bytes()) };
            let Ok(record) = parse_stored(record.get()) else { return self.file.skip(text.as_bytes()) };
            export::unwrap(&record, &mut |content| match content {
                Content::Text(inner) => self.text(inner, wrappers + 1),
                Content::Watched(change, object) => self.watched(change, object),
                Content::Unknown => self.file.skip(text.as_bytes()),
            });
        }
    }

    fn event(&mut self, event: &Event, text: &str) {
        self.file.records += 1;
        let ObjectRef { api_group: group, resource, namespace, .. } = &event.object_ref;
        let key = (group.clone(), resource.clone());
        if !self.kinds.contains_key(&key)
            && let Some(kind) = event.kind()
        {
            self.kinds.insert(key.clone(), kind);
        }
        if !event.is_write() {
            return;
        }
        let Ok(time) = event.stage_timestamp.parse() else { return self.file.skip(text.as_bytes()) };
        self.file.writes += 1;
        let kind = self.kinds.get(&key).unwrap_or(resource);
        // A request to a Namespace is logged as lying in it.
        let is_namespace = group.is_empty() && kind == "Namespace";
        if is_judged(group, kind) {
            let namespace = if is_namespace { Text::default() } else { namespace.clone() };
            let address = Address { group: key.0, resource: key.1, namespace, name: event.name() };
            let hash = Sha256::digest(event.audit_id.as_str());
            let identity = u64::from_be_bytes(*hash.first_chunk().expect("a hash has 32 bytes"));
            self.keep(address, time, identity, Form::AuditEvent, &event.pack());
        }
    }

    fn watched(&mut self, change: &str, object: &Value) {
        self.file.records += 1;
        let Some(time) = watch::time_of(object) else { return };
        let target = Target::of(object);
        let version = object.at("metadata.resourceVersion").str().parse().unwrap_or(0);
        let Target { kind, namespace, name, .. } = target.clone();
        let address = Address { group: target.group().into(), resource: kind, namespace, name };
        // A watch starts with every object that there is, which shows no write.
        if matches!(change, "MODIFIED" | "DELETED") || self.numbers.contains_key(&address) {
            self.file.writes += 1;
        }
        if is_judged(target.group(), &target.kind) {
            let form = if change == "DELETED" { Form::WatchedDeletion } else { Form::Watched };
            self.keep(address, time, version, form, &object.to_string());
        }
    }

    fn keep(&mut self, address: Address, time: Timestamp, identity: u64, form: Form, text: &str) {
        if !self.filter.admits(&address.namespace, time) {
            self.filtered += 1;
            return;
        }
        let next = self.numbers.len() as u32;
        let object = *self.numbers.entry(address).or_insert(next);
        if let Err(error) = self.spool.push(object, time, identity, form, text) {
            self.file.failure = Some(error);
        }
    }

    fn flow(&self) -> ControlFlow<()> {
        if self.file.should_stop() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Sink for FirstPass<'_> {
    fn record(&mut self, text: &str, line: usize) -> ControlFlow<()> {
        self.file.line = line;
        self.text(text, 0);
        self.flow()
    }

    fn unreadable(&mut self, bytes: &[u8], line: usize) -> ControlFlow<()> {
        self.file.line = line;
        self.file.skip(bytes);
        // The line may have no end.
        if self.file.records == 0 && bytes.len() >= MAX_RECORD_BYTES { ControlFlow::Break(()) } else { self.flow() }
    }
}
