//! The findings that a user has chosen to live with.

mod baseline;
mod ignore;

pub(crate) use baseline::{Baseline, Entry};
pub(crate) use ignore::Ignore;
