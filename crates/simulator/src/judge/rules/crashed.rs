//! `crashed`: the operator died on an input that the server accepts.

use jiff::Timestamp;
use reconcile_sim_apiserver::Target;

use crate::{Code, Evidence, Extent, FieldReport, Finding, Reason};

const FIX: &str = "handle this input, or have the CRD's schema refuse it";

/// The finding against an operator that ended as `how` says, in this step, after a change to `input`.
pub fn crashed(input: &Target, step: usize, time: Timestamp, how: &str) -> Finding {
    finding(input, step, time, FieldReport::whole(Reason::Exited, how, FIX))
}

/// The same against one that keeps panicking at `place`, a line of its source, and lives on.
pub fn keeps_panicking(input: &Target, step: usize, time: Timestamp, place: &str) -> Finding {
    let cause = format!("the operator panics at {place}; it recovers, and panics there again on each retry");
    finding(input, step, time, FieldReport::whole(Reason::Panics, cause, FIX))
}

fn finding(input: &Target, step: usize, time: Timestamp, field: FieldReport) -> Finding {
    let extent = Some(Extent { first: time, last: time, ..Extent::default() });
    Finding { extent, ..Finding::of_object(Code::Crashed, step, input, Evidence::default(), vec![field]) }
}
