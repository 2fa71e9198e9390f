//! A log as a trace.

use std::collections::BTreeSet;
use std::path::PathBuf;

use reconcile_sim_apiserver::{Catalog, Kubernetes, Request, Target, Verb};
use reconcile_sim_simulator::{Event, History, SETUP, Timing};

use super::{Import, LogIndex, definitions, object};
use crate::Diagnostic;

impl Import {
    /// The history of `objects`, with one writer as the operator. `log` names the input in errors.
    pub fn from_log(
        kubernetes: Kubernetes,
        log: &str,
        log_index: &LogIndex,
        operator: &str,
        objects: &[Target],
        crd_files: &[PathBuf],
    ) -> Result<Self, Diagnostic> {
        let mut catalog = Catalog::of(kubernetes);
        let mut caveats = Vec::new();
        let mut known = definitions::read(kubernetes, crd_files)?;
        known.extend(log_index.definitions.values().cloned());
        let history = |target: &Target| log_index.histories.get(&target.id()).map(Vec::as_slice).unwrap_or_default();
        let (shown, unshown): (Vec<_>, Vec<_>) =
            objects.iter().partition(|target| history(target).iter().any(object::has_body));
        caveats.extend(unshown.iter().map(|target| {
            format!(
                "{target} is left out, since the log has no body of a write to it; log it at the RequestResponse level"
            )
        }));
        let needed = definitions::define(shown.iter().copied(), &known, &mut catalog, &mut caveats);

        let mut timed = Vec::new();
        for target in shown {
            let Some(resource) = catalog.find(&target.api_version, &target.kind) else {
                caveats.push(format!(
                    "{target} is left out, since neither Kubernetes {} nor its CRD serves {}",
                    catalog.kubernetes(),
                    target.api_version
                ));
                continue;
            };
            let (events, of_object) = object::translate(history(target), target, operator, resource, &catalog);
            timed.extend(events);
            caveats.extend(of_object.iter().map(|caveat| format!("{target}: {caveat}")));
        }
        timed.sort_by_key(|(seq, _)| *seq);
        if !timed.iter().any(|(_, event)| matches!(event, Event::Deploy(_))) {
            let cause = [format!("nothing shows what {operator} wanted")].into_iter().chain(caveats);
            return Err(Diagnostic::new(log, None, cause.collect::<Vec<_>>().join(". ")));
        }

        let chosen: BTreeSet<_> = objects.iter().map(Target::id).collect();
        let setup = needed.into_iter().map(|crd| {
            // The history may go on to create it.
            let verb = if chosen.contains(&Target::of(&crd).id()) { Verb::Apply } else { Verb::Create };
            Event::Write(Request::new(verb, Target::of(&crd), SETUP, crd), Timing::Once)
        });
        let mut events: Vec<_> = setup.chain(timed.into_iter().map(|(_, event)| event)).collect();
        events.dedup_by(|next, last| *next == Event::Redeploy && *last == Event::Redeploy);
        let short_name = operator.rsplit([':', '/']).next().unwrap_or(operator);
        let name = match objects {
            [only] => format!("{short_name}-{}", only.name),
            _ => short_name.into(),
        };
        Self::new(
            &name,
            &format!("Imported from a log, with {operator} as the operator"),
            History { kubernetes, events },
            caveats,
        )
    }
}
