//! Pointing from a report to `sim explain`.

use std::path::Path;

use reconcile_sim_journal::DEFAULT_PATH;

/// The command that tells a finding's story, quoted for a shell. There is none if the runs were not kept.
pub(super) fn command(id: Option<&str>, journal: Option<&Path>) -> Option<String> {
    let (id, journal) = (id?, journal?);
    if journal == DEFAULT_PATH {
        return Some(format!("sim explain {id}"));
    }
    let path = journal.to_string_lossy();
    let separator = if path.starts_with('-') { '=' } else { ' ' };
    Some(format!("sim explain {id} --db{separator}{}", shlex::try_quote(&path).ok()?))
}
