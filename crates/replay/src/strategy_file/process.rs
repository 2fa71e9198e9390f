//! A child process that answers each line with a line, within limits of time and size.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

#[cfg(unix)]
use super::group::Group;

/// Well above the 3 MiB that the server takes, so that a body too large gets the server's own refusal.
const MAX_LINE_BYTES: usize = 16 << 20;

/// A process closes its output a moment before its exit status can be read.
const EXIT_POLLS: usize = 100;
const EXIT_POLL_INTERVAL: Duration = Duration::from_millis(5);

#[derive(Clone, PartialEq)]
pub(super) struct Program {
    pub(super) executable: String,
    pub(super) arguments: Vec<String>,
    /// Absolute. The program runs in it.
    pub(super) folder: PathBuf,
    pub(super) timeout: Duration,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("cannot start {0:?}: {1}")]
    Start(String, #[source] io::Error),
    #[error("it did not answer within {0:?}; flush after each line, or raise `timeout`")]
    Silent(Duration),
    #[error("it ended without answering ({0})")]
    Ended(ExitStatus),
    #[error("it closed its standard output without answering")]
    Closed,
    #[error("it printed a line of more than {} MiB", MAX_LINE_BYTES >> 20)]
    LongLine,
}

/// Dropping it kills the process, and on Unix whatever that has started.
pub(super) struct Process {
    child: Child,
    questions: Sender<String>,
    answers: Receiver<Vec<u8>>,
    timeout: Duration,
    #[cfg(unix)]
    _group: Group,
}

impl Process {
    pub(super) fn start(program: &Program) -> Result<Self, Error> {
        Self::spawn(program).map_err(|error| Error::Start(program.executable.clone(), error))
    }

    fn spawn(Program { executable, arguments, folder, timeout }: &Program) -> io::Result<Self> {
        let is_path = Path::new(executable).components().count() > 1;
        let mut command = Command::new(if is_path { folder.join(executable) } else { executable.into() });
        command.args(arguments).current_dir(folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        #[cfg(unix)]
        let group = Group::around(&mut command)?;
        let mut child = command.spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let ((questions, asked), (answered, answers)) = (mpsc::channel(), mpsc::channel());
        let process = Self {
            child,
            questions,
            answers,
            timeout: *timeout,
            #[cfg(unix)]
            _group: group,
        };
        thread::Builder::new().spawn(move || relay(&asked, input, output, &answered))?;
        Ok(process)
    }

    /// Sends a line, and waits for one.
    pub(super) fn ask(&mut self, line: String) -> Result<Vec<u8>, Error> {
        // If the relay has stopped, the wait below says so.
        _ = self.questions.send(line + "\n");
        match self.answers.recv_timeout(self.timeout) {
            Ok(line) if line.len() > MAX_LINE_BYTES => Err(Error::LongLine),
            Ok(line) => Ok(line),
            Err(RecvTimeoutError::Timeout) => Err(Error::Silent(self.timeout)),
            Err(RecvTimeoutError::Disconnected) => Err(self.exit_status().map_or(Error::Closed, Error::Ended)),
        }
    }

    fn exit_status(&mut self) -> Option<ExitStatus> {
        (0..EXIT_POLLS).find_map(|_| {
            thread::sleep(EXIT_POLL_INTERVAL);
            self.child.try_wait().ok().flatten()
        })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.child.kill().is_ok() {
            _ = self.child.wait();
        }
    }
}

/// Either pipe can block for ever, so both are used on a thread that nobody has to wait for.
fn relay(questions: &Receiver<String>, mut input: ChildStdin, output: ChildStdout, answers: &Sender<Vec<u8>>) {
    let mut output = BufReader::new(output);
    for question in questions {
        // What a process printed before it stopped reading says more than the broken pipe does.
        _ = input.write_all(question.as_bytes());
        let mut line = Vec::new();
        let read = output.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line);
        if !matches!(read, Ok(1..)) || answers.send(line).is_err() {
            return;
        }
    }
}
