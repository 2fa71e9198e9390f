//! Traces made from what really happened: a cluster's log, or the git history of some manifests.

mod definitions;
mod git;
mod log;
mod log_index;
mod manifest;
mod object;
mod patch;
mod repeats;
mod revisions;
mod secrets;

use std::collections::BTreeMap;

use reconcile_sim_simulator::History;

pub use self::log_index::LogIndex;
use crate::source::Source;
use crate::{Diagnostic, Trace};

/// A trace, and how far it can be trusted.
#[derive(Debug)]
pub struct Import {
    /// The text of a trace file. Its description says what was inferred.
    pub text: String,
    /// Each thing that was inferred or left out.
    pub caveats: Vec<String>,
}

impl Import {
    fn new(name: &str, summary: &str, mut history: History, mut caveats: Vec<String>) -> Result<Self, Diagnostic> {
        if secrets::replace(&mut history.events) {
            caveats.push("Secret values are replaced, and equal values stay equal".into());
        }
        let sentences = caveats.iter().map(|caveat| format!(" {}.", caveat.trim_end_matches('.')));
        let description = Some(format!("{summary}.{}", sentences.collect::<String>()));
        let text = Trace { name: name.into(), description, history, expect: BTreeMap::new() }.to_json();
        // What cannot be replayed, such as a trace over the size limit, is refused here and not later.
        Trace::from_source(&Source::parse("the imported trace", text.as_bytes())?)?;
        Ok(Self { text, caveats })
    }
}
