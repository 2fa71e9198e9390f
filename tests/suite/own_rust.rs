//! A strategy in Rust, through the library.

use std::cell::Cell;
use std::panic::{RefUnwindSafe, UnwindSafe};

use reconcile_sim::{ApiError, Client, Counterexample, Error, Finding, Fuzz, Run, Trace};
use serde_json::{Value, json};

use crate::sandbox::{KEY_REMOVED, Sandbox};

fn trace(text: &str) -> Trace {
    text.parse().unwrap()
}

fn applies_changes() -> impl FnMut(&mut Client, &Value) -> Result<(), ApiError> {
    let mut last = Value::Null;
    move |client, desired| {
        if last != *desired {
            client.force_apply(desired)?;
            last = desired.clone();
        }
        Ok(())
    }
}

#[test]
fn a_redeploy_makes_it_forget_as_the_snapshot_shows() {
    insta::assert_snapshot!(trace(KEY_REMOVED).replay_with(applies_changes).snapshot(), @r"
    event 0: apply ConfigMap default/app: 201
    event 1: apply ConfigMap default/app: 200
      remove /data/old
    event 2: apply ConfigMap default/app: 200
    needless-write in ConfigMap default/app, event 2
    fixed point
    ");
}

#[test]
fn a_snapshot_shows_values_but_not_a_secrets() {
    let changed = KEY_REMOVED.replace("{mode: a}", "{mode: aHVudGVy}").replace("a, old: b", "YQ==");
    let snapshot = |text: &str| trace(text).replay_with(applies_changes).snapshot();
    assert!(snapshot(&changed).contains("replace /data/mode \"aHVudGVy\"\n"));
    assert!(snapshot(&changed.replace("ConfigMap", "Secret")).contains("replace /data/mode\n"));
}

#[test]
fn the_client_sends_every_verb() {
    let has_run = Cell::new(false);
    let tour = |client: &mut Client, desired: &Value| {
        if has_run.get() {
            return Ok(());
        }
        client.dry_run().create(desired)?;
        assert_eq!(client.get()?, None);
        let created = client.create(desired)?;
        assert_eq!(created["metadata"]["managedFields"][0]["manager"], "operator");
        client.merge_patch(&json!({"data": {"mode": "m"}}))?;
        let stale = client.update(&created).unwrap_err();
        assert_eq!((stale.code(), stale.reason()), (409, "Conflict"));
        assert_eq!(client.apply(desired).unwrap_err().code(), 409);
        client.force_apply(desired)?;
        assert_eq!(
            client.strategic_patch(&json!({"data": {"$patch": "replace", "s": "t"}}))?["data"],
            json!({"s": "t"})
        );
        assert_eq!(client.json_patch(&json!([{"op": "add", "path": "/data/j", "value": "k"}]))?["data"]["j"], "k");
        has_run.set(true);
        Ok(())
    };
    assert_eq!((trace(KEY_REMOVED).replay_with(|| tour).writes(), has_run.get()), (7, true));
}

#[test]
fn a_counterexample_reproduces_from_its_printed_trace() {
    let found = Fuzz::new(1, 10).run(applies_changes).unwrap();
    let example = found.iter().find(|it| it.finding().code() == "needless-write").unwrap().to_string();
    let (_, printed) = example.split_once("this trace:").unwrap();
    let run = trace(printed).replay_with(applies_changes);
    assert!(run.findings().iter().any(|finding| example.starts_with(&finding.to_string())), "{example}");
}

#[test]
#[should_panic(expected = "did you mean \"hot-loop\"")]
fn a_misspelled_code_does_not_pass() {
    Fuzz::new(1, 1).assert_never(&["hot-lop"], applies_changes);
}

#[test]
fn a_counterexample_does_not_print_the_users_secret() {
    let sandbox = Sandbox::with("{apiVersion: v1, kind: Secret, metadata: {name: mine}, data: {key: aHVudGVy}}");
    let found = Fuzz::new(1, 10).starting_from(sandbox.path("t.yaml")).unwrap().run(applies_changes).unwrap();
    let printed = format!("{found:?}");
    assert!(
        printed.contains("Secret default/mine") && !printed.contains("aHVudGVy") && !printed.contains("\"data\""),
        "{printed}"
    );
}

#[test]
fn histories_are_played_on_the_chosen_version() {
    let found = Fuzz::new(1, 10).on_kubernetes("1.33").unwrap().run(applies_changes).unwrap();
    for text in [found[0].to_string(), found[0].trace().to_json()] {
        assert!(text.contains(r#""kubernetes": "1.33""#), "{text}");
    }
    assert!(Fuzz::new(1, 1).on_kubernetes("1.2").unwrap_err().to_string().contains("is not modelled"));

    let sandbox = Sandbox::with("{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: a}}");
    let fuzz = Fuzz::new(1, 1).starting_from(sandbox.path("t.yaml")).unwrap().on_kubernetes("1.33").unwrap();
    assert!(fuzz.run(applies_changes).unwrap_err().to_string().contains("1.33 does not serve DeviceClass"));
}

/// A change to an inner crate could take this away unseen.
#[test]
fn what_a_user_holds_can_be_shared_between_threads() {
    fn shared<T: Send + Sync + 'static>() {}
    shared::<(ApiError, Counterexample, Error, Fuzz, Run, Trace)>();
    fn survives_a_panic<T: UnwindSafe + RefUnwindSafe>() {}
    survives_a_panic::<(ApiError, Finding, Run)>();
}
