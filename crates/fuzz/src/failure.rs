//! One distinct way in which a player fails, and how its history is shrunk.

use std::collections::BTreeMap;

use reconcile_sim_replay::Trace;
use reconcile_sim_simulator::{Code, FieldReport, Finding, History, Reason};

use crate::player::{Player, Verdict};
use crate::shrink::Shrinker;

/// Picks out the fields of findings that do not count as failures.
pub type Ignores<'a> = &'a (dyn Fn(&Finding, &FieldReport) -> bool + Sync);

/// What tells one player's failures apart. A path would not do: one bug shows on any number of fields.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct FailureKind {
    code: Code,
    reason: Reason,
}

/// Each kind of failure in a verdict, with the first finding that shows it.
pub(crate) fn kinds_in<'a>(verdict: &'a Verdict, ignores: Ignores) -> BTreeMap<FailureKind, &'a Finding> {
    let mut kinds = BTreeMap::new();
    for finding in &verdict.findings {
        for field in &finding.fields {
            if !ignores(finding, field) {
                kinds.entry(FailureKind { code: finding.code, reason: field.reason }).or_insert(finding);
            }
        }
    }
    kinds
}

/// A failure, and a small trace that shows it.
#[derive(Debug, Clone, PartialEq)]
pub struct Failure {
    /// The player's name.
    pub strategy: String,
    /// The lowest case that shows it.
    pub case: u64,
    /// The mechanism, which at least one field of the finding has.
    pub reason: Reason,
    /// As the shrunk trace shows it.
    pub finding: Finding,
    /// Shrunk, with `expect`. Its name is `STRATEGY.CODE.REASON.seed-N.case-N`, and is safe as a file's name.
    pub trace: Trace,
}

/// A generated history, with the numbers that give it.
pub(crate) struct Case {
    pub(crate) seed: u64,
    pub(crate) number: u64,
    pub(crate) history: History,
}

impl Failure {
    /// Shrinks a case on which `player` has shown a failure of this kind.
    pub(crate) fn shrink<P: Player>(
        player: &P,
        kind: FailureKind,
        case: Case,
        ignores: Ignores,
    ) -> Result<Self, P::Error> {
        let find = |verdict: &Verdict| kinds_in(verdict, ignores).remove(&kind).cloned();
        let mut verdict = player.play(&case.history)?;
        let Some(mut finding) = find(&verdict) else {
            return Err(player.error(format!("it behaved differently when case {} was played again", case.number)));
        };

        let mut shrinker = Shrinker::new(case.history);
        shrinker.fails_in(finding.event);
        while let Some(smaller) = shrinker.propose() {
            let next_verdict = player.play(smaller)?;
            // A new warning means that another writer is now refused, or that a field is now unknown.
            if next_verdict.warnings > verdict.warnings {
                continue;
            }
            let Some(next_finding) = find(&next_verdict) else { continue };
            shrinker.accept();
            shrinker.fails_in(next_finding.event);
            verdict = next_verdict;
            finding = next_finding;
        }

        let strategy = player.name();
        let stem = strategy.replace(|symbol: char| !symbol.is_alphanumeric() && !"-.".contains(symbol), "_");
        let code = kind.code.name();
        let expected_codes = verdict.findings.iter().map(|finding| finding.code).collect();
        let trace = Trace {
            name: format!("{stem}.{code}.{}.seed-{}.case-{}", kind.reason.name(), case.seed, case.number),
            description: Some(format!("Shrunk from a generated history on which {strategy} shows {code}.")),
            history: shrinker.current().clone(),
            expect: [(strategy.into(), expected_codes)].into(),
        };
        Ok(Self { strategy: strategy.into(), case: case.number, reason: kind.reason, finding, trace })
    }
}
