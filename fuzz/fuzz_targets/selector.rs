//! A selector reads back from its own spelling.
#![no_main]

use reconcile_sim_apiserver::Selector;
use reconcile_sim_tree::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(selector) = Selector::parse(text) else { return };
    assert_eq!(Selector::parse(&selector.to_string()).unwrap(), selector);
    selector.matches(&Value::map(selector.keys().map(|key| (key, "1".into()))));
});
