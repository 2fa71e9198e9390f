//! A log. Each write that the first pass accepts can be read by the second, and judged.
#![no_main]

use std::collections::BTreeMap;
use std::io::Write;

use reconcile_sim_apiserver::Catalog;
use reconcile_sim_replay::recording::{Filter, Recording};
use reconcile_sim_simulator::conduct::{Case, Tallies};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let Ok(log) = Recording::read(&[file.path().into()], &Filter::default(), &mut drop) else { return };
    let sightings = log.sightings().collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!(sightings.len(), log.writes());

    let (catalog, mut cases, mut tallies) = (Catalog::built_in(), BTreeMap::new(), Tallies::default());
    for (seq, sighting) in sightings {
        let case = cases.entry(sighting.target.id()).or_insert_with(|| Case::new(&sighting.target, &catalog));
        case.observe(seq, sighting, &mut tallies);
    }
    cases.into_values().for_each(|case| _ = case.offences());
});
