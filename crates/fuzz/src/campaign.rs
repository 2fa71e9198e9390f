//! Plays many generated histories, and keeps the lowest case of each distinct failure.

use std::collections::BTreeMap;

use reconcile_sim_simulator::parallel;

use crate::failure::{self, Case, Failure, FailureKind, Ignores};
use crate::generate::Generator;
use crate::player::Player;

/// Which histories are played, and how.
pub struct Campaign<'a> {
    /// What the histories are made from.
    pub generator: Generator,
    /// With a case's number, it decides the history.
    pub seed: u64,
    /// How many cases all shards have together. They are numbered from 0.
    pub cases: u64,
    /// The cases that are played here.
    pub shard: Shard,
    /// How many threads play. The outcome does not depend on it.
    pub jobs: usize,
    /// The fields that do not count as failures.
    pub ignores: Ignores<'a>,
}

/// The cases whose number, divided by `of`, leaves `index`.
#[derive(Debug, Clone, Copy)]
pub struct Shard {
    /// From 0, and less than `of`.
    pub index: u64,
    /// How many shards there are.
    pub of: u64,
}

impl Shard {
    /// Every case.
    pub const WHOLE: Self = Self { index: 0, of: 1 };
}

/// What a campaign found.
#[derive(Debug, Clone)]
pub struct Outcome {
    /// In the order of the players, and for each the most serious first.
    pub failures: Vec<Failure>,
    /// For each player, on how many cases it had no finding.
    pub clean: Vec<u64>,
}

/// All that is kept of one player's cases, so that memory does not grow with their number.
#[derive(Clone, Default)]
struct Score {
    clean_cases: u64,
    lowest_case: BTreeMap<FailureKind, u64>,
}

impl Campaign<'_> {
    /// How many cases this shard has.
    pub fn share(&self) -> u64 {
        self.cases.saturating_sub(self.shard.index).div_ceil(self.shard.of)
    }

    /// Plays the shard, and then shrinks. `progress` is called after each case.
    pub fn run<P: Player>(&self, players: &[P], progress: impl FnMut()) -> Result<Outcome, P::Error> {
        let scores = self.play_all(players, progress)?;

        let mut found = Vec::new();
        for (player, score) in players.iter().zip(&scores) {
            for (&kind, &case) in &score.lowest_case {
                found.push((player, kind, case));
            }
        }
        let shrink = |(player, kind, number)| {
            let case = Case { seed: self.seed, number, history: self.generator.history(self.seed, number) };
            Failure::shrink(player, kind, case, self.ignores)
        };
        let failures = parallel::map(found, self.jobs, shrink, |results| results.collect::<Result<_, _>>())?;
        Ok(Outcome { failures, clean: scores.iter().map(|score| score.clean_cases).collect() })
    }

    fn play_all<P: Player>(&self, players: &[P], mut progress: impl FnMut()) -> Result<Vec<Score>, P::Error> {
        let cases = (0..self.share()).map(|position| self.shard.index + position * self.shard.of);
        let play = |case| (case, self.play_one(players, case));
        parallel::map(cases, self.jobs, play, |results| {
            let mut scores = vec![Score::default(); players.len()];
            for (case, kinds_by_player) in results {
                for (score, kinds) in scores.iter_mut().zip(kinds_by_player?) {
                    if kinds.is_empty() {
                        score.clean_cases += 1;
                    }
                    for kind in kinds {
                        score.lowest_case.entry(kind).or_insert(case);
                    }
                }
                progress();
            }
            Ok(scores)
        })
    }

    /// The kinds of failure that each player shows.
    fn play_one<P: Player>(&self, players: &[P], case: u64) -> Result<Vec<Vec<FailureKind>>, P::Error> {
        let history = self.generator.history(self.seed, case);
        let mut kinds_by_player = Vec::new();
        for player in players {
            let verdict = player.play(&history)?;
            kinds_by_player.push(failure::kinds_in(&verdict, self.ignores).into_keys().collect());
        }
        Ok(kinds_by_player)
    }
}
