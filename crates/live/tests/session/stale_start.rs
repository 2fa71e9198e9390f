//! An operator that restarts on an API server that lags, after its resource was deleted and made again.

use reconcile_sim_apiserver::{Target, Verb};
use reconcile_sim_live::{Outcome, Plan};
use reconcile_sim_simulator::{Event, Fault, FaultTiming};
use reconcile_sim_tree::{Value, tree};

use crate::operator::{Controller, NONE, Reconcile, address, config_map, first_cause, lines, plan};

#[derive(Clone, Copy, PartialEq)]
enum Care {
    None,
    ChecksUid,
    ReadsLatest,
}

fn reconcile(it: &Reconcile, care: Care) {
    let secret =
        tree!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "password", "namespace": "default"}});
    let read = |target: &Target| match (it.number, care) {
        (0, Care::None | Care::ChecksUid) => it.client.get_from_new_cache(target),
        _ => it.client.get(target).map(|object| object.body),
    };
    let Some(mut site) = read(&address("site")) else { return };
    let held = read(&Target::of(&secret));
    let is_deleted = site.at("metadata.deletionTimestamp").is_set();
    match held {
        Some(held) if is_deleted => {
            let uid = held.at("metadata.uid");
            let options = if care == Care::ChecksUid { tree!({"preconditions": {"uid": uid}}) } else { Value::Null };
            let _refusal = it.client.send(Verb::Delete, &Target::of(&secret), "", &options);
        }
        None if !is_deleted => it.write(Verb::Create, &secret),
        _ => {}
    }
    if is_deleted == site.at("metadata.finalizers").is_set() {
        site.set("metadata.finalizers", (!is_deleted).then(|| tree!(["example.com/cleanup"])));
        let _refusal = it.client.send(Verb::Update, &address("site"), "", &site);
    }
}

async fn outcome(care: Care, earlier: &[Event]) -> Outcome {
    let restart = [Event::Fault(Fault::StaleRead, address("site"), FaultTiming::default()), Event::Redeploy];
    let plan = Plan { events: [earlier, &restart].concat(), fresh: true, ..plan() };
    Controller::new(&["site"], move |it| reconcile(it, care)).with_requeue(2000).outcome(&plan).await
}

fn made_again() -> [Event; 2] {
    [Event::Undeploy(vec![address("site")]), Event::Deploy(vec![config_map("site", tree!({"host": "a"}))])]
}

#[tokio::test(start_paused = true)]
async fn a_delete_by_name_hits_the_new_object() {
    let careless = outcome(Care::None, &made_again()).await;
    assert_eq!(lines(&careless), ["clobbered password"]);
    assert!(first_cause(&careless).contains("a cache that was older than this object"));

    let careful = outcome(Care::ChecksUid, &made_again()).await;
    assert_eq!(lines(&careful), NONE);
    assert_eq!((careful.faults_met, careful.warnings), (vec![2], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_fault_that_cannot_happen_is_told() {
    for (care, earlier, why) in
        [(Care::ReadsLatest, &made_again()[..], "asks only for the latest state"), (Care::None, &[], "one version")]
    {
        let outcome = outcome(care, earlier).await;
        assert_eq!((lines(&outcome).len(), outcome.faults_met.len()), (0, 0));
        assert!(matches!(&outcome.warnings[..], [only] if only.contains(why)), "{:?}", outcome.warnings);
    }
}
