//! One Deployment, and a log of the writes to it.

use jiff::{SignedDuration, Timestamp};
use reconcile_sim_apiserver::{Catalog, Request, Server, Subresource, Target, Verb};
use reconcile_sim_simulator::judge::{InLog, Judge};
use reconcile_sim_simulator::{Action, WriteRecord};
use reconcile_sim_tree::{Value, tree};

pub(crate) struct Log {
    server: Server,
    writes: Vec<WriteRecord>,
    now: Timestamp,
    /// The time between two writes.
    pub(crate) pace: SignedDuration,
}

pub(crate) fn manifest() -> Value {
    tree!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web", "namespace": "default"},
        "spec": {"replicas": 1, "selector": {"matchLabels": {"a": "b"}}, "template": {
            "metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}}}})
}

impl Log {
    /// `operator` has created the object.
    pub(crate) fn new() -> Self {
        let pace = SignedDuration::from_millis(200);
        let mut log = Self { server: Server::new(), writes: Vec::new(), now: Timestamp::UNIX_EPOCH, pace };
        log.send("operator", Verb::Create, None, manifest());
        log
    }

    pub(crate) fn patch(&mut self, writer: &str, body: Value) {
        self.send(writer, Verb::MergePatch, None, body);
    }

    pub(crate) fn patch_status(&mut self, writer: &str, status: Value) {
        self.send(writer, Verb::MergePatch, Some(Subresource::Status), Value::map([("status", status)]));
    }

    /// Reads, edits and updates.
    pub(crate) fn edit(&mut self, writer: &str, edit: impl FnOnce(&mut Value)) {
        let mut live = self.server.get(&Target::of(&manifest())).unwrap().body;
        edit(&mut live);
        self.send(writer, Verb::Update, None, live);
    }

    pub(crate) fn send(&mut self, writer: &str, verb: Verb, subresource: Option<Subresource>, body: Value) {
        let request = Request { subresource, ..Request::new(verb, Target::of(&manifest()), writer, body) };
        let answer = self.server.write(&request);
        self.now += self.pace;
        // As in an audit log, a whole object is shown with its defaults.
        let defaulted = answer.trail.iter().find(|(stage, _)| *stage == reconcile_sim_apiserver::Stage::Defaulted);
        let defaulted = defaulted.filter(|_| matches!(verb, Verb::Create | Verb::Update)).map(|(_, it)| it.clone());
        self.writes.push(WriteRecord {
            time: self.now,
            writer: writer.into(),
            manager: writer.into(),
            action: Action::Known(verb),
            target: request.target,
            subresource: subresource.map_or("", Subresource::name).into(),
            status: answer.status,
            response: answer.result.as_ref().map(reconcile_sim_apiserver::Object::to_value).unwrap_or_default(),
            refusal: answer.result.err(),
            sent_version: request.body.at("metadata.resourceVersion").str().into(),
            request: defaulted.unwrap_or(request.body),
            ..WriteRecord::default()
        });
    }

    /// The log starts only now.
    pub(crate) fn rotate(&mut self) {
        self.writes.clear();
    }

    pub(crate) fn lose_last(&mut self) {
        self.writes.pop();
    }

    pub(crate) fn drop_bodies(&mut self) {
        self.writes.iter_mut().for_each(|write| (write.request, write.response) = Default::default());
    }

    /// Each as `writer code count paths`.
    pub(crate) fn findings(&self) -> Vec<String> {
        let (mut judge, catalog) = (Judge::<InLog>::default(), Catalog::built_in());
        for (seq, write) in self.writes.iter().enumerate() {
            judge.observe(WriteRecord { seq, ..write.clone() }, &catalog);
        }
        let (mut findings, _) = judge.finish(&catalog);
        findings.sort_by_key(|it| (it.writer.clone(), it.code));
        let lines = findings.into_iter().map(|it| {
            let paths: Vec<_> = it.fields.iter().map(|field| field.path.to_string()).collect();
            format!("{} {} {} {}", it.writer, it.code.name(), it.extent.unwrap().count, paths.join(" "))
                .trim_end()
                .into()
        });
        lines.collect()
    }
}

pub(crate) const NONE: [&str; 0] = [];
