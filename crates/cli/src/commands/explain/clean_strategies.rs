//! The strategies that are clean on a run's history.

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_journal::Reader;
use reconcile_sim_replay::Trace;
use reconcile_sim_replay::source::Source;
use reconcile_sim_simulator::{Options, replay, strategy};
use reconcile_sim_tree::Value;

use crate::error::Error;

/// None if the run has no history to play, or no server to play it on.
/// A built-in strategy that the journal lacks is played now, and not stored.
pub(super) fn of_run(reader: &Reader, run: i64) -> Result<Option<Vec<String>>, Error> {
    let events = reader.events_with_secrets(run)?;
    let kubernetes = reader.run(run)?.and_then(|run| Kubernetes::named(&run.kubernetes));
    if events.is_empty() || kubernetes.is_none() {
        return Ok(None);
    }
    let text = Value::map([("events", Value::list(events))]).to_string();
    let trace = Trace::on_top_of(&[], kubernetes, &Source::parse(&format!("run {run}.json"), text.as_bytes())?)?;
    let mut stored = reader.strategies_on_same_history(run)?;
    let mut clean = Vec::new();
    for strategy in strategy::built_in() {
        let verdict = stored.extract_if(.., |(name, _)| name == strategy.name).next();
        let play = || replay(&trace.history, strategy.build().as_mut(), &Options::default()).findings.is_empty();
        if verdict.map_or_else(play, |(_, is_clean)| is_clean) {
            clean.push(strategy.name.into());
        }
    }
    clean.extend(stored.into_iter().filter_map(|(name, is_clean)| is_clean.then_some(name)));
    Ok(Some(clean))
}
