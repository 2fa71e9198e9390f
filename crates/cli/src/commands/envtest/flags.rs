//! The flags that a stand-in is given. Each that is heeded is taken out, so that the rest can be reported.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::str::FromStr;

use crate::error::Error;

pub(super) struct Flags(BTreeMap<String, Vec<String>>);

impl Flags {
    /// Reads `--name=value`, `--name value` and a bare `--name`, which is true.
    pub(super) fn parse(words: &[OsString]) -> Self {
        let mut flags = BTreeMap::<_, Vec<_>>::new();
        let mut words = words.iter().map(|word| word.to_string_lossy().into_owned()).peekable();
        while let Some(word) = words.next() {
            let (name, value) = match word.split_once('=') {
                Some((name, value)) => (name, value.to_owned()),
                None => (word.as_str(), words.next_if(|next| !next.starts_with('-')).unwrap_or("true".into())),
            };
            flags.entry(name.trim_start_matches('-').to_owned()).or_default().push(value);
        }
        Self(flags)
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The last value.
    pub(super) fn take<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>, Error> {
        let value = self.0.remove(name).and_then(|mut values| values.pop()).filter(|value| !value.is_empty());
        value.map(|value| value.parse().map_err(|why| bad(name, &value, why))).transpose()
    }

    /// Every value, each of which may be a list with commas.
    pub(super) fn take_list(&mut self, name: &str) -> Vec<String> {
        let values = self.0.remove(name).unwrap_or_default();
        values.iter().flat_map(|value| value.split(',')).filter(|item| !item.is_empty()).map(Into::into).collect()
    }

    pub(super) fn left(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

pub(super) fn bad(name: &str, value: &str, why: impl Display) -> Error {
    Error::Run(format!("--{name}={value}: {why}"))
}
