//! What must hold for every history. The seed is fixed, so a failure always comes back.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use reconcile_sim_apiserver::{Catalog, Request, Server, Target, Verb};
use reconcile_sim_replay::source::Source;
use reconcile_sim_replay::{Trace, names};
use reconcile_sim_simulator::{Options, replay};
use reconcile_sim_tree::Value;

use crate::histories::{manifest, trace};
use crate::sandbox::Sandbox;

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(seeded(256))]

    #[test]
    fn defaulting_twice_equals_defaulting_once(manifest in manifest()) {
        let (manifest, catalog) = (Value::from(&manifest), Catalog::built_in());
        let resource = catalog.find(manifest["apiVersion"].str(), manifest["kind"].str()).unwrap();
        let once = resource.with_defaults(&manifest).unwrap();
        prop_assert_eq!(resource.with_defaults(&once).unwrap(), once);
    }

    #[test]
    fn writing_back_what_was_read_stores_nothing(manifest in manifest(), is_applied: bool) {
        let (manifest, mut server) = (Value::from(&manifest), Server::new());
        let target = Target::of(&manifest);
        let verb = if is_applied { Verb::Apply } else { Verb::Create };
        prop_assert_eq!(server.write(&Request::new(verb, target.clone(), "author", manifest)).status, 201);
        let read = server.get(&target).unwrap().to_value();
        for verb in [Verb::Update, Verb::MergePatch, Verb::StrategicPatch] {
            let answer = server.write(&Request::new(verb, target.clone(), "reader", read.clone()));
            prop_assert_eq!((answer.status, answer.changed()), (200, false), "{:?}", verb);
        }
        prop_assert_eq!(server.get(&target).unwrap().to_value(), read);
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn folding_the_journals_patches_gives_the_stored_object(text in trace()) {
        let sandbox = Sandbox::with(&text);
        prop_assert!(sandbox.sim("replay t.yaml --db j.db").status < 2);
        let history = Trace::from_source(&Source::parse("t", text.as_bytes()).unwrap()).unwrap().history;
        for name in reconcile_sim::strategies() {
            let run = replay(&history, &mut *names::strategy(name).unwrap().build(), &Options::default());
            let from = format!("writes JOIN runs USING (run) WHERE strategy = '{name}' ORDER BY seq");
            let rows = sandbox.rows("j.db", "kind, namespace, name, json(patch)", &from);
            prop_assert_eq!(rows.len(), run.writes.len());

            let mut folded = BTreeMap::new();
            for (row, write) in rows.iter().zip(&run.writes) {
                let (kind, namespace, name, patch): (String, String, String, json_patch::Patch) = serde_json::from_str(row)?;
                let object: &mut serde_json::Value = folded.entry((kind, namespace, name)).or_default();
                json_patch::patch(object, &patch)?;
                prop_assert_eq!(Value::from(&*object), write.after.to_value());
            }
        }
    }

    #[test]
    fn a_replay_gives_the_same_bytes_twice_whatever_the_jobs(text in trace(), format in "text|json") {
        let [one, three] = [(); 2].map(|()| Sandbox::with(&text));
        let [first, second] = [(&one, 1), (&three, 3)]
            .map(|(sandbox, jobs)| sandbox.sim(&format!("replay t.yaml --format {format} --jobs {jobs} --db j.db")));
        prop_assert!(first.status < 2, "{:?}", first);
        prop_assert_eq!(first, second);
        prop_assert!(one.read("j.db") == three.read("j.db"), "the journals differ");
    }
}
