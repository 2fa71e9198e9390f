//! What the writes of one envtest suite show. A test and its operator are one program, and so one writer.

use reconcile_sim_report::wording::counted;
use reconcile_sim_report::{JudgedRun, Report};
use reconcile_sim_simulator::WriteCounts;

use super::writers::{Detail, cause};
use crate::report::hint::explain_command;
use crate::report::page::Page;
use crate::terminal::{ODD, PLAIN, STRONG};

const MOST_CAUSES: usize = 5;
const DETAIL: Detail = Detail { most_objects: 2, most_fields: 4, has_times: false };

pub(crate) fn render(report: &Report, warnings: &[String]) -> String {
    let mut page = Page::default();
    let total = |count: fn(&WriteCounts) -> usize| report.runs().map(|run| count(&run.counts)).sum::<usize>();
    let causes: Vec<_> = report.runs().flat_map(JudgedRun::causes).collect();
    let (writes, no_ops, refused) = (total(|it| it.writes), total(|it| it.no_ops), total(|it| it.refused));
    let found = match causes.len() {
        0 => String::new(),
        count => format!(" {} of waste, perhaps the test's own:", counted(count, "cause")),
    };
    page.item(
        STRONG,
        &format!("sim envtest: {}: ", report.inputs[0].name),
        &format!("{}, {no_ops} with no effect, {refused} refused.{found}", counted(writes, "write")),
    );
    causes.iter().take(MOST_CAUSES).for_each(|it| cause(&mut page, it, None, DETAIL));
    if causes.len() > MOST_CAUSES {
        page.item(PLAIN, "", &format!("and {}", counted(causes.len() - MOST_CAUSES, "more cause")));
    }
    warnings.iter().for_each(|warning| page.item(ODD.bold(), "warning: ", warning));
    page.hint(explain_command(report));
    page.finish()
}
