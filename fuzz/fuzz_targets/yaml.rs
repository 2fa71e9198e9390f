//! A file. What YAML reads keeps to the limit on nesting, and reads back from its JSON.
#![no_main]

use parser_fuzz::json;
use reconcile_sim_replay::source::Source;
use reconcile_sim_tree::{MAX_DEPTH, yaml};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(source) = Source::parse("file", bytes) {
        source.warnings().for_each(drop);
    }
    let Ok(yaml::Document { value, .. }) = yaml::parse(&String::from_utf8_lossy(bytes)) else { return };
    assert!(value.depth() <= MAX_DEPTH);
    let printed = value.to_string();
    assert_eq!(json(&printed).unwrap(), value);
    // YAML refuses some characters that JSON prints as they are.
    if let Ok(again) = yaml::parse(&printed) {
        assert_eq!(again.value, value);
    }
});
