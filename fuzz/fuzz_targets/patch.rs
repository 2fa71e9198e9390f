//! A patch and an object. Each format of patch is applied or refused, and a computed JSON patch leads to its goal.
#![no_main]

use parser_fuzz::{json, parts, write};
use reconcile_sim_apiserver::patch::{apply_json_patch, apply_strategic, three_way_strategic};
use reconcile_sim_apiserver::{Server, Verb};
use reconcile_sim_tree::{Value, json_patch_between};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some([Some(patch), Some(object)]) = parts(input).map(|texts| texts.map(json)) else { return };
    let mut server = Server::new();
    let Some(resource) = server.catalog().find(object["apiVersion"].str(), object["kind"].str()) else { return };

    let patched = apply_json_patch(&object, &patch).or_else(|_| apply_strategic(&object, &patch, &resource.ty));
    if let Some(patched) = patched.ok().filter(Value::is_map) {
        assert_eq!(apply_json_patch(&object, &json_patch_between(&object, &patched)).unwrap(), patched);
        _ = three_way_strategic(&patch, &patched, &object, &resource.ty);
    }

    if write(&mut server, Verb::Create, &object, &object).result.is_ok() {
        for verb in [Verb::StrategicPatch, Verb::JsonPatch, Verb::MergePatch, Verb::Apply] {
            write(&mut server, verb, &object, &patch);
        }
    }
});
