//! A rule of `--ignore`. It prints as it was typed, and one that covers a field covers what is under it.
#![no_main]

use reconcile_sim_apiserver::Target;
use reconcile_sim_report::Ignore;
use reconcile_sim_simulator::Code;
use reconcile_sim_tree::Step;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(rule) = text.parse::<Ignore>() else { return };
    assert_eq!(rule.to_string(), text);
    let object = Target { kind: "Role".into(), name: "a".into(), ..Target::default() };
    let path = [Step::Field("rules".into()), Step::Index(0), Step::Field("a.b".into())];
    let covered = [0, 1, 2, 3].map(|depth| rule.covers(Code::Fight, &object, &path[..depth]));
    assert!(covered.is_sorted());
});
