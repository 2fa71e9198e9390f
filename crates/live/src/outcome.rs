//! What came of a session.

use std::collections::BTreeSet;
use std::time::Duration;

use reconcile_sim_apiserver::{Permission, Target};
use reconcile_sim_serve::Gap;
use reconcile_sim_simulator::judge::{Refusal, Unfinished, Volatile};
use reconcile_sim_simulator::{Finding, WriteCounts, is_fixed_point};
use reconcile_sim_tree::Value;

use crate::Error;

/// The verdict on all that has happened on a cluster so far.
#[derive(Debug)]
pub struct Outcome {
    /// Whether the session got to its end.
    pub ending: Ending,
    /// What the operator got wrong.
    pub findings: Vec<Finding>,
    /// Its writes to objects that are judged.
    pub counts: WriteCounts,
    /// How many reads and watches it sent.
    pub reads: usize,
    /// How many dry runs it sent.
    pub dry_runs: usize,
    /// What each step was, by its number.
    pub steps: Vec<String>,
    /// How many times the operator was waited for until it came to rest, on this server.
    pub waits: usize,
    /// For how long it was starting or at work meanwhile.
    pub busy: Duration,
    /// Whether the operator was ever stopped, and did not end by itself.
    pub was_stopped: bool,
    /// Whether the result was compared with a fresh install.
    pub was_compared_with_fresh: bool,
    /// The requests that the server could not serve, and what it did not model.
    pub unserved: Vec<Gap>,
    /// What went otherwise than the inputs meant it to.
    pub warnings: Vec<String>,
    /// What the operator got done, and what is worth knowing although it is no finding.
    pub summary: Summary,
    /// The events whose faults happened.
    pub faults_met: Vec<usize>,
    /// What differed between two fresh installs, if there were two.
    pub volatile: Option<Volatile>,
    /// The line of its source at which the operator last panicked.
    pub panic_place: Option<String>,
    /// How long the operator was seen to be idle before it wrote again.
    pub pauses: Pauses,
}

/// The longest times for which an operator looked idle, and was not done.
#[derive(Debug, Clone, Copy, Default)]
pub struct Pauses {
    /// In a step that started it.
    pub at_start: Duration,
    /// In any other.
    pub later: Duration,
}

impl Outcome {
    /// Whether every step ended, and no write keeps coming back.
    pub fn is_fixed_point(&self) -> bool {
        matches!(self.ending, Ending::Finished) && is_fixed_point(&self.findings)
    }
}

/// How a session ended.
#[derive(Debug)]
pub enum Ending {
    /// After its last step.
    Finished,
    /// When it was asked to.
    Interrupted,
    /// When its time ran out, while it was waiting as this says.
    TimedOut(String),
    /// When the operator failed, after a request of its had been forbidden.
    Forbidden,
    /// With no verdict.
    Failed(Error),
}

impl From<Error> for Ending {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What shows whether a run tested anything.
#[derive(Debug, Clone, Default)]
pub struct Summary {
    /// The objects that the operator made, and that were there in the end.
    pub made: Vec<Target>,
    /// The final conditions of the custom resources that it wrote to.
    pub conditions: Vec<Condition>,
    /// The refusals that it never got past, and that are no findings.
    pub refusals: Vec<Refusal>,
    /// Some fields that it sent, and that their CRDs do not declare, each after its kind.
    pub pruned: Vec<(String, String)>,
    /// The objects that it changes on a timer.
    pub heartbeats: Vec<Target>,
    /// What it did when woken, but also does by itself, after about this long.
    pub late: Vec<(Target, Duration)>,
    /// What it did only when woken, where there was no way to see whether it would have done so by itself.
    pub unconfirmed: Vec<Target>,
    /// What its roles grant and it never needed, if they were enforced.
    pub unused_permissions: Option<BTreeSet<Permission>>,
    /// Why a fresh install could not show which objects are left over.
    pub unfinished_fresh: Option<Unfinished>,
    /// Whether it tried to reach its Pods, or anything else but the server. Only a network of its own shows that.
    pub has_dialled_out: bool,
    /// Whether there were nudges, and it sent no request after any of them.
    pub ignored_nudges: bool,
    /// Whether it kept a core or the server busy for so long that the session went on without waiting for that.
    pub was_never_idle: bool,
}

/// One of an object's `status.conditions`, or a `status.phase` that says that it is not done.
#[derive(Debug, Clone)]
pub struct Condition {
    /// The object.
    pub object: Target,
    /// Its `type`.
    pub name: String,
    /// `True`, `False` or `Unknown`.
    pub status: String,
    /// It may be empty.
    pub reason: String,
    /// It may be empty.
    pub message: String,
}

const PHASE: &str = "phase";
const UNFINISHED_PHASES: [&str; 12] = [
    "creating",
    "degraded",
    "error",
    "failed",
    "initializing",
    "pending",
    "progressing",
    "provisioning",
    "reconciling",
    "starting",
    "updating",
    "waiting",
];

impl Condition {
    pub(crate) fn of_phase(object: &Target, status: &Value) -> Option<Self> {
        let phase = status[PHASE].str();
        UNFINISHED_PHASES.contains(&phase.to_lowercase().as_str()).then(|| Self {
            object: object.clone(),
            name: PHASE.into(),
            status: phase.into(),
            reason: status["reason"].str().into(),
            message: status["message"].str().into(),
        })
    }

    /// Whether it is one of the usual ones, and says that something is wrong.
    pub fn is_bad(&self) -> bool {
        match self.name.as_str() {
            "Ready" | "Available" | "Reconciled" | "ReconcileSuccess" | "Synced" | "Valid" => self.status != "True",
            PHASE => true,
            "Degraded" | "Error" | "Failed" | "Stalled" => self.status == "True",
            _ => false,
        }
    }

    /// Whether it says that the operator has more to do.
    pub(crate) fn is_unready(&self) -> bool {
        self.is_bad() || (matches!(self.name.as_str(), "Progressing" | "Reconciling") && self.status == "True")
    }

    pub(crate) fn has_state_of(&self, other: &Self) -> bool {
        (&self.object, &self.name, &self.status, &self.reason)
            == (&other.object, &other.name, &other.status, &other.reason)
    }
}

impl Summary {
    /// A sentence for each thing that may mean that the run shows less than it seems to.
    pub fn cautions(&self) -> Vec<String> {
        let mut cautions = Vec::new();
        for Condition { object, name, status, reason, message } in self.conditions.iter().filter(|it| it.is_bad()) {
            let why: Vec<_> =
                [reason, message].into_iter().filter(|text| !text.is_empty()).map(String::as_str).collect();
            let why = if why.is_empty() { String::new() } else { format!(" ({})", why.join(": ")) };
            cautions.push(format!("{object} ended with {name}={status}{why}, so what follows that was not tested."));
        }
        for Refusal { target, status, message, .. } in &self.refusals {
            cautions.push(format!(
                "A write to {target} was refused with {status}, and none got through afterwards: {message}"
            ));
        }
        for (kind, path) in &self.pruned {
            cautions.push(format!(
                "The server dropped {path} from the operator's {kind}, since the CRD does not declare it."
            ));
        }
        for target in &self.unconfirmed {
            cautions.push(format!(
                "{target} changed only when the operator was woken. Unless it polls, it has missed an update."
            ));
        }
        for (target, delay) in &self.late {
            let seconds = delay.as_secs_f64();
            cautions.push(format!(
                "{target} is brought up to date only after {seconds:.0} s or so, by a timer and not by a watch."
            ));
        }
        if let Some(unfinished) = &self.unfinished_fresh {
            let why = match unfinished {
                Unfinished::Refused(target) => format!("had its write to {target} refused"),
                Unfinished::NoWorkload => "made no workload".into(),
            };
            cautions.push(format!("On an empty server the operator {why}, so no object was judged to be left over."));
        }
        if self.has_dialled_out {
            cautions.push(
                "The operator tried to reach its Pods or another address. No Pod runs, so what it does once they answer was \
                 not tested."
                    .into(),
            );
        }
        if self.ignored_nudges {
            cautions.push(
                "No request followed any nudge. Either the operator found nothing to do in its cache, or annotations do not \
                 wake it, as behind a generation filter; then only a restart tested what it writes when nothing has changed."
                    .into(),
            );
        }
        if self.was_never_idle {
            cautions.push(
                "The operator was never idle, so steps ended by the clock alone, and may have ended early.".into(),
            );
        }
        cautions
    }
}
