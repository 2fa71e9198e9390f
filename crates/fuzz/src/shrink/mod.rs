//! Takes away from a failing history, greedily, for as long as it still fails and stays as valid as it was.
//!
//! It works on the events and not on the plan that they came from, since each step of a plan depends on those before.

mod cut;

use std::collections::VecDeque;

use reconcile_sim_simulator::History;

use self::cut::{Bodies, Cut};
use crate::generate::flaws_of;

/// Proposes smaller histories one at a time. It plays none: its caller does, and accepts those that still fail.
///
/// It works in rounds, and stops after one in which nothing was accepted.
#[derive(Clone)]
pub struct Shrinker {
    smallest: History,
    flaws: usize,
    failing_event: Option<usize>,
    proposal: Option<Proposal>,
    /// What is left of this round.
    passes: VecDeque<Pass>,
    /// What is left of this pass.
    cuts: VecDeque<Cut>,
    needs_another_round: bool,
}

#[derive(Clone)]
struct Proposal {
    cut: Cut,
    history: History,
    flaws: usize,
}

/// One sort of cut. Its cuts are listed only when its turn comes, since those before it move events and fields.
#[derive(Clone)]
enum Pass {
    Objects,
    EventsAfterFailure,
    Events,
    /// Some go only together, such as a change and the one that takes it back.
    EventPairs,
    /// Stands for a `FieldsOf` for each choice of bodies.
    Fields,
    FieldsOf(Bodies),
}

const ROUND: [Pass; 5] = [Pass::Objects, Pass::EventsAfterFailure, Pass::Events, Pass::EventPairs, Pass::Fields];

impl Shrinker {
    /// Starts from a history that fails.
    pub fn new(history: History) -> Self {
        Self {
            flaws: flaws_of(&history),
            smallest: history,
            failing_event: None,
            proposal: None,
            passes: VecDeque::new(),
            cuts: VecDeque::new(),
            needs_another_round: true,
        }
    }

    /// The open proposal, or else the smallest history that is known to fail.
    pub fn current(&self) -> &History {
        self.proposal.as_ref().map_or(&self.smallest, |proposal| &proposal.history)
    }

    /// Whether a proposal is open.
    pub fn has_proposal(&self) -> bool {
        self.proposal.is_some()
    }

    /// Says in which event the smallest history fails, so that all later ones can be cut at once. It is optional.
    pub(crate) fn fails_in(&mut self, event: usize) {
        self.failing_event = Some(event);
    }

    /// Drops the open proposal and makes the next, if there is one.
    pub fn propose(&mut self) -> Option<&History> {
        self.proposal = None;
        loop {
            let cut = self.next_cut()?;
            let mut history = self.smallest.clone();
            cut.apply(&mut history.events);
            if history == self.smallest {
                continue;
            }
            let flaws = flaws_of(&history);
            if flaws <= self.flaws {
                self.proposal = Some(Proposal { cut, history, flaws });
                return Some(self.current());
            }
        }
    }

    /// The open proposal still fails, so shrinking goes on from it. With none open, nothing happens.
    pub fn accept(&mut self) {
        let Some(Proposal { cut, history, flaws }) = self.proposal.take() else { return };
        self.smallest = history;
        self.flaws = flaws;
        self.needs_another_round = true;
        match cut {
            // Another event has its index now.
            Cut::Event(index) => self.cuts.retain(|cut| *cut != Cut::Timing(index)),
            // With the pair gone, single events may go too.
            Cut::EventPair(..) => {
                self.cuts.clear();
                self.do_next(vec![Pass::EventsAfterFailure, Pass::Events, Pass::EventPairs]);
            }
            // What the field held is gone, and the later items of a list have moved up.
            Cut::Field(bodies, removed) => {
                let paths = bodies.paths(&self.smallest.events).split_off(&removed);
                self.cuts = paths.into_iter().map(|path| Cut::Field(bodies.clone(), path)).collect();
            }
            Cut::Object(_) | Cut::EventsAfter(_) | Cut::Timing(_) => {}
        }
    }

    fn next_cut(&mut self) -> Option<Cut> {
        while self.cuts.is_empty() {
            if let Some(pass) = self.passes.pop_front() {
                self.begin(pass);
            } else if self.needs_another_round {
                self.needs_another_round = false;
                self.passes = ROUND.into();
            } else {
                return None;
            }
        }
        self.cuts.pop_front()
    }

    fn begin(&mut self, pass: Pass) {
        let events = &self.smallest.events;
        match pass {
            Pass::Objects => self.cuts.extend(cut::objects(events).into_iter().map(Cut::Object)),
            Pass::EventsAfterFailure => self.cuts.extend(self.failing_event.map(Cut::EventsAfter)),
            Pass::Events => {
                for index in (0..events.len()).rev() {
                    self.cuts.extend([Cut::Event(index), Cut::Timing(index)]);
                }
            }
            Pass::EventPairs => {
                for second in (1..events.len()).rev() {
                    self.cuts.extend((0..second).map(|first| Cut::EventPair(first, second)));
                }
            }
            Pass::Fields => self.do_next(Bodies::choices(events).into_iter().map(Pass::FieldsOf).collect()),
            Pass::FieldsOf(bodies) => {
                self.cuts.extend(bodies.paths(events).into_iter().map(|path| Cut::Field(bodies.clone(), path)));
            }
        }
    }

    fn do_next(&mut self, passes: Vec<Pass>) {
        for pass in passes.into_iter().rev() {
            self.passes.push_front(pass);
        }
    }
}
