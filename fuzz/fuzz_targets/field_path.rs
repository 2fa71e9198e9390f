//! A path and an object. The spelling of each field's path finds that field.
#![no_main]

use parser_fuzz::{json, parts};
use reconcile_sim_apiserver::Catalog;
use reconcile_sim_simulator::inspect::{leaves, select};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some([path, object]) = parts(input) else { return };
    let (Some(mut object), catalog) = (json(object), Catalog::built_in()) else { return };
    let Some(resource) = catalog.find(object["apiVersion"].str(), object["kind"].str()) else { return };
    select(&resource.ty, &object, path);

    // These are left out of the leaves.
    for bookkeeping in ["metadata.managedFields", "metadata.resourceVersion", "metadata.generation"] {
        object.unset(bookkeeping);
    }
    for (path, value) in leaves(&resource.ty, &object) {
        assert!(select(&resource.ty, &object, &path.to_string()).contains(&value), "{path}");
    }
});
