//! Playing one history on a new server, in haste or with the full wait.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use reconcile_sim_apiserver::Verb;
use reconcile_sim_live::{
    self as live, Condition, Ending, Error, FreshInstalls, Haste, LiveCluster, Operator, Outcome, Pauses, Plan,
};
use reconcile_sim_simulator::judge::{Volatile, crashed};
use reconcile_sim_simulator::{Event, WriteRecord, secrets};
use reconcile_sim_tree::Value;

use super::Settings;

/// Several looks at the operator's processes fit into this.
const LEAST_QUIET: Duration = Duration::from_millis(30);

/// An operator that needs this much quiet has a timer.
const SLOW: Duration = Duration::from_millis(300);

/// Twenty cases undo one slowing down.
const SPEED_UP: f64 = 0.98;

/// After the start.
const USUAL_STEPS: u32 = 3;
const MOST_CASES_PER_CORE: usize = 4;

/// How long this operator must be waited for.
pub(super) struct Pace {
    quiet: Duration,
    quiet_at_start: Duration,
    /// The two as they were learned.
    least: [Duration; 2],
    volatile: Volatile,
    unready: Vec<Condition>,
    objects: usize,
    installs: FreshInstalls,
}

pub(super) struct Played {
    /// An operator's crash is among its findings, and what is ignored is not.
    pub(super) outcome: Outcome,
    pub(super) writes: Vec<Arc<WriteRecord>>,
}

impl Pace {
    pub(super) fn fixed(quiet: Duration) -> Self {
        Self {
            quiet,
            quiet_at_start: quiet,
            least: [quiet; 2],
            volatile: Volatile::default(),
            unready: Vec::new(),
            objects: 0,
            installs: FreshInstalls::default(),
        }
    }

    /// For an operator that has been seen to pause for this long, and that ended as `plain` says on its inputs as they are.
    pub(super) fn after(pauses: Pauses, plain: &Outcome) -> Self {
        let with_margin = |pause: Duration| pause.mul_f64(1.3) + LEAST_QUIET;
        let least @ [quiet, quiet_at_start] = [pauses.later, pauses.at_start].map(with_margin);
        let (volatile, unready) = (plain.volatile.clone().unwrap_or_default(), plain.summary.conditions.clone());
        Self {
            quiet,
            quiet_at_start,
            least,
            volatile,
            unready,
            objects: plain.summary.made.len(),
            installs: FreshInstalls::default(),
        }
    }

    /// How long a hasty step waits.
    pub(super) fn quiet(&self) -> Duration {
        self.quiet
    }

    /// A case has been played. What made it slow down may have been a busy moment of the machine's.
    pub(super) fn speed_up(&mut self) {
        let [quiet, quiet_at_start] = self.least;
        self.quiet = self.quiet.mul_f64(SPEED_UP).max(quiet);
        self.quiet_at_start = self.quiet_at_start.mul_f64(SPEED_UP).max(quiet_at_start);
    }

    /// A suspect has gone away with a longer wait.
    pub(super) fn slow_down(&mut self) {
        self.quiet += self.quiet.min(SLOW) / 2;
        self.quiet_at_start += self.quiet_at_start.min(SLOW) / 2;
        // One of those may have been cut short.
        self.installs = FreshInstalls::default();
    }

    /// Returns whether any of it was new.
    pub(super) fn add_volatile(&mut self, volatile: &Volatile) -> bool {
        self.volatile.extend(volatile)
    }

    /// How many cases can share a core, if the operator is at work for `busy` in each and is otherwise waited for.
    pub(super) fn cases_per_core(&self, busy: Duration) -> usize {
        // A case has a fresh install too, which is mostly spent on a start.
        let waiting = (self.quiet_at_start + self.quiet * USUAL_STEPS) * 2;
        ((waiting + busy).div_duration_f64(busy).round() as usize).clamp(1, MOST_CASES_PER_CORE)
    }

    /// A hasty run of `events`.
    pub(super) fn plan(&self, full: &Plan, events: &[Event]) -> Plan {
        self.plan_with(full, events, |quiet| quiet, self.installs.clone())
    }

    /// One with a wider margin, which for a slow operator is wide enough already.
    pub(super) fn shrinking_plan(&self, full: &Plan, events: &[Event]) -> Plan {
        self.plan_with(full, events, |quiet| quiet + quiet.min(SLOW), self.installs.clone())
    }

    /// One for a second look, which does not rest on an earlier fresh install.
    pub(super) fn patient_plan(&self, full: &Plan, events: &[Event]) -> Plan {
        installing_twice(self.plan_with(
            full,
            events,
            |quiet| (quiet * 4).min(quiet * 2 + SLOW),
            FreshInstalls::default(),
        ))
    }

    /// It never waits for longer than `full` does.
    fn plan_with(
        &self,
        full: &Plan,
        events: &[Event],
        wait: fn(Duration) -> Duration,
        installs: FreshInstalls,
    ) -> Plan {
        let [quiet, quiet_at_start] =
            [self.quiet, self.quiet_at_start].map(|it| wait(it.min(full.quiet)).min(full.quiet));
        let startup = full.quiet.saturating_mul(5);
        let haste = Haste {
            startup,
            quiet_at_start,
            volatile: self.volatile.clone(),
            unready: self.unready.clone(),
            installs_twice: false,
            objects: self.objects,
            quiet_if_unfinished: (quiet_at_start.max(quiet) + SLOW * 2).min(full.quiet),
            installs,
        };
        Plan {
            events: events.to_vec(),
            nudges: 1,
            restarts: Some(0),
            fresh: true,
            quiet,
            quiet_between_nudges: quiet,
            haste: Some(haste),
            ..full.clone()
        }
    }
}

impl Settings<'_> {
    pub(super) fn full_plan(&self, events: &[Event]) -> Plan {
        Plan { events: events.to_vec(), fresh: true, ..self.plan.clone() }
    }

    pub(super) async fn play(&self, operator: &mut dyn Operator, plan: &Plan) -> Played {
        let cluster = LiveCluster::with_account(self.kubernetes, self.has_controllers, self.account.clone());
        let writes = Arc::new(Mutex::new(Vec::new()));
        let sink = Arc::clone(&writes);
        cluster.record_to(Some(Box::new(move |write| {
            sink.lock().unwrap_or_else(PoisonError::into_inner).push(Arc::clone(write))
        })));
        let mut outcome = live::run(&cluster, operator, plan).await;
        cluster.record_to(None);
        let writes = std::mem::take(&mut *writes.lock().unwrap_or_else(PoisonError::into_inner));

        // These quote the operator's last output, and go into reports.
        if let Ending::Failed(Error::Crashed(message) | Error::Operator(message)) = &mut outcome.ending {
            let to_secrets = writes.iter().filter(|write| write.target.is_secret());
            *message = secrets::scrub(message, Verb::Update, &Value::Null, to_secrets.map(|write| write.after.body()));
        }
        if let Ending::Failed(Error::Crashed(how)) = &outcome.ending {
            let step = outcome.steps.len().saturating_sub(1);
            // What it did as it died is no evidence of anything else.
            outcome.findings = vec![crashed(&plan.last_changed(step), step, Timestamp::now(), how)];
        }
        for finding in &mut outcome.findings {
            let fields = finding.fields.iter().filter(|field| !(self.ignores)(finding, field));
            finding.fields = fields.cloned().collect();
        }
        outcome.findings.retain(|finding| !finding.fields.is_empty());
        Played { outcome, writes }
    }
}

/// The same hasty plan, but it finds out which differences from a fresh install are mere chance.
pub(super) fn installing_twice(plan: Plan) -> Plan {
    Plan { haste: plan.haste.map(|haste| Haste { installs_twice: true, ..haste }), ..plan }
}
