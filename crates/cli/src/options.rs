//! The flags that subcommands share.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use clap::builder::RangedU64ValueParser;
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_journal::{self as journal, Journal, Reader};
use reconcile_sim_replay::{names, with_openapi};
use reconcile_sim_report::{Ignore, Known, Settings};
use reconcile_sim_simulator::{Options, Severity};

use crate::choice::StrategyChoice;
use crate::error::Error;
use crate::terminal;

/// Every reconcile is kept until its run has been judged, so a loop must not go on for as long as anyone asks.
const MOST_RECONCILES: u64 = 1000;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    /// For people
    Text,
    /// For scripts
    Json,
}

/// The formats of a command that judges.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ReportFormat {
    /// For people
    Text,
    /// For scripts
    Json,
    /// JUnit XML, for the test view of a CI system
    Junit,
    /// For a comment on a pull request
    Markdown,
}

/// The least severity that gives status 1.
#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum FailOn {
    /// Any finding
    Warning,
    /// Any finding but needless-write
    Error,
}

impl From<FailOn> for Severity {
    fn from(fail_on: FailOn) -> Self {
        match fail_on {
            FailOn::Warning => Self::Warning,
            FailOn::Error => Self::Error,
        }
    }
}

/// Which server is modelled, and where its writes are kept.
#[derive(Args)]
pub(crate) struct Recording {
    /// Append the runs to this SQLite journal; `:memory:` keeps nothing
    #[arg(long, value_name = "FILE", default_value = journal::DEFAULT_PATH)]
    db: PathBuf,

    /// The Kubernetes version to model: 1.33 to 1.37, or `latest` [default: 1.34, unless a trace names one]
    #[arg(long, env = "SIM_KUBERNETES", hide_env_values = true, value_name = "VERSION", value_parser = names::kubernetes)]
    kubernetes: Option<Kubernetes>,

    /// Add the built-in types of your own cluster, from this folder of its OpenAPI v3 files
    #[arg(long, value_name = "DIR")]
    openapi: Option<PathBuf>,
}

impl Recording {
    /// None if the flags leave it open. A command asks once.
    pub(crate) fn kubernetes(&self) -> Result<Option<Kubernetes>, Error> {
        let Some(folder) = &self.openapi else { return Ok(self.kubernetes) };
        let kubernetes = with_openapi(self.kubernetes.unwrap_or_default(), folder)?;
        terminal::warning(format_args!(
            "{} gives only types: defaults, validation and feature gates newer than Kubernetes {kubernetes} are unknown",
            folder.display()
        ));
        Ok(Some(kubernetes))
    }

    #[cfg(unix)]
    pub(crate) fn openapi(&self) -> Option<&Path> {
        self.openapi.as_deref()
    }

    /// These flags for another `sim`, which may run in another folder. The default journal is that of this folder.
    #[cfg(unix)]
    pub(crate) fn words(&self, keeps_default_journal: bool) -> std::io::Result<Vec<std::ffi::OsString>> {
        let journal =
            self.journal_path().filter(|path| keeps_default_journal || *path != Path::new(journal::DEFAULT_PATH));
        let mut words = vec!["--db".into(), journal.map_or(Ok(":memory:".into()), std::path::absolute)?.into()];
        if let Some(kubernetes) = self.kubernetes {
            words.extend(["--kubernetes".into(), kubernetes.name().into()]);
        }
        if let Some(folder) = &self.openapi {
            words.extend(["--openapi".into(), std::path::absolute(folder)?.into()]);
        }
        Ok(words)
    }

    /// None if nothing is kept.
    pub(crate) fn journal_path(&self) -> Option<&Path> {
        (self.db.as_os_str() != ":memory:").then_some(&self.db)
    }

    pub(crate) fn open_journal(&self) -> Result<Option<Journal>, journal::Error> {
        if self.db == Path::new(journal::DEFAULT_PATH) && is_in_unguarded_chart() {
            terminal::warning("add .sim/ to .helmignore, or Helm packs the journal, Secrets included, into this chart");
        }
        self.journal_path().map(Journal::open).transpose()
    }
}

fn is_in_unguarded_chart() -> bool {
    let is_ignored = |rules: Vec<u8>| String::from_utf8_lossy(&rules).lines().any(|rule| rule.contains(".sim"));
    Path::new("Chart.yaml").is_file() && !std::fs::read(".helmignore").is_ok_and(is_ignored)
}

/// Which journal is read, and how much of it is shown.
#[derive(Args)]
pub(crate) struct Reading {
    /// Read this journal
    #[arg(long, value_name = "FILE", default_value = journal::DEFAULT_PATH)]
    pub(crate) db: PathBuf,

    /// Show the values of Secrets
    #[arg(long)]
    pub(crate) show_secrets: bool,
}

impl Reading {
    pub(crate) fn open(&self) -> Result<Reader, journal::Error> {
        Reader::open(&self.db, self.show_secrets, |warning| terminal::warning(warning))
    }
}

/// How histories are played.
#[derive(Args)]
pub(crate) struct Playing {
    #[command(flatten)]
    pub(crate) choice: StrategyChoice,

    #[command(flatten)]
    pub(crate) recording: Recording,

    /// Play this many runs at once [default: one per core, or up to four for an operator that waits]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Give up on an object after this many reconciles in one event
    #[arg(long, value_name = "N", default_value_t = Options::default().max_reconciles, value_parser = reconcile_count())]
    max_reconciles: usize,
}

fn reconcile_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(Options::default().max_reconciles as u64..=MOST_RECONCILES)
}

pub(crate) fn time(text: &str) -> Result<Timestamp, &'static str> {
    text.parse().map_err(|_| "expected a date and a time with its zone, such as 2026-01-31T09:00:00Z")
}

impl Playing {
    pub(crate) fn jobs(&self) -> usize {
        self.jobs_or_per_core(1)
    }

    /// `--jobs`, or this many for each core.
    pub(crate) fn jobs_or_per_core(&self, per_core: usize) -> usize {
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        self.jobs.map_or(cores * per_core, NonZeroUsize::get)
    }

    pub(crate) fn options(&self) -> Options {
        Options { max_reconciles: self.max_reconciles, ..Options::default() }
    }
}

/// How a report is printed.
#[derive(Args, Clone, Copy)]
pub(crate) struct Printing {
    /// How to print the report
    #[arg(long, value_enum, default_value_t = ReportFormat::Text)]
    pub(crate) format: ReportFormat,

    /// Tell every cause and field, and not only what fits a screen
    #[arg(long, short)]
    pub(crate) verbose: bool,
}

/// What a report shows, and how.
#[derive(Args)]
pub(crate) struct Reporting {
    #[command(flatten)]
    pub(crate) printing: Printing,

    /// The least severity that gives status 1; every finding is reported either way
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t = FailOn::Warning)]
    pub(crate) fail_on: FailOn,

    /// Leave these findings out of the report and the exit status; repeatable
    #[arg(long, value_name = "CODE[:KIND[/NAME]][@PATH]")]
    pub(crate) ignore: Vec<Ignore>,

    /// Leave out the findings that this file lists, so that only new ones fail
    #[arg(long, value_name = "FILE")]
    pub(crate) baseline: Option<PathBuf>,

    /// Write the findings to the baseline file first
    #[arg(long, requires = "baseline")]
    pub(crate) update_baseline: bool,

    /// Show the values of Secrets
    #[arg(long)]
    pub(crate) show_secrets: bool,
}

impl Reporting {
    /// Reads the baseline. `each_must_pass` is false only where strategies are compared, and none is named.
    pub(crate) fn settings(&self, recording: &Recording, each_must_pass: bool) -> Result<Settings, Error> {
        let mut known = Known::new(self.ignore.clone());
        if let Some(baseline) = &self.baseline {
            known = known.with_baseline(baseline, self.update_baseline)?;
        }
        Ok(Settings {
            known,
            fail_on: self.fail_on.into(),
            show_secrets: self.show_secrets,
            each_must_pass,
            journal: recording.journal_path().map(Into::into),
        })
    }
}
