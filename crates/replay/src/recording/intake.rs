//! The first pass: which records are writes, and to what.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::ControlFlow;
use std::path::Path;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Catalog, Target, group_of};
use reconcile_sim_simulator::conduct::is_judged;
use reconcile_sim_tree::json::parse_stored;
use reconcile_sim_tree::{Text, Value};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::audit::{Event, ObjectRef};
use super::export::{self, Content};
use super::frames::{self, MAX_RECORD_BYTES, Sink};
use super::spool::{self, Form, Sorted, Spool};
use super::{Filter, stranger, watch};
use crate::Diagnostic;

/// A file that starts with this many lines of something else is not read to its end.
const MOST_STRANGE_LINES: usize = 10_000;
const SAMPLE_BYTES: usize = 4096;
/// No export wraps an event more often.
const MOST_WRAPPERS: usize = 3;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Address {
    group: Text,
    /// A watch gives the kind in its place.
    resource: Text,
    namespace: Text,
    name: Text,
}

/// The objects that were written to, by number.
pub(super) struct Objects {
    addresses: Vec<Address>,
    kinds: Kinds,
}

/// By group and resource.
type Kinds = HashMap<(Text, Text), Text>;

impl Objects {
    pub(super) fn target(&self, object: u32, version: &str) -> Target {
        let Address { group, resource, namespace, name } = self.addresses[object as usize].clone();
        let api_version = if group.is_empty() { version.into() } else { format!("{group}/{version}").into() };
        let kind = self.kinds.get(&(group, resource.clone())).cloned().unwrap_or(resource);
        Target { api_version, kind, namespace, name }
    }
}

pub(super) struct Intake<'a> {
    filter: &'a Filter,
    spool: Spool,
    kinds: Kinds,
    /// Each one's number, and the latest time that a watch gave it.
    objects: BTreeMap<Address, (u32, Timestamp)>,
    filtered: usize,
    file: Tally,
}

/// What one file has held so far.
#[derive(Default)]
struct Tally {
    line: usize,
    records: usize,
    writes: usize,
    is_from_gke: bool,
    skipped: usize,
    first_skipped: usize,
    sample: Vec<u8>,
    failure: Option<io::Error>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(filter: &'a Filter) -> io::Result<Self> {
        let catalog = Catalog::built_in();
        let kinds =
            catalog.resources().map(|it| ((group_of(&it.api_version).into(), it.plural.clone()), it.kind.clone()));
        let (objects, filtered, file) = Default::default();
        Ok(Self { filter, spool: Spool::new()?, kinds: kinds.collect(), objects, filtered, file })
    }

    /// Takes in a file, and returns its warnings.
    pub(super) fn read(&mut self, file: &Path, progress: &mut dyn FnMut(u64)) -> Result<Vec<Diagnostic>, Diagnostic> {
        let name = frames::name_of(file);
        let about = |line, cause: String| Diagnostic::new(&name, line, cause);
        let end = frames::open(file, progress).and_then(|input| frames::split(input, self));
        let tally = std::mem::take(&mut self.file);
        if let Some(error) = tally.failure {
            return Err(spool::failure(&name, &error));
        }
        let mut warnings = Vec::new();
        match end {
            Err(error) if tally.writes > 0 && error.kind() == io::ErrorKind::UnexpectedEof => {
                warnings.push(about(Some(tally.line), "the archive is cut off after this line".into()));
            }
            Err(error) => return Err(about(None, format!("cannot be read: {error}"))),
            Ok(()) if tally.records == 0 => return Err(about(None, stranger::describe(&tally.sample))),
            Ok(()) if tally.writes == 0 => {
                let cause = "there is no write in it: no audit event of a create, update, patch or delete at the stage \
                             ResponseComplete, and no change that a watch saw";
                return Err(about(None, cause.into()));
            }
            Ok(()) => {}
        }
        if tally.skipped > 0 {
            let (count, first) = (tally.skipped, tally.first_skipped);
            let lines = if count == 1 { "line that is" } else { "lines that are" };
            let cause = format!("skipped {count} {lines} cut, unreadable or no audit event; the first is line {first}");
            warnings.push(about(Some(first), cause));
        }
        if tally.is_from_gke {
            warnings.push(about(None, "GKE's log does not tell dry runs from writes, so they count as writes".into()));
        }
        Ok(warnings)
    }

    pub(super) fn why_empty(&self) -> Option<String> {
        self.spool.is_empty().then(|| match self.filtered {
            0 => "its only writes are to Leases and Events, which are never judged".into(),
            count => format!("none of its {count} writes is in the namespaces and the time that were asked for"),
        })
    }

    pub(super) fn finish(self) -> io::Result<(Objects, Sorted)> {
        let mut ranks = vec![0; self.objects.len()];
        self.objects.values().zip(0..).for_each(|((number, _), rank)| ranks[*number as usize] = rank);
        Ok((Objects { addresses: self.objects.into_keys().collect(), kinds: self.kinds }, self.spool.sort(&ranks)?))
    }

    fn text(&mut self, text: &str, wrappers: usize) {
        if let Ok(event) = serde_json::from_str(text) {
            return self.event(&event, text);
        }
        // Some tools put a time before each event, and some put nothing between two.
        let start = if text.starts_with(['{', '[']) { None } else { text.find("{\"") };
        for record in serde_json::Deserializer::from_str(&text[start.unwrap_or(0)..]).into_iter::<&RawValue>() {
            let record = record.ok().filter(|_| wrappers < MOST_WRAPPERS).and_then(|it| parse_stored(it.get()).ok());
            let Some(record) = record else { return self.skip(text.as_bytes()) };
            export::unwrap(&record, &mut |content| match content {
                Content::Text(inner) => self.text(inner, wrappers + 1),
                Content::GkeText(inner) => {
                    self.file.is_from_gke = true;
                    self.text(inner, MOST_WRAPPERS);
                }
                Content::Watched(change, object) => self.watched(change, object),
                Content::Unknown => self.skip(text.as_bytes()),
            });
        }
    }

    fn event(&mut self, event: &Event, text: &str) {
        self.file.records += 1;
        let ObjectRef { api_group: group, resource, namespace, .. } = &event.object_ref;
        let key = (group.clone(), resource.clone());
        if !self.kinds.contains_key(&key) {
            self.kinds.extend(event.kind().map(|kind| (key.clone(), kind)));
        }
        if !event.is_write() {
            return;
        }
        let Ok(time) = event.stage_timestamp.parse() else { return self.skip(text.as_bytes()) };
        self.file.writes += 1;
        let kind = self.kinds.get(&key).unwrap_or(resource);
        // A request to a Namespace is logged as lying in it.
        let is_namespace = group.is_empty() && kind == "Namespace";
        if is_judged(group, kind) {
            let namespace = if is_namespace { Text::default() } else { namespace.clone() };
            let object = self.object(Address { group: key.0, resource: key.1, namespace, name: event.name() }, time);
            let identity =
                Sha256::digest(event.audit_id.as_str())[..8].iter().fold(0, |sum, byte| sum << 8 | u64::from(*byte));
            if let Some(&mut (object, _)) = object {
                self.keep(object, time, identity, Form::AuditEvent, text);
            }
        }
    }

    fn watched(&mut self, change: &str, object: &Value) {
        self.file.records += 1;
        let (target, Some(time)) = (Target::of(object), watch::time_of(object)) else { return };
        let version = object.at("metadata.resourceVersion").str().parse().unwrap_or(0);
        let Target { kind, namespace, name, .. } = target.clone();
        let address = Address { group: target.group().into(), resource: kind, namespace, name };
        // A watch starts with every object that there is, which shows no write.
        self.file.writes +=
            usize::from(matches!(change, "MODIFIED" | "DELETED") || self.objects.contains_key(&address));
        if is_judged(target.group(), &target.kind)
            && let Some((number, latest)) = self.object(address, time)
        {
            // The latest time goes when its manager loses its last field.
            *latest = time.max(*latest);
            let (number, time) = (*number, *latest);
            let form = if change == "DELETED" { Form::WatchedDeletion } else { Form::Watched };
            self.keep(number, time, version, form, &object.to_string());
        }
    }

    /// None if the filter leaves the write out.
    fn object(&mut self, address: Address, time: Timestamp) -> Option<&mut (u32, Timestamp)> {
        let is_admitted = self.filter.admits(&address.namespace, time);
        self.filtered += usize::from(!is_admitted);
        let next = self.objects.len() as u32;
        is_admitted.then(|| self.objects.entry(address).or_insert((next, time)))
    }

    fn keep(&mut self, object: u32, time: Timestamp, identity: u64, form: Form, text: &str) {
        if let Err(error) = self.spool.push(object, time, identity, form, text) {
            self.file.failure = Some(error);
        }
    }

    fn skip(&mut self, bytes: &[u8]) {
        let tally = &mut self.file;
        if tally.skipped == 0 {
            tally.first_skipped = tally.line;
        }
        tally.skipped += 1;
        let room = SAMPLE_BYTES.saturating_sub(tally.sample.len());
        tally.sample.extend(bytes.iter().chain(b"\n").take(room));
    }

    fn flow(&self) -> ControlFlow<()> {
        let is_strange = self.file.records == 0 && self.file.skipped >= MOST_STRANGE_LINES;
        if is_strange || self.file.failure.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Sink for Intake<'_> {
    fn record(&mut self, text: &str, line: usize) -> ControlFlow<()> {
        self.file.line = line;
        self.text(text, 0);
        self.flow()
    }

    fn unreadable(&mut self, bytes: &[u8], line: usize) -> ControlFlow<()> {
        self.file.line = line;
        self.skip(bytes);
        // The line may have no end.
        if self.file.records == 0 && bytes.len() >= MAX_RECORD_BYTES { ControlFlow::Break(()) } else { self.flow() }
    }
}
