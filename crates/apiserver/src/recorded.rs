//! What kube-apiserver 1.34.3 answered when each of some objects was read in three forms.

use std::io::read_to_string;

use reconcile_sim_tree::Value;
use reconcile_sim_tree::json::{self, Repeats};

/// Each has the `object`, its `protobuf` in base64, and the `columns` and `cells` of its table at the time `now`.
pub(crate) fn answers() -> Vec<Value> {
    let text = read_to_string(flate2::read::GzDecoder::new(&include_bytes!("../fixtures/answers.jsonl.gz")[..]));
    text.unwrap().lines().map(|line| json::parse(line, Repeats::Replace).unwrap().value).collect()
}
