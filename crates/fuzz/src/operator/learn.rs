//! The first runs, which show what the operator makes, what it writes, how long it pauses, and what is random.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use reconcile_sim_apiserver::{Target, group_of};
use reconcile_sim_live::{Ending, Error, LiveCluster, Operator, Pauses, Plan, State as OperatorState};
use reconcile_sim_simulator::Event;
use reconcile_sim_tree::Value;
use tokio::time::Instant;

use super::cases::{Cases, Resource};
use super::coverage::Covered;
use super::play::{Pace, Played};
use super::{Search, Settings, State};
use crate::custom::ResourceChanges;

impl<'a> Search<'a> {
    /// Runs the operator on its inputs as they are, and then on changed ones.
    ///
    /// # Errors
    ///
    /// If there is no custom resource to change, or the operator gives no verdict on its inputs as they are.
    pub async fn learn(settings: Settings<'a>, operator: &mut dyn Operator) -> Result<Self, Error> {
        let began = Instant::now();
        let resources = resources(&settings)?;
        let slow = Pace::fixed(settings.plan.quiet / 2);
        let plain = settings.play(operator, &slow.plan(&settings.plan, &[])).await;
        if settings.plan.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Operator("a signal came before the search had begun".into()));
        }
        let plain = finished(plain)?;

        let change = Event::Deploy(resources.iter().map(|it| it.changes.changed(settings.seed)).collect());
        let plan = Plan { nudges: 0, fresh: false, ..slow.plan(&settings.plan, std::slice::from_ref(&change)) };
        // If the change is too much for the operator, a case will find that again.
        let changed = settings.play(operator, &plan).await;

        let [first, second] = [&plain, &changed].map(|played| played.outcome.pauses);
        let pauses = Pauses { at_start: first.at_start.max(second.at_start), later: first.later.max(second.later) };
        let state = State {
            pace: Pace::after(pauses, plain.outcome.volatile.clone().unwrap_or_default()),
            begun: 0,
            bugs: BTreeMap::new(),
            suspects: Vec::new(),
            investigations: 0,
            turns: BTreeMap::new(),
            failures: Vec::new(),
            covered: Covered::after(&plain.outcome),
            error: None,
            has_stopped: false,
        };
        let cases = Cases::new(resources, &settings.plan.inputs, &plain.writes, &change, &changed.writes);
        Ok(Self { settings, cases, plain, learning: began.elapsed(), state: Mutex::new(state) })
    }

    /// Whether two of the operator can run at once, which they cannot if it opens a fixed port.
    pub async fn can_run_side_by_side(&self, one: &mut dyn Operator, other: &mut dyn Operator) -> bool {
        let Settings { kubernetes, plan: full, .. } = &self.settings;
        // Nothing would answer the webhooks that such inputs wait for, and those have a fixed port anyway.
        if !full.late_kinds.is_empty() {
            return false;
        }
        let cluster = LiveCluster::new(*kubernetes, false);
        for manifest in &full.inputs {
            if cluster.apply(manifest).await.is_err() {
                return false;
            }
        }
        if one.connect(cluster.api()).and_then(|()| one.start()).is_err() {
            return false;
        }
        let plan = Plan { nudges: 0, fresh: false, ..self.state().pace.shrinking_plan(full, &[]) };
        let played = self.settings.play(other, &plan).await;
        // Whichever came second to the port may take a moment to give up.
        tokio::time::sleep(full.quiet.min(Duration::from_secs(1)) / 2).await;
        let both_ran = matches!(played.outcome.ending, Ending::Finished) && one.state() == OperatorState::Running;
        one.kill();
        both_ran
    }
}

fn finished(played: Played) -> Result<Played, Error> {
    match played.outcome.ending {
        Ending::Failed(error) => Err(error),
        Ending::TimedOut(why) if played.outcome.findings.is_empty() => {
            Err(Error::Operator(format!("the operator did not come to rest on its inputs as they are: {why}")))
        }
        Ending::Finished if !played.outcome.was_stopped => Err(Error::Operator(
            "the command ends by itself, so it would not see a change of its inputs; use `sim run`".into(),
        )),
        _ => Ok(played),
    }
}

/// The inputs whose CRD is among the inputs too.
fn resources(settings: &Settings) -> Result<Vec<Resource>, Error> {
    let inputs = &settings.plan.inputs;
    let mut resources = Vec::new();
    let mut first_error = None;
    for sample in inputs {
        let defines = |definition: &&Value| {
            definition["kind"] == "CustomResourceDefinition"
                && definition.at("spec.names.kind") == &sample["kind"]
                && definition.at("spec.group") == group_of(sample["apiVersion"].str())
        };
        let Some(definition) = inputs.iter().find(defines) else { continue };
        match ResourceChanges::new(settings.kubernetes, definition, sample) {
            Ok(changes) => resources.push(Resource { sample: sample.clone(), changes }),
            Err(cause) => first_error = first_error.or(Some(format!("{}: {cause}", Target::of(sample)))),
        }
    }
    if resources.is_empty() {
        let absent = "there is no custom resource to change; give a CRD and a sample of its kind among the inputs";
        return Err(Error::Input(first_error.unwrap_or(absent.into())));
    }
    Ok(resources)
}
