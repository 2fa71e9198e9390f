//! Update strategies, and their amounts: a count of pods or a percentage.
//!
//! Upstream:
//! - `pkg/apis/apps/validation`: `ValidateDeploymentStrategy`, `ValidateDaemonSetUpdateStrategy`,
//!   `validateRollingUpdateStatefulSet`, `ValidatePositiveIntOrPercent`, `IsNotMoreThan100Percent`

use reconcile_sim_tree::Value;

use crate::validation::field::At;

fn percentage(amount: &Value) -> Option<u64> {
    let digits = amount.str().strip_suffix('%')?;
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| digits.parse().unwrap_or(u64::MAX))
}

/// A string that is no percentage counts as the number that it spells, or else as 0.
fn is_zero_amount(amount: &Value) -> bool {
    match percentage(amount) {
        Some(percent) => percent == 0,
        None => amount.str().parse().unwrap_or(amount.int()) == 0,
    }
}

fn amount(amount: At) {
    if amount.as_str().is_some() && percentage(&amount).is_none() {
        amount.invalid(format_args!("{}: must be an integer or a percentage, such as \"25%\"", amount.value));
    }
    amount.not_negative();
}

/// An amount that cannot be more than all of the pods.
pub(super) fn share(share: At) {
    amount(share);
    if percentage(&share).is_some_and(|percent| percent > 100) {
        share.invalid("must not be more than 100%");
    }
}

pub(super) fn deployment(strategy: At) {
    let rolling = strategy.field("rollingUpdate");
    match strategy["type"].str() {
        "Recreate" if rolling.is_set() => rolling.forbidden("may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            share(rolling.field("maxUnavailable"));
            amount(rolling.field("maxSurge"));
            if is_zero_amount(&rolling["maxUnavailable"]) && is_zero_amount(&rolling["maxSurge"]) {
                rolling.field("maxUnavailable").invalid("may not be 0 when `maxSurge` is 0");
            }
        }
        _ => strategy.holding(&strategy["type"]).one_of(&["Recreate", "RollingUpdate"]),
    }
}

pub(super) fn daemon_set(strategy: At) {
    if strategy["type"] != "RollingUpdate" {
        return strategy.holding(&strategy["type"]).one_of(&["OnDelete", "RollingUpdate"]);
    }
    let rolling = strategy.field("rollingUpdate");
    let (unavailable, surge) = (rolling.field("maxUnavailable"), rolling.field("maxSurge"));
    share(unavailable);
    share(surge);
    match (is_zero_amount(&unavailable), is_zero_amount(&surge)) {
        (false, false) => surge.invalid("may not be set when maxUnavailable is non-zero"),
        (true, true) => unavailable.missing("cannot be 0 when maxSurge is 0"),
        _ => {}
    }
}

pub(super) fn stateful_set(strategy: At) {
    match strategy["type"].str() {
        "OnDelete" => strategy.if_given("rollingUpdate", |rolling| rolling.invalid("needs the type RollingUpdate")),
        "RollingUpdate" => {
            strategy.field("rollingUpdate.partition").not_negative();
            if let Some(unavailable) = strategy.given("rollingUpdate.maxUnavailable") {
                share(unavailable);
                if is_zero_amount(&unavailable) {
                    unavailable.invalid("cannot be 0");
                }
            }
        }
        _ => strategy.invalid("the type must be RollingUpdate or OnDelete"),
    }
}
