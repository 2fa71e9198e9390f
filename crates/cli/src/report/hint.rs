//! Pointing from a report to `sim explain`.

use std::path::Path;

use reconcile_sim_journal::DEFAULT_PATH;
use reconcile_sim_report::Report;

/// The command that explains the report's worst finding, quoted for a shell. There is none if the runs were not kept.
pub(super) fn explain_command(report: &Report) -> Option<String> {
    let journal = report.journal.as_deref()?;
    let id = report.first_to_explain()?.id.as_deref()?;
    Some(format!("sim explain {id}{}", journal_flag(journal)?))
}

/// ` --db FILE`, quoted for a shell, or nothing for the default journal.
pub(crate) fn journal_flag(journal: &Path) -> Option<String> {
    if journal == DEFAULT_PATH {
        return Some(String::new());
    }
    let path = journal.to_string_lossy();
    let separator = if path.starts_with('-') { '=' } else { ' ' };
    Some(format!(" --db{separator}{}", shlex::try_quote(&path).ok()?))
}
