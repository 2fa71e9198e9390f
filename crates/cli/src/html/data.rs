//! A journal packed for the page. `assets/journal.js` declares the same shapes.

use reconcile_sim_apiserver::Target;
use reconcile_sim_journal::{Error, Reader, StoredField, StoredFinding, StoredRun, StoredWrite};
use reconcile_sim_simulator::Code;
use reconcile_sim_simulator::Effect;
use reconcile_sim_tree::Value;
use serde::Serialize;

use super::pool::{Index, Pool};

/// Every run. Texts, values and diffs are given by their numbers in the pools.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Data {
    shows_secrets: bool,
    /// What `sim explain` needs to find this journal.
    journal_flag: String,
    codes: Vec<&'static str>,
    runs: Vec<Run>,
    damaged_runs: Vec<i64>,
    texts: Pool<String>,
    values: Pool<Node>,
    /// Each change is a path, the value before and the value after.
    changes: Pool<Vec<[Index; 3]>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    number: i64,
    trace: String,
    strategy: Option<String>,
    writer: Option<String>,
    kubernetes: String,
    fixed_point: bool,
    finished: bool,
    /// Each is a type and a body.
    events: Vec<[Index; 2]>,
    remarks: Vec<Remark>,
    writes: Vec<WriteRow>,
    /// A [`Summary`](crate::summary::Summary).
    summary: Option<Value>,
}

#[derive(Serialize)]
struct Remark {
    id: Option<String>,
    code: String,
    event: usize,
    object: Index,
    /// Each is a path, a cause and a fix.
    fields: Vec<[Index; 3]>,
    proofs: Vec<usize>,
}

/// A list of numbers, since keys would be most of the page.
type WriteRow = [Option<usize>; 12];

/// One level of a value. Requests that differ in a field share all that is not above it.
#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
enum Node {
    /// Spelled out, since JavaScript would round a large integer.
    Literal(String),
    List(Vec<Index>),
    Map(Vec<[Index; 2]>),
    #[serde(untagged)]
    Text(String),
}

impl Data {
    pub(crate) fn read(reader: &Reader, shows_secrets: bool, journal_flag: String) -> Result<Self, Error> {
        let codes = Code::ALL.iter().map(|code| code.name()).collect();
        let mut data = Self { shows_secrets, journal_flag, codes, ..Self::default() };
        let numbers = reader.run_numbers(None)?;
        data.runs = reader.read_runs(&numbers, |run| data.run(reader, run))?;
        let is_left_out = |number: &i64| data.runs.binary_search_by_key(number, |run| run.number).is_err();
        data.damaged_runs = numbers.into_iter().filter(is_left_out).collect();
        Ok(data)
    }

    fn run(&mut self, reader: &Reader, run: StoredRun) -> Result<Run, Error> {
        let StoredRun { number, trace, strategy, writer, kubernetes, fixed_point, finished, .. } = run;
        let events = reader.events(number)?;
        let events = events.iter().map(|event| [self.texts.add(event["type"].str()), self.value(event)]).collect();
        let remarks = reader.findings_and_notes(number)?.into_iter().map(|remark| self.remark(remark)).collect();
        let mut writes = Vec::new();
        reader.each_write(number, |write, changes| {
            let changes: Vec<_> = changes
                .iter()
                .map(|it| [self.texts.add(&it.path.to_string()), self.value(&it.old), self.value(&it.new)])
                .collect();
            writes.push(self.write(&write, &changes));
        })?;
        let summary = reader.summary(number)?;
        Ok(Run { number, trace, strategy, writer, kubernetes, fixed_point, finished, events, remarks, writes, summary })
    }

    fn remark(&mut self, remark: StoredFinding) -> Remark {
        let StoredFinding { id, code, event, object, fields, proofs, .. } = remark;
        let field = |it: &StoredField| [&it.path, &it.cause, &it.fix].map(|text| self.texts.add(text));
        let fields = fields.iter().map(field).collect();
        Remark { id, code, event, object: self.object(&object), fields, proofs }
    }

    fn write(&mut self, write: &StoredWrite, changes: &[[Index; 3]]) -> WriteRow {
        let verb = match &write.subresource {
            Some(subresource) => format!("{} {subresource} of", write.verb.name()),
            None => write.verb.name().into(),
        };
        [
            Some(write.seq),
            Some(write.event),
            write.reconcile,
            Some(self.texts.add(&write.manager)),
            Some(self.texts.add(&verb)),
            Some(self.object(&write.object)),
            Some(write.status.into()),
            Some(self.texts.add(write.refusal.as_deref().unwrap_or_default())),
            (write.effect != Effect::Unknown).then_some(write.changed.into()),
            Some(self.value(&write.request)),
            write.patch.is_set().then(|| self.changes.add(changes)),
            Some(self.texts.add(write.time.as_deref().unwrap_or_default())),
        ]
    }

    fn object(&mut self, object: &Target) -> Index {
        self.texts.add(&object.to_string())
    }

    fn value(&mut self, value: &Value) -> Index {
        let node = match value {
            Value::Text(text) => Node::Text(text.to_string()),
            Value::List(_) => Node::List(value.items().iter().map(|item| self.value(item)).collect()),
            Value::Map(_) => Node::Map(
                value.entries().iter().map(|(key, value)| [self.texts.add(key.as_str()), self.value(value)]).collect(),
            ),
            _ => Node::Literal(value.to_string()),
        };
        self.values.add(&node)
    }
}
