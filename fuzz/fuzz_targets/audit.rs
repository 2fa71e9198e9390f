//! A log. Each write that the first pass accepts can be read by the second, and judged.
#![no_main]

use std::io::Write;

use reconcile_sim_apiserver::Catalog;
use reconcile_sim_replay::recording::{Filter, Recording};
use reconcile_sim_simulator::judge::{InLog, Judge};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let Ok(log) = Recording::read(&[file.path().into()], &Filter::default(), &mut drop) else { return };
    let records = log.records().collect::<Result<Vec<_>, _>>().unwrap();
    assert_eq!(records.len(), log.writes());

    let (catalog, mut judge) = (Catalog::built_in(), Judge::<InLog>::default());
    for record in records {
        judge.observe(record, &catalog);
    }
    judge.finish(&catalog);
});
