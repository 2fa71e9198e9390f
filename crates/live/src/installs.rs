//! Fresh installs that later sessions can use again, since most histories of other writers and faults end in the same inputs.

use std::collections::VecDeque;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use reconcile_sim_apiserver::Request;
use reconcile_sim_simulator::judge::Install;

const MOST_KEPT: usize = 16;

/// The final inputs, and what the operator made of them.
type Entry = (Vec<Request>, Arc<Install>);

/// Those that were used last. Clones share them, and must be used with the same operator and number of nudges.
#[derive(Clone, Default)]
pub struct FreshInstalls(Arc<Mutex<VecDeque<Entry>>>);

impl FreshInstalls {
    pub(crate) fn get(&self, inputs: &[Request]) -> Option<Arc<Install>> {
        let mut entries = self.lock();
        let position = entries.iter().position(|(known, _)| known == inputs)?;
        let entry = entries.remove(position)?;
        let install = Arc::clone(&entry.1);
        entries.push_front(entry);
        Some(install)
    }

    pub(crate) fn add(&self, inputs: Vec<Request>, install: Arc<Install>) {
        let mut entries = self.lock();
        entries.push_front((inputs, install));
        entries.truncate(MOST_KEPT);
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for FreshInstalls {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("FreshInstalls").finish_non_exhaustive()
    }
}
