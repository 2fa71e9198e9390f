//! `crashed`: the operator died on an input that the server accepts.

use jiff::Timestamp;
use reconcile_sim_apiserver::Target;

use crate::{Code, Evidence, Extent, FieldReport, Finding, Reason};

/// The finding against an operator that ended as `how` says, in this step, after a change to `input`.
pub fn crashed(input: &Target, step: usize, time: Timestamp, how: &str) -> Finding {
    let fix = "handle this input, or have the CRD's schema refuse it";
    let fields = vec![FieldReport::whole(Reason::Exited, how, fix)];
    let extent = Some(Extent { first: time, last: time, ..Extent::default() });
    Finding { extent, ..Finding::of_object(Code::Crashed, step, input, Evidence::default(), fields) }
}
