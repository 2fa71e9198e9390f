//! Errors and warnings that point into a user's file.

use std::fmt;

use reconcile_sim_tree::{FieldPath, Step};

/// Something wrong or odd in an input: `trace.json:14: events[2].timing: unknown value "rase"; did you mean "race"?`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Diagnostic {
    pub(crate) file: String,
    pub(crate) line: Option<usize>,
    pub(crate) place: FieldPath,
    pub(crate) cause: String,
}

impl Diagnostic {
    pub(crate) fn new(file: impl fmt::Display, line: Option<usize>, cause: impl Into<String>) -> Self {
        Self { file: file.to_string(), line, place: FieldPath::default(), cause: cause.into() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if !self.place.is_empty() {
            let place = self.place.to_string();
            write!(f, ": {}", place.strip_prefix('.').unwrap_or(&place))?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl std::error::Error for Diagnostic {}

/// What is wrong inside a document. It starts at the value that is wrong, and each caller adds its part of the place.
#[derive(Debug)]
pub(crate) struct FieldError {
    pub(crate) place: Vec<Step>,
    pub(crate) cause: String,
}

impl FieldError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { place: Vec::new(), cause: cause.into() }
    }

    /// An error in the field at a dotted path.
    pub(crate) fn at(path: &str, cause: impl Into<String>) -> Self {
        Self { place: FieldPath::of_fields(path).to_vec(), cause: cause.into() }
    }

    pub(crate) fn in_field(mut self, name: &str) -> Self {
        self.place.insert(0, Step::Field(name.into()));
        self
    }

    pub(crate) fn in_item(mut self, index: usize) -> Self {
        self.place.insert(0, Step::Index(index));
        self
    }
}

/// Converts each item of the list in `field`, and places the first error.
pub(crate) fn each_in<T, U>(
    field: &str,
    items: impl IntoIterator<Item = T>,
    mut convert: impl FnMut(T) -> Result<U, FieldError>,
) -> Result<Vec<U>, FieldError> {
    let placed = |(index, item)| convert(item).map_err(|error| error.in_item(index).in_field(field));
    items.into_iter().enumerate().map(placed).collect()
}
