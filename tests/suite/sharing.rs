//! Nearly every shortcut passes over a part that is the same in memory as one that was seen before. Each is held here
//! to the plain path, which is what a tree that shares nothing takes.

use reconcile_sim_apiserver::{Answer, Catalog, Object, Request, Server, Target, Webhook};
use reconcile_sim_fuzz::generate;
use reconcile_sim_simulator::{Action, Cluster, Event, History, Options, Run, replay, replay_on, strategy};
use reconcile_sim_tree::{Value, json};

const HISTORIES: u64 = 40;

fn unshared(value: &Value) -> Value {
    json::parse_stored(&value.to_string()).unwrap()
}

fn unshared_object(object: &Object) -> Object {
    Object::from_value(unshared(&object.to_value()))
}

/// A server that is sent text, and answers in text.
struct Remote(Server);

impl Cluster for Remote {
    fn catalog(&self) -> &Catalog {
        self.0.catalog()
    }

    fn get(&mut self, target: &Target) -> Option<Object> {
        self.0.get(target).ok().as_ref().map(unshared_object)
    }

    fn write(&mut self, request: &Request) -> Answer {
        let answer = self.0.write(&Request { body: unshared(&request.body), ..request.clone() });
        Answer {
            result: answer.result.map(|object| unshared_object(&object)),
            before: answer.before.as_ref().map(unshared_object),
            after: answer.after.as_ref().map(unshared_object),
            trail: answer.trail.into_iter().map(|(stage, object)| (stage, unshared(&object))).collect(),
            ..answer
        }
    }

    fn add_webhook(&mut self, webhook: &Webhook) {
        self.0.add_webhook(webhook.clone());
    }
}

fn manifests(history: &mut History) -> impl Iterator<Item = &mut Value> {
    history.events.iter_mut().flat_map(|event| match event {
        Event::Deploy(manifests) => manifests.as_mut_slice(),
        _ => &mut [],
    })
}

fn writes(run: &Run) -> Vec<(Action, &Target, &Value, u16, Value)> {
    run.writes.iter().map(|it| (it.action, &it.target, &it.request, it.status, it.after.to_value())).collect()
}

#[test]
fn a_run_is_the_same_when_nothing_is_shared() {
    for case in 0..HISTORIES {
        let history = generate::history(1, case, &[]);
        let mut copy = history.clone();
        manifests(&mut copy).for_each(|manifest| *manifest = unshared(manifest));
        for strategy in strategy::built_in() {
            let quick = replay(&history, &mut *strategy.build(), &Options::default());
            let plain = replay_on(&mut Remote(Server::new()), &copy, &mut *strategy.build(), &Options::default());
            assert_eq!(writes(&quick), writes(&plain), "history {case} under {}", strategy.name);
            assert_eq!(quick.findings, plain.findings, "history {case} under {}", strategy.name);
            assert_eq!(quick.warnings, plain.warnings, "history {case} under {}", strategy.name);
        }
    }
}

#[test]
fn an_earlier_version_changes_no_answer_about_a_later_one() {
    let (catalog, mut random, mut compared) = (Catalog::built_in(), generate::Rng::with_seed(1), 0);
    for seed in generate::seeds() {
        let Some(resource) = catalog.find(seed["apiVersion"].str(), seed["kind"].str()) else { continue };
        let mut earlier = seed.clone();
        for _ in 0..20 {
            let stored = catalog.fresh_install(&earlier).unwrap().stored;
            let mut later = earlier.clone();
            generate::edit(&mut later, &resource.ty, |key| !matches!(key, "apiVersion" | "kind"), &mut random);
            later.share_with(&stored);

            let [quick, plain] =
                [catalog.fresh_install_like(&later, &stored), catalog.fresh_install(&unshared(&later))]
                    .map(|install| install.map(|it| (it.decoded, it.allocation, it.stored)));
            assert_eq!(quick, plain, "{later} after {earlier}");
            assert_eq!(resource.as_typed_like(&later, &stored), resource.as_typed(&later), "{later}");
            assert_eq!(resource.as_protobuf(&later, &stored), resource.as_protobuf(&later, &Value::Null), "{later}");
            if plain.is_some() {
                (earlier, compared) = (later, compared + 1);
            }
        }
    }
    assert!(compared > 500, "only {compared} versions could be decoded");
}

#[test]
fn a_jobs_labels_stay_its_own_although_its_template_has_the_very_same() {
    let mut job = generate::seeds().iter().find(|seed| seed["kind"] == "Job").unwrap().clone();
    let labels = Value::map([("app", "report".into())]);
    job.make("metadata").insert("labels", &labels);
    job.make("spec.template.metadata").insert("labels", &labels);
    let stored = Catalog::built_in().fresh_install(&job).unwrap().stored;
    assert_eq!(*stored.at("metadata.labels"), labels);
    assert!(stored.at("spec.template.metadata.labels.job-name").is_set());
}
