//! An object as it is named on the command line. Its parts spell the text again.
#![no_main]

use reconcile_sim_journal::Selector;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(Selector { kind, group, namespace, name }) = text.parse() else { return };
    let kind = group.map_or(kind.clone(), |group| format!("{kind}.{group}"));
    assert_eq!([Some(kind), namespace, name].into_iter().flatten().collect::<Vec<_>>().join("/"), text);
});
