//! What the page says of a run beside its writes and findings. The journal keeps it, so its keys only ever grow.
//! `html/assets/journal.js` declares the same shape.

use std::collections::BTreeMap;

use reconcile_sim_replay::Origins;
use reconcile_sim_report::Report;
use reconcile_sim_simulator::{FieldReport, Finding, WriteCounts};
use serde::Serialize;

use crate::report::phrases;

const MOST_NAMED: usize = 25;
const MOST_PLACES: usize = 50;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Summary {
    /// What each event was.
    steps: Vec<String>,
    /// By a finding's id, where each of its first fields is written.
    places: BTreeMap<String, Vec<Option<Place>>>,
    /// The real writers, the most wasteful first.
    writers: Vec<Writer>,
    /// What was done, in sentences.
    done: Vec<String>,
    /// What was not judged, in sentences.
    caveats: Vec<String>,
    /// Why the run has no verdict, if it has none.
    cut_short: Option<String>,
}

#[derive(Serialize)]
struct Place {
    file: String,
    line: usize,
    text: Option<String>,
}

#[derive(Serialize)]
struct Writer {
    name: String,
    writes: usize,
    wasted: usize,
    unclear: usize,
}

impl Writer {
    fn new(name: &str, counts: &WriteCounts) -> Self {
        Self { name: name.into(), writes: counts.writes, wasted: counts.wasted(), unclear: counts.unknown }
    }
}

impl Summary {
    /// `input` and `judged` are the names that the ids of the findings depend on.
    pub(crate) fn of_releases(
        steps: Vec<String>,
        origins: &Origins,
        findings: &[Finding],
        input: &str,
        judged: &str,
    ) -> Self {
        let mut places = BTreeMap::new();
        for finding in findings {
            let place = |field: &FieldReport| {
                let location = origins.locate(&finding.object, finding.event, field.path_in_manifest())?;
                Some(Place { file: location.file.into(), line: location.line, text: location.text.map(Into::into) })
            };
            places.insert(finding.id(input, judged), finding.fields.iter().take(MOST_PLACES).map(place).collect());
        }
        Self { steps, places, ..Self::default() }
    }

    /// Adds all that the report says, but for its findings.
    pub(crate) fn with(mut self, report: &Report) -> Self {
        if let Some(session) = report.live() {
            (self.steps, self.cut_short) = (session.steps.clone(), session.cut_short.clone());
        }
        for run in report.runs().filter(|_| report.is_of_writers()) {
            self.writers.push(Writer::new(&run.name, &run.counts));
        }
        Self { done: phrases::done(report, MOST_NAMED), caveats: phrases::caveats(report), ..self }
    }

    /// For the run that confirmed a failure of `sim fuzz`. `shown_by` are the events of its trace, in words.
    #[cfg(unix)]
    pub(crate) fn of_search(outcome: &reconcile_sim_live::Outcome, shown_by: &[String]) -> Self {
        let writers = vec![Writer::new(reconcile_sim_simulator::OPERATOR, &outcome.counts)];
        let done = vec![format!("sim fuzz found it with these steps: {}.", shown_by.join("; "))];
        Self { steps: outcome.steps.clone(), writers, done, ..Self::default() }
    }

    /// For a run whose command failed.
    #[cfg(unix)]
    pub(crate) fn of_failure() -> Self {
        Self { cut_short: Some("The command failed, so the run has no verdict".into()), ..Self::default() }
    }

    pub(crate) fn to_json(&self) -> String {
        serde_json::to_string(self).expect("every key is a string")
    }
}
