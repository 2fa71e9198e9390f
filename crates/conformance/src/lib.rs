//! Plays recorded requests against a server, and compares its answers with those of the real one.
//!
//! A case is one line of JSON: `{"name", "steps": [{"method", "path", "contentType", "body", "status", "response"}]}`.
//! `${ns}` stands for the case's own namespace, and `${2.metadata.uid}` for that part of the answer to step 2. A body
//! that is a string is sent as it is.

mod compare;
mod session;

pub use compare::{Masker, differences};
use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_serve::Api;
use reconcile_sim_tree::Value;
pub use session::{Endpoint, Session};

/// Plays a case on a new fake server. Returns how the first answer that is not the recorded one differs.
pub fn check(kubernetes: Kubernetes, case: &Value) -> Option<String> {
    let api = Api::simulated(kubernetes);
    let mut session = Session::start(&api, "case-0a1b2c3d");
    let steps = case["steps"].items();
    let (mut recorded, mut actual) = (Masker::new(steps), Masker::new(steps));
    steps.iter().enumerate().find_map(|(index, step)| {
        let (status, answer) = session.play(step);
        let found = if step["status"].int() == i64::from(status) {
            differences(&recorded.mask(&step["response"]), &actual.mask(&answer))
        } else {
            vec![format!("status: want {}, got {status} {}", step["status"], answer["message"].str())]
        };
        let place = format!("step {index}, {} {}", step["method"].str(), step["path"].str());
        (!found.is_empty()).then(|| format!("{place}\n    {}", found.join("\n    ")))
    })
}
