//! Measures `sim audit` on a large log, beside `jq`.

use std::fs::File;
use std::io::{BufWriter, Write, read_to_string};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use flate2::read::GzDecoder;
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use super::process::{Cost, measure};

const RECORDED: &[u8] = include_bytes!("../../../../tests/fixtures/faults.jsonl.gz");
const GIGABYTE: usize = 1_000_000_000;
const MOST_MEGABYTES: f64 = 300.0;
const MOST_GROWTH: f64 = 12.0;

pub(super) fn run(sim: &Path) -> Result<()> {
    let recorded = read_to_string(GzDecoder::new(RECORDED))?;
    let unjudged = Regex::new(r#""verb":"(get|list|watch)"|"objectRef":\{"resource":"(events|leases)""#)?;
    let all: Vec<_> = recorded.lines().collect();
    let judged: Vec<_> = recorded.lines().filter(|line| !unjudged.is_match(line)).collect();

    let mut is_met = true;
    for (mix, lines) in [("as recorded", all), ("judged writes only", judged)] {
        // The system's temporary folder may be in memory.
        let folder = tempfile::tempdir_in(sim.with_file_name("."))?;
        let log = folder.path().join("audit.log");
        repeat(&lines, GIGABYTE / 10, &log)?;
        let small = audit(sim, folder.path(), "small.db")?;
        repeat(&lines, GIGABYTE, &log)?;
        let large = audit(sim, folder.path(), "large.db")?;
        let jq = measure(Command::new("jq").args(["-c", ".verb"]).arg(&log), 0)?;
        let growth = large.time.div_duration_f64(small.time);
        println!(
            "1 GB of audit log, {mix}: {:.1?} and {:.0} MB, against {:.1?} for jq; {growth:.1} times as long as a tenth",
            large.time, large.megabytes, jq.time
        );
        is_met &= large.time <= jq.time / 2 && large.megabytes < MOST_MEGABYTES && growth <= MOST_GROWTH;
    }
    ensure!(
        is_met,
        "a log must be judged in half the time that jq reads it, in {MOST_MEGABYTES} MB, and in linear time"
    );
    Ok(())
}

/// `script` gives it a terminal, so that it draws its progress.
fn audit(sim: &Path, folder: &Path, journal: &str) -> Result<Cost> {
    let mut command = Command::new("script");
    command.args(["--quiet", "--return", "--command", r#"exec "$SIM" audit audit.log --db "$JOURNAL""#, "screen"]);
    command.current_dir(folder).env("SIM", sim.canonicalize()?).env("JOURNAL", journal).env("TERM", "xterm");
    let cost = measure(&mut command, 1)?;
    let screen = std::fs::read_to_string(folder.join("screen"))?;
    ensure!(["reading", "judging", "hot-loop"].iter().all(|word| screen.contains(word)), "sim showed: {screen}");
    Ok(cost)
}

/// Each round comes a minute later, with IDs and versions of its own, so that the journal can share little.
fn repeat(lines: &[&str], bytes: usize, file: &Path) -> Result<()> {
    let varying = Regex::new(r#""(auditID|resourceVersion|stageTimestamp)":"([^"]+)""#)?;
    let (mut out, mut written) = (BufWriter::new(File::create(file)?), 0);
    for (round, line) in (1..).flat_map(|round| lines.iter().map(move |line| (round, line))) {
        let line = varying.replace_all(line, |found: &Captures| match found[2].parse::<Timestamp>() {
            Ok(time) => format!(r#""{}":"{:.6}""#, &found[1], time + SignedDuration::from_mins(round)),
            Err(_) => format!(r#""{}":"{round}{}""#, &found[1], &found[2]),
        });
        writeln!(out, "{line}")?;
        written += line.len() + 1;
        if written >= bytes {
            break;
        }
    }
    Ok(out.into_inner()?.sync_all()?)
}
