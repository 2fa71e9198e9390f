//! What the cluster holds before the first release, and what the user's trace adds.

use std::path::Path;

use reconcile_sim_apiserver::{Request, Target, Verb};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Contents, Subfolders, Trace, stand_in_definitions};
use reconcile_sim_simulator::{Event, SETUP, Timing, USER, secrets};
use reconcile_sim_tree::{Value, tree};

use crate::cluster::Cluster;
use crate::release::{Content, Release};
use crate::{Error, Plan};

const DEFINITION: &str = "CustomResourceDefinition";

#[derive(Default)]
pub(crate) struct Scene {
    definitions: Vec<Value>,
    /// CRDs and namespaces come first.
    pub(crate) dump: Vec<Value>,
    events: Vec<Event>,
    pub(crate) warnings: Vec<String>,
}

impl Scene {
    pub(crate) fn read(plan: &Plan, namespace: &str, releases: &[Release]) -> Result<Self, Error> {
        let mut scene = Self::default();
        for path in &plan.crds {
            let definitions: Vec<_> =
                scene.objects_at(path)?.into_iter().filter(|it| it["kind"] == DEFINITION).collect();
            if definitions.is_empty() {
                return Err(Error::Setup(format!("--crd {}: there is no {DEFINITION} in it", path.display())));
            }
            scene.definitions.extend(definitions);
        }
        if let Some(path) = &plan.dump {
            scene.dump = scene.objects_at(path)?;
            if scene.dump.is_empty() {
                return Err(Error::Setup(format!("--from {}: there is no object in it", path.display())));
            }
            scene.dump.sort_by_key(|object| !matches!(object["kind"].str(), DEFINITION | "Namespace"));
        }
        if let Some(path) = &plan.trace {
            scene.read_trace(path, plan, namespace, releases)?;
        }
        Ok(scene)
    }

    fn objects_at(&mut self, path: &Path) -> Result<Vec<Value>, Error> {
        let contents = Contents::read(path, Subfolders::Read)?;
        self.warnings.extend(contents.warnings.iter().map(ToString::to_string));
        Ok(contents.manifests.into_iter().map(|manifest| manifest.value).collect())
    }

    fn read_trace(&mut self, path: &Path, plan: &Plan, namespace: &str, releases: &[Release]) -> Result<(), Error> {
        let mut installed = [&self.definitions[..], &self.dump].concat();
        for release in releases {
            if let Content::Manifests(contents) = &release.content {
                installed.extend(contents.manifests.iter().map(|manifest| manifest.value.clone()));
            }
        }
        let source = Source::read(path)?;
        self.warnings.extend(source.warnings().map(|warning| warning.to_string()));
        self.events = Trace::in_namespace(namespace, &installed, Some(plan.kubernetes), &source)?.history.events;
        for (index, event) in self.events.iter().enumerate() {
            let what = match event {
                Event::Write(_, Timing::Race) => "a write that races",
                Event::Redeploy | Event::Switch(_) | Event::Fault(..) => event.name(),
                Event::Deploy(_) | Event::Undeploy(_) | Event::Write(..) | Event::Webhook(_) => continue,
            };
            let cause = format!(
                "events[{index}]: {what} cannot be played under --tool, where a trace tells only what others do"
            );
            return Err(Error::Setup(format!("{}: {cause}", path.display())));
        }
        Ok(())
    }

    /// Returns the kinds in the dump that have no CRD, as their stand-ins.
    pub(crate) fn set_up(&self, cluster: &mut Cluster, namespace: &str) -> Result<Vec<Value>, Error> {
        let manifest = tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}});
        if cluster.get(&Target::of(&manifest)).is_none() {
            create(cluster, &manifest).map_err(|why| Error::Setup(format!("--namespace: {why}")))?;
        }
        for definition in &self.definitions {
            let mut definition = definition.clone();
            for field in ["status", "metadata.managedFields", "metadata.resourceVersion", "metadata.uid"] {
                definition.unset(field);
            }
            create(cluster, &definition).map_err(|why| Error::Setup(format!("--crd: {why}")))?;
        }
        let stand_ins = stand_in_definitions(&cluster.catalog(), self.dump.iter());
        for definition in &stand_ins {
            create(cluster, definition).map_err(|why| Error::Setup(format!("--from: {why}")))?;
        }
        for object in &self.dump {
            restore(cluster, object, namespace)?;
        }
        for event in &self.events {
            if let Event::Webhook(webhook) = event {
                cluster.api.add_webhook(webhook.clone());
            }
        }
        Ok(stand_ins)
    }

    /// Plays the trace once. Returns a warning for each write that is refused.
    pub(crate) fn play_trace(&self, cluster: &mut Cluster) -> Vec<String> {
        let mut requests = Vec::new();
        for event in &self.events {
            match event {
                Event::Deploy(objects) => {
                    requests
                        .extend(objects.iter().map(|it| Request::new(Verb::Apply, Target::of(it), USER, it.clone())));
                }
                Event::Undeploy(targets) => {
                    requests.extend(targets.iter().map(|it| Request::new(Verb::Delete, it.clone(), USER, Value::Null)));
                }
                Event::Write(request, Timing::Once) => requests.push(request.clone()),
                _ => {}
            }
        }
        let mut warnings = Vec::new();
        for request in &requests {
            let answer = cluster.write_as_user(request);
            warnings.extend(refusal(request, &answer));
        }
        warnings.extend(self.insist(cluster));
        warnings
    }

    /// Sends the trace's `insist` writes again.
    pub(crate) fn insist(&self, cluster: &mut Cluster) -> Vec<String> {
        let mut warnings = Vec::new();
        for event in &self.events {
            if let Event::Write(request, Timing::Insist) = event {
                let answer = cluster.write_as_controller("insisting writer", request);
                warnings.extend(refusal(request, &answer));
            }
        }
        warnings
    }
}

fn refusal(request: &Request, answer: &reconcile_sim_apiserver::Answer) -> Option<String> {
    let why = secrets::scrub_answer(answer.result.as_ref().err()?, request, answer);
    Some(format!("the trace's write of {:?} to {} was refused: {why}", request.manager, request.target))
}

/// Puts an object in the cluster that no release has made.
pub(crate) fn create(cluster: &mut Cluster, object: &Value) -> Result<(), String> {
    let request = Request::new(Verb::Apply, Target::of(object), SETUP, object.clone());
    cluster.write_as_user(&request).result.map(drop).map_err(|why| format!("{} is refused: {why}", request.target))
}

fn restore(cluster: &mut Cluster, object: &Value, namespace: &str) -> Result<(), Error> {
    let mut object = object.clone();
    crate::tools::settle_namespace(&mut object, &cluster.catalog(), namespace);
    let request = Request::new(Verb::Create, Target::of(&object), SETUP, object);
    if request.target.name.is_empty() {
        return Err(Error::Setup(format!("--from: a {} has no name", request.target.kind)));
    }
    let answer = cluster.restore(&request);
    let Err(why) = &answer.result else { return Ok(()) };
    let why = secrets::scrub_answer(why, &request, &answer);
    Err(Error::Setup(format!("--from: {} cannot be stored: {why}", request.target)))
}
