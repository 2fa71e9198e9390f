//! The stored spelling of a quantity is stored as it is.
#![no_main]

use reconcile_sim_apiserver::Catalog;
use reconcile_sim_tree::tree;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let catalog = Catalog::built_in();
    let quotas = catalog.find("v1", "ResourceQuota").unwrap();
    let quota = tree!({"spec": {"hard": {"cpu": text}}});
    // Defaulting also rounds to thousandths.
    for stored in [quotas.as_typed(&quota), quotas.with_defaults(&quota)].into_iter().flatten() {
        let again = quotas.as_typed(&stored).unwrap();
        // An exponent past 32 bits wraps around when it is read, as in Go.
        let exponent = stored.at("spec.hard.cpu").str().split_once('e').map(|(_, exponent)| exponent);
        if exponent.is_none_or(|exponent| exponent.parse::<i32>().is_ok()) {
            assert_eq!(again, stored);
        }
    }
});
