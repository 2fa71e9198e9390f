//! Traces made from what really happened: a cluster's log, or the git history of some manifests.

mod definitions;
mod git;
mod log;
mod manifest;
mod object;
mod patch;
mod repeats;
mod revisions;
mod secrets;
mod survey;

use std::collections::BTreeMap;

use reconcile_sim_simulator::History;

pub use self::survey::Survey;
use crate::source::Source;
use crate::{Diagnostic, Trace};

/// A trace, and how far it can be trusted.
#[derive(Debug)]
pub struct Import {
    /// The text of a trace file. Its description says what was inferred.
    pub text: String,
    /// Each thing that was inferred or left out.
    pub remarks: Vec<String>,
}

impl Import {
    fn new(name: &str, summary: &str, mut history: History, mut remarks: Vec<String>) -> Result<Self, Diagnostic> {
        if secrets::replace(&mut history.events) {
            remarks.push("Secret values are replaced, and equal values stay equal".into());
        }
        let sentences = remarks.iter().map(|remark| format!(" {}.", remark.trim_end_matches('.')));
        let description = Some(format!("{summary}.{}", sentences.collect::<String>()));
        let text = Trace { name: name.into(), description, history, expect: BTreeMap::new() }.to_json();
        // What cannot be replayed, such as a trace over the size limit, is refused here and not later.
        Trace::from_source(&Source::parse("the imported trace", text.as_bytes())?)?;
        Ok(Self { text, remarks })
    }
}
