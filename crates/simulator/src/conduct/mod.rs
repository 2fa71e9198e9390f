//! Judging writers by their writes alone, as a log or a server saw them. Nobody says what was wanted, so a fault shows
//! only by being repeated, or by what it destroys.

mod author;
mod case;
mod causes;
mod docket;
mod fresh;
mod image;
mod nudge;
mod offence;
mod setters;
mod sighting;
mod streak;
mod tally;

pub use author::author_of_change;
pub use case::{Case, Observed};
pub use docket::{Author, Docket};
pub use fresh::{Footprint, Outcome};
pub use nudge::{NUDGES, USER, is_nudged, nudge};
pub use offence::{Offence, is_fixed_point};
pub use sighting::{Action, Effect, Seen, Sighting, is_judged};
pub use tally::{Stream, Tallies, Tally};
