//! What each suite's server has to say. envtest hides a server's output, so it goes through a file to `sim envtest`.

use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::POLL;
use crate::error::Error;
use crate::terminal;

/// The variable that names the folder.
pub(super) const FOLDER: &str = "SIM_ENVTEST_SUMMARIES";
const EXTENSION: &str = "summary";

/// A server that its suite did not stop needs a moment to notice, and to judge.
const PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Summary {
    /// The last two parts of the suite's folder, which is where `go test` runs it.
    pub(super) suite: String,
    /// It is locked until this process ends, however that happens.
    file: Option<(File, PathBuf)>,
}

impl Summary {
    pub(super) fn open() -> Result<Self, Error> {
        let here = std::env::current_dir().unwrap_or_default();
        let parts: Vec<_> = here.iter().map(|part| part.to_string_lossy()).filter(|part| part != "/").collect();
        let suite = parts[parts.len().saturating_sub(2)..].join("/");
        let Some(folder) = std::env::var_os(FOLDER) else { return Ok(Self { suite, file: None }) };
        let name = format!("{}-{}.{EXTENSION}", jiff::Timestamp::now().as_microsecond(), std::process::id());
        let path = Path::new(&folder).join(name);
        let file = File::create_new(&path).and_then(|file| file.lock().map(|()| file));
        Ok(Self { suite, file: Some((file.map_err(|error| Error::Unwritable(path.clone(), error))?, path)) })
    }

    /// Leaves the report, or why there is none.
    pub(super) fn finish(self, report: Result<String, Error>) -> Result<(), Error> {
        let Some((mut file, path)) = self.file else { return report.map(|text| terminal::print_aside(&text)) };
        let failure =
            |error: &Error| terminal::printable(&format!("{}: its server failed: {error}", self.suite)) + "\n";
        let written = file.write_all(report.as_ref().map_or_else(failure, Clone::clone).as_bytes());
        report.and(written.map_err(|error| Error::Unwritable(path, error)))
    }
}

/// Prints them in the order in which their servers started.
pub(super) fn print(folder: &Path) {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let mut paths: Vec<_> = entries.filter(|path| path.extension().is_some_and(|it| it == EXTENSION)).collect();
    if paths.is_empty() {
        terminal::warning(
            "the command started no API server, so nothing was judged; `go test` needs -count=1 to run again",
        );
    }
    paths.sort();
    let deadline = Instant::now() + PATIENCE;
    let is_open = |path| File::open(path).is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)));
    for path in &paths {
        while is_open(path) && Instant::now() < deadline {
            std::thread::sleep(POLL);
        }
        match fs::read_to_string(path).ok().filter(|text| !text.is_empty()) {
            Some(text) => terminal::print_aside(&text),
            None => terminal::warning("a suite's server was killed or is still running, so its writes were not judged"),
        }
    }
}
