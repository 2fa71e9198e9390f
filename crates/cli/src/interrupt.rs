//! The signals that ask a long command to stop.

use std::ffi::c_int;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use signal_hook::consts::TERM_SIGNALS;

use crate::error::Error;

/// Once there is one, those signals no longer end the process.
pub(crate) struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    pub(crate) fn catch() -> Result<Self, Error> {
        let flag = Arc::default();
        for signal in TERM_SIGNALS.iter().copied().chain(hangup()) {
            signal_hook::flag::register(signal, Arc::clone(&flag)).map_err(Error::Signals)?;
        }
        Ok(Self(flag))
    }

    pub(crate) fn flag(&self) -> Arc<AtomicBool> {
        Arc::clone(&self.0)
    }

    pub(crate) fn has_come(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// SIGHUP, unless it is being ignored, as under `nohup`. Asking the system takes unsafe code, but a child inherits the answer.
#[cfg(unix)]
fn hangup() -> Option<c_int> {
    let child = std::process::Command::new("/bin/sh").args(["-c", "kill -s HUP $$"]).output();
    let is_ignored = child.is_ok_and(|child| child.status.success());
    (!is_ignored).then_some(signal_hook::consts::SIGHUP)
}

#[cfg(not(unix))]
fn hangup() -> Option<c_int> {
    None
}
