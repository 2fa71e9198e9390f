//! The first runs, which show what the operator makes, what it writes, how long it pauses, and what is random.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reconcile_sim_apiserver::{Target, group_of};
use reconcile_sim_live::{
    Condition, Ending, Error, LiveCluster, Operator, Pauses, Plan, State as OperatorState, Summary,
};
use reconcile_sim_simulator::{Event, WriteRecord};
use reconcile_sim_tree::Value;
use tokio::time::Instant;

use super::cases::{Cases, Resource};
use super::coverage::Covered;
use super::investigate::Shrunk;
use super::obstacles::{HeldUp, Obstacles};
use super::play::{Pace, Played, installing_twice};
use super::{Search, Settings, State};
use crate::custom::ResourceChanges;

const MOST_TRIES_FOR_A_CHANGE: usize = 6;

impl State {
    fn new(pace: Pace, covered: Covered) -> Self {
        Self {
            pace,
            begun: 0,
            bugs: BTreeMap::new(),
            suspects: Vec::new(),
            investigations: 0,
            shrunk: VecDeque::from([Shrunk::plain()]),
            shrunk_bugs: BTreeSet::new(),
            searchers: 0,
            confirmers: 0,
            turns: BTreeMap::new(),
            failures: Vec::new(),
            obstacles: Obstacles::default(),
            covered,
            error: None,
            has_stopped: false,
        }
    }
}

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
        let plain = settings.play(operator, &installing_twice(slow.plan(&settings.plan, &[]))).await;
        if settings.plan.interrupt.load(Ordering::Relaxed) {
            return Err(Error::Operator("a signal came before the search had begun".into()));
        }
        let plain = finished(plain)?;

        let state = State::new(Pace::after(plain.outcome.pauses, &plain.outcome), Covered::after(&plain.outcome));
        let (cases, state) = (Cases::new(resources), Mutex::new(state));
        let mut search = Self { settings, cases, plain, held_up: HeldUp::Nothing, learning: Duration::ZERO, state };
        let change = search.change_that_is_taken(operator).await;

        let Self { settings, cases, plain, .. } = &mut search;
        let plan = Plan { nudges: 0, fresh: false, ..slow.plan(&settings.plan, std::slice::from_ref(&change)) };
        // If the change is too much for the operator, a case will find that again.
        let changed = settings.play(operator, &plan).await;
        cases.learn(&settings.plan.inputs, &plain.writes, &change, &changed.writes);

        let held_up = held_up(&plain.outcome.summary, &changed.writes);
        let [first, second] = [&*plain, &changed].map(|played| played.outcome.pauses);
        let pauses = Pauses { at_start: first.at_start.max(second.at_start), later: first.later.max(second.later) };
        let pace = Pace::after(pauses, &plain.outcome);
        search.state().pace = pace;
        Ok(Self { held_up, learning: began.elapsed(), ..search })
    }

    /// One of every resource, which makes the operator write, so that faults and other writers have writes to meet.
    async fn change_that_is_taken(&self, operator: &mut dyn Operator) -> Event {
        let mut tries = 0;
        loop {
            let avoided = self.state().obstacles.fields.clone();
            let events = [self.cases.change(self.settings.seed, &avoided)];
            let plan = self.state().pace.shrinking_plan(&self.settings.plan, &events);
            let why = self.why_not_taken(&events, &self.settings.play(operator, &plan).await);
            tries += 1;
            match why.filter(|_| tries < MOST_TRIES_FOR_A_CHANGE && !self.is_interrupted()) {
                Some(why) => self.find_obstacle(operator, &events, why, avoided.len()).await,
                None => {
                    let [change] = events;
                    return change;
                }
            }
        }
    }

    /// Whether two of the operator can run at once, which they cannot if it opens a fixed port.
    pub async fn can_run_side_by_side(&self, one: &mut dyn Operator, other: &mut dyn Operator) -> bool {
        let Settings { kubernetes, plan: full, .. } = &self.settings;
        if one.has_own_ports() {
            return true;
        }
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

/// `writes` are those of a run in which the inputs were changed.
fn held_up(plain: &Summary, writes: &[Arc<WriteRecord>]) -> HeldUp {
    let updates_workload = writes.iter().any(|write| {
        write.by_operator()
            && write.event > 0
            && write.target.group() == "apps"
            && (write.changed() || write.refusal.is_some())
    });
    let says_unfinished = plain.conditions.iter().any(Condition::is_bad);
    if updates_workload {
        // Such an operator may roll out to one member, and then wait for its answer.
        let is_not_ready = plain.conditions.iter().any(|it| it.name == "Ready" && it.is_bad());
        return if plain.has_dialled_out && is_not_ready { HeldUp::Workloads } else { HeldUp::Nothing };
    }
    match (plain.has_dialled_out, says_unfinished) {
        (true, true) => HeldUp::Everything,
        (false, false) => HeldUp::Nothing,
        _ => HeldUp::Workloads,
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
