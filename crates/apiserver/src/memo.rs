//! Remembers what a text compiles to, for every server in the process.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

/// Past this it starts afresh, so that a server which lives long does not grow for ever.
const MAX_ENTRIES: usize = 4096;

pub(crate) struct Memo<T> {
    compile: fn(&str) -> T,
    compiled: RwLock<BTreeMap<String, Arc<T>>>,
}

impl<T> Memo<T> {
    pub(crate) const fn new(compile: fn(&str) -> T) -> Self {
        Self { compile, compiled: RwLock::new(BTreeMap::new()) }
    }

    pub(crate) fn get(&self, text: &str) -> Arc<T> {
        if let Some(known) = self.compiled.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return Arc::clone(known);
        }
        let fresh = Arc::new((self.compile)(text));
        let mut compiled = self.compiled.write().unwrap_or_else(PoisonError::into_inner);
        if compiled.len() >= MAX_ENTRIES {
            compiled.clear();
        }
        compiled.insert(text.to_owned(), Arc::clone(&fresh));
        fresh
    }
}
