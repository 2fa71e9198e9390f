//! Changes that keep an operator from its work. One among many would hide what the others do, so the search finds out which
//! it is, and leaves it out where it changes many fields at once.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Subresource;
use reconcile_sim_live::{Condition, Ending, Error, Operator, Outcome, Summary};
use reconcile_sim_simulator::judge::Unfinished;
use reconcile_sim_simulator::{Code, Event, Finding, Reason};

use super::Search;
use super::bug::is_difference;
use super::cases::Field;
use super::describe::describe;
use super::play::Played;
use super::shrink::{Clues, Shrinker};

#[derive(Default)]
pub(super) struct Obstacles {
    /// Those that an operator has not taken, and those that are known to show a bug.
    pub(super) fields: BTreeSet<Field>,
    /// The cases to play again, each with how many of those fields were known when it was played.
    hindered: Vec<(u64, usize)>,
    /// For the report, each change that was not taken, and why.
    pub(super) told: Vec<String>,
}

/// What it would not be fair to expect the operator to update, since it never gets past its install without running Pods.
#[derive(Clone, Copy)]
pub(super) enum HeldUp {
    Nothing,
    Workloads,
    Everything,
}

impl HeldUp {
    fn covers(self, group: &str) -> bool {
        match self {
            Self::Nothing => false,
            // An operator may run its Pods through a custom kind.
            Self::Workloads => group == "apps" || (group.contains('.') && !group.ends_with(".k8s.io")),
            Self::Everything => true,
        }
    }

    pub(super) fn caution(self) -> Option<String> {
        let what = match self {
            Self::Nothing => return None,
            Self::Workloads => "no workload or custom resource",
            Self::Everything => "nothing",
        };
        Some(format!(
            "The operator seems to wait for something that only a running Pod does, so {what} was compared with a fresh install."
        ))
    }
}

impl Obstacles {
    pub(super) fn play_again(&mut self, case: u64, known: usize) {
        if !self.hindered.iter().any(|(other, _)| *other == case) {
            self.hindered.push((case, known));
        }
    }

    /// One that may now get further.
    pub(super) fn next_case(&mut self) -> Option<u64> {
        let position = self.hindered.iter().position(|(_, known)| *known < self.fields.len())?;
        Some(self.hindered.remove(position).0)
    }
}

impl Search<'_> {
    /// Drops the findings that only follow from an input that the operator did not take, or from a
    /// refusal. Returns why it did not take one, if so.
    pub(super) fn excuse(&self, events: &[Event], played: &mut Played) -> Option<String> {
        let why = self.why_not_taken(events, played);
        let plain = &self.plain.outcome;
        let refused_afresh = match &played.outcome.summary.unfinished_fresh {
            Some(Unfinished::Refused(target)) if why.is_some() => Some(target.clone()),
            _ => None,
        };
        let declines_scale_down = why.is_none() && self.declines_scale_down(events, &played.outcome);
        let findings = &mut played.outcome.findings;
        let is_refused = |findings: &[Finding]| findings.iter().any(|it| it.code == Code::Rejected);
        if why.is_some() || declines_scale_down || (is_refused(findings) && !is_refused(&plain.findings)) {
            findings.retain(|finding| !is_difference(finding.code));
        }
        findings.retain(|finding| !is_difference(finding.code) || !self.held_up.covers(finding.object.group()));
        findings.retain(|finding| finding.code != Code::Rejected || Some(&finding.object) != refused_afresh.as_ref());
        why
    }

    /// After an autoscaler's write, the operator's own count is a scale-down. No field of the input is to blame for that.
    fn declines_scale_down(&self, events: &[Event], outcome: &Outcome) -> bool {
        let is_scale =
            |it: &Event| matches!(it, Event::Write(write, _) if write.subresource == Some(Subresource::Scale));
        let by_others: Vec<_> = events.iter().filter(|event| !matches!(event, Event::Deploy(_))).cloned().collect();
        if by_others.is_empty() || !by_others.iter().all(is_scale) {
            return false;
        }
        let Some(why) = declined(outcome, &self.plain.outcome.summary) else { return false };
        let told = format!("{}: {why}", describe(&by_others, &[]).join(", then "));
        let obstacles = &mut self.state().obstacles;
        if !obstacles.told.contains(&told) {
            obstacles.told.push(told);
        }
        true
    }

    pub(super) fn why_not_taken(&self, events: &[Event], played: &Played) -> Option<String> {
        let (outcome, plain) = (&played.outcome, &self.plain.outcome.summary);
        if let Ending::Failed(Error::Input(refusal)) = &outcome.ending {
            return refusal.split_once("admission webhook").map(|(_, rest)| format!("the webhook{rest}"));
        }
        if !events.iter().any(|event| matches!(event, Event::Deploy(_))) {
            return None;
        }
        // After a fault or another's write, an operator that says that it is stuck has a bug.
        let may_be_declined = has_only_deploys(events);
        unfinished_afresh(outcome, plain)
            .or_else(|| declined(outcome, plain).filter(|_| may_be_declined))
            .or_else(|| held_up_by_pods(outcome, plain))
    }

    /// Finds the fields of `events` that the operator did not take. `known` is how many were known when the case was made.
    pub(super) async fn find_obstacle(
        &self,
        operator: &mut dyn Operator,
        events: &[Event],
        mut why: String,
        known: usize,
    ) {
        if self.state().obstacles.fields.len() > known && self.has_obstacle(events) {
            return;
        }
        let inputs = &self.settings.plan.inputs;
        let deploys: Vec<_> = events.iter().filter(|event| matches!(event, Event::Deploy(_))).cloned().collect();
        let mut shrinker = Shrinker::new(&deploys, inputs, Clues::in_text(&why));
        while let Some(smaller) = shrinker.propose().filter(|_| !self.is_interrupted()) {
            let plan = self.state().pace.plan(&self.settings.plan, &smaller);
            let again = self.why_not_taken(&smaller, &self.settings.play(operator, &plan).await);
            shrinker.answer(again.is_some());
            why = again.unwrap_or(why);
        }
        let events = shrinker.finish();
        let obstacles = &mut self.state().obstacles;
        let count = obstacles.fields.len();
        obstacles.fields.extend(self.cases.changed_fields(&events));
        if obstacles.fields.len() > count && !self.is_interrupted() {
            obstacles.told.push(format!("{}: {why}", describe(&events, inputs).join(", then ")));
        }
    }

    pub(super) fn has_obstacle(&self, events: &[Event]) -> bool {
        !self.cases.changed_fields(events).is_disjoint(&self.state().obstacles.fields)
    }
}

/// `plain` is the run on the inputs as they are.
fn unfinished_afresh(outcome: &Outcome, plain: &Summary) -> Option<String> {
    match outcome.summary.unfinished_fresh.as_ref().filter(|it| Some(*it) != plain.unfinished_fresh.as_ref())? {
        Unfinished::Refused(target) => {
            let refusal = outcome.findings.iter().find(|it| it.code == Code::Rejected && it.object == *target);
            let cause = refusal.map(|it| format!(" ({}: {})", it.fields[0].path, it.fields[0].cause));
            Some(format!("{target} is refused, in a fresh install too{}", cause.unwrap_or_default()))
        }
        Unfinished::NoWorkload => Some("a fresh install gets no workload".into()),
    }
}

fn declined(outcome: &Outcome, plain: &Summary) -> Option<String> {
    // One that the server refuses has not declined, whatever it says.
    if outcome.findings.iter().any(|it| matches!(it.code, Code::Rejected | Code::Crashed)) {
        return None;
    }
    let was_so = |new: &Condition| {
        let is_alike =
            |old: &&Condition| (&old.name, &old.status, &old.reason) == (&new.name, &new.status, &new.reason);
        plain.conditions.iter().filter(is_alike).any(Condition::is_bad)
    };
    let Condition { name, status, message, .. } =
        outcome.summary.conditions.iter().find(|it| it.is_bad() && !it.message.is_empty() && !was_so(it))?;
    Some(format!("the operator says {name}={status} ({message})"))
}

fn held_up_by_pods(outcome: &Outcome, plain: &Summary) -> Option<String> {
    let mut missed = outcome.findings.iter().filter(|it| it.code == Code::MissedUpdate).flat_map(|it| &it.fields);
    let misses_rollout =
        missed.any(|it| matches!(it.path.last_field(), Some("replicas" | "image")) && it.reason == Reason::NotSent);
    // One that installs without them has begun something that it cannot end, such as a rolling update of its own.
    let is_half_way = !plain.has_dialled_out && outcome.findings.iter().any(|it| is_difference(it.code));
    (outcome.summary.has_dialled_out && (misses_rollout || is_half_way))
        .then(|| "the operator calls its Pods, and may need their answer before it scales or upgrades".into())
}

pub(super) fn has_only_deploys(events: &[Event]) -> bool {
    events.iter().all(|event| matches!(event, Event::Deploy(_)))
}
