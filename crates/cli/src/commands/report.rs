//! `sim report`.

use std::fs::File;
use std::io::{self, BufWriter, Read};
use std::path::{Path, PathBuf};

use crate::error::Error;
use crate::html::{self, Data};
use crate::options::Reading;
use crate::{Outcome, output_file, report};

/// Write one self-contained HTML page from a journal
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Write the page to this file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,

    #[command(flatten)]
    reading: Reading,
}

const SQLITE_HEADER: &[u8] = b"SQLite format 3\0";

pub(crate) fn run(Arguments { out, reading }: &Arguments) -> Result<Outcome, Error> {
    let unwritable = |error| Error::Unwritable(out.clone(), error);
    let reader = reading.open()?;
    let path = destination(out, &reading.db).map_err(unwritable)?;
    let data = Data::read(&reader, reading.show_secrets, report::journal_flag(&reading.db).unwrap_or_default())?;
    save(&data, &path, reading.show_secrets).map_err(unwritable)?;
    Ok(Outcome::Passed)
}

/// The file to replace, with links followed. It is never a journal, a folder or a device.
fn destination(out: &Path, journal: &Path) -> io::Result<PathBuf> {
    if out == Path::new("-") {
        return Err(io::Error::other("the page cannot go to standard output; give --out a file"));
    }
    if !out.try_exists()? {
        return Ok(out.into());
    }
    if !out.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let path = out.canonicalize()?;
    let mut header = Vec::new();
    File::open(&path)?.take(SQLITE_HEADER.len() as u64).read_to_end(&mut header)?;
    if header == SQLITE_HEADER || path == journal.canonicalize()? {
        return Err(io::Error::other("it is a journal or another database; give --out a different file"));
    }
    Ok(path)
}

fn save(data: &Data, path: &Path, holds_secrets: bool) -> io::Result<()> {
    let mut file = BufWriter::new(output_file::create(path, holds_secrets)?);
    html::write(data, &mut file)?;
    file.into_inner()?.commit()
}
