//! Lays out a [`Report`] in each format. Nothing here decides what is in it, or whether it has passed.

mod hint;
mod json;
mod junit;
mod markdown;
mod page;
pub(crate) mod phrases;
mod search_phrases;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use hint::journal_flag;
pub(crate) use json::{JSON_VERSION, JsonObject};
pub(crate) use page::{Column, Page};
use reconcile_sim_report::Report;
#[cfg(unix)]
pub(crate) use text::suite::render as of_suite;

use crate::error::Error;
use crate::options::{Printing, ReportFormat};
use crate::{Outcome, terminal};

/// Prints the report, and gives its verdict.
pub(crate) fn print(report: &Report, Printing { format, verbose }: Printing) -> Result<Outcome, Error> {
    match format {
        ReportFormat::Text => terminal::print(&text::render(report, verbose))?,
        ReportFormat::Json => terminal::print_json(&json::Document::new(report))?,
        ReportFormat::Junit => terminal::print(&junit::render(report))?,
        ReportFormat::Markdown => terminal::print(&markdown::render(report))?,
    }
    Ok(if report.has_passed() { Outcome::Passed } else { Outcome::Failed })
}
