//! Pointing from a report to `sim explain`.

use reconcile_sim_journal::DEFAULT_PATH;
use reconcile_sim_report::Report;

/// The command that explains the report's worst finding, quoted for a shell. There is none if the runs were not kept.
pub(super) fn explain_command(report: &Report) -> Option<String> {
    let journal = report.journal.as_deref()?;
    let id = report.first_to_explain()?.id.as_deref()?;
    if journal == DEFAULT_PATH {
        return Some(format!("sim explain {id}"));
    }
    let path = journal.to_string_lossy();
    let separator = if path.starts_with('-') { '=' } else { ' ' };
    Some(format!("sim explain {id} --db{separator}{}", shlex::try_quote(&path).ok()?))
}
