//! A request's body is refused with 400, or gives an object that is good JSON for its kind.
#![no_main]

use parser_fuzz::json;
use reconcile_sim_apiserver::{Kubernetes, as_kind, protobuf};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    match protobuf::decode(Kubernetes::default(), body, "v1", "Pod") {
        Ok(object) => {
            assert_eq!(json(&object.to_string()).unwrap(), object);
            as_kind(Kubernetes::default(), &object, object["apiVersion"].str(), object["kind"].str()).unwrap();
        }
        Err(refusal) => assert_eq!(refusal.code, 400),
    }
});
