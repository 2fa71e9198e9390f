//! Generates histories, has a [`Player`] play them, and shrinks each distinct failure to a small trace.

mod campaign;
pub mod custom;
mod failure;
pub mod generate;
#[cfg(feature = "live")]
pub mod operator;
mod paths;
mod player;
mod shrink;

pub use campaign::{Campaign, Outcome, Shard};
pub use failure::{Failure, Ignores};
pub use player::{Player, StrategyPlayer, Verdict};
pub use shrink::Shrinker;
