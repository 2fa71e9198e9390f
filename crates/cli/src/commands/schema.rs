//! `sim schema`.

use reconcile_sim_replay::Trace;

use crate::error::Error;
use crate::{Outcome, terminal};

pub(crate) fn run() -> Result<Outcome, Error> {
    terminal::print_json(&Trace::json_schema()).map(|()| Outcome::Passed)
}
