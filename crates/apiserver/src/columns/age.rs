//! Spans of time as kubectl's tables spell them: the longer, the coarser.

use reconcile_sim_tree::Value;

use super::UNKNOWN;
use crate::sources::seconds;

type Unit = (i64, char);

const SECOND: Unit = (1, 's');
const MINUTE: Unit = (60, 'm');
const HOUR: Unit = (60 * MINUTE.0, 'h');
const DAY: Unit = (24 * HOUR.0, 'd');
const YEAR: Unit = (365 * DAY.0, 'y');

/// Below each bound, a unit and maybe a smaller one for the remainder.
const BANDS: [(i64, Unit, Option<Unit>); 8] = [
    (2 * MINUTE.0, SECOND, None),
    (10 * MINUTE.0, MINUTE, Some(SECOND)),
    (3 * HOUR.0, MINUTE, None),
    (8 * HOUR.0, HOUR, Some(MINUTE)),
    (2 * DAY.0, HOUR, None),
    (8 * DAY.0, DAY, Some(HOUR)),
    (2 * YEAR.0, DAY, None),
    (8 * YEAR.0, YEAR, Some(DAY)),
];

pub(super) const INVALID: &str = "<invalid>";

pub(super) fn since(time: &Value, now: i64) -> String {
    seconds(time).map_or(UNKNOWN.into(), |then| span(now.saturating_sub(then)))
}

pub(super) fn span(seconds: i64) -> String {
    // Clocks may differ by a second.
    if seconds < -1 {
        return INVALID.into();
    }
    let seconds = seconds.max(0);
    let (_, (size, symbol), smaller) = BANDS.into_iter().find(|band| seconds < band.0).unwrap_or((0, YEAR, None));
    match smaller.map(|(part, symbol)| (seconds % size / part, symbol)) {
        Some((rest @ 1.., rest_symbol)) => format!("{}{symbol}{rest}{rest_symbol}", seconds / size),
        _ => format!("{}{symbol}", seconds / size),
    }
}
