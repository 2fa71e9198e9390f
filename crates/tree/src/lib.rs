//! The document tree that every other crate works on, and what can be done to one without a schema.
//!
//! A [`Value`] is copy-on-write and key-sorted: a clone is a reference count, an edit copies only the nodes above it,
//! and the same content always prints as the same bytes.

mod diff;
pub mod json;
mod map;
pub mod merge_patch;
mod path;
mod value;
pub mod yaml;

pub use diff::json_patch_between;
pub use map::{Map, zip_sorted};
pub use path::{FieldPath, Step};
pub use value::{List, Text, Value};

/// The deepest nesting of maps and lists that a document may have. It bounds every recursive walk.
pub const MAX_DEPTH: usize = 100;

/// Builds a [`Value`] from JSON syntax.
#[macro_export]
macro_rules! tree {
    ($($json:tt)+) => { $crate::Value::from(&$crate::__json!($($json)+)) };
}

#[doc(hidden)]
pub use serde_json::json as __json;

/// Text that could not be read as a document.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct SyntaxError {
    /// Counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}
