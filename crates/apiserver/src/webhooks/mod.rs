//! The webhooks that stored objects configure: admission, and the conversion of custom resources.
//!
//! This crate does no I/O, and a webhook may use the API while it is being called. So a write that needs a webhook's
//! answer is abandoned with nothing stored. Whoever holds the server makes the [`Callout`], puts the reply into the
//! write's [`Calls`], and tries again. A reply counts only for the very review that it answers, so an object that has
//! changed meanwhile is reviewed anew.

mod calls;
mod conversion;
mod matching;
mod response;

pub use self::calls::{Callout, Calls};
pub(crate) use self::conversion::Converter;
pub(crate) use self::matching::{Attributes, GROUP, Hook, Operation, Phase};
pub(crate) use self::response::{AdmissionResponse, internal_error};
