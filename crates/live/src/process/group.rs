//! One start of the command: its output, and an end that leaves no process behind.

use std::collections::{BTreeSet, VecDeque};
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::activity;

const GRACE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);
const TAIL_BYTES: usize = 1000;

/// The groups of all the commands that are running, and of their watchdogs. Any other child of ours is a stray.
static GROUPS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// A process group, which ends when this is dropped.
pub(super) struct ProcessGroup {
    leader: Child,
    watchdog: Option<Child>,
    tail: Receiver<Vec<u8>>,
    is_stopped: bool,
}

impl ProcessGroup {
    pub(super) fn start(mut command: Command, is_muted: bool) -> io::Result<Self> {
        // Whatever leaves the group, as a daemon does, becomes our child once its parent is gone.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let (output, writer) = io::pipe()?;
        command.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (tail_sender, tail) = channel();
        let leader = spawn_group(&mut command)?;
        let mut process = Self { leader, watchdog: None, tail, is_stopped: false };
        std::thread::spawn(move || tail_sender.send(relay(output, is_muted)));
        // Its input closes even if we are killed outright.
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", r#"read -r _; kill -s KILL -- "-$0""#, &process.leader.id().to_string()]).process_group(0);
        process.watchdog =
            Some(spawn_group(watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()))?);
        Ok(process)
    }

    pub(super) fn id(&self) -> u32 {
        self.leader.id()
    }

    pub(super) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.leader.try_wait().ok().flatten()
    }

    pub(super) fn kill(&self) {
        // An error means only that there is nothing left to end.
        let _ = process::kill_process_group(Pid::from_child(&self.leader), Signal::KILL);
    }

    /// Ends every process, and returns the last of their output.
    pub(super) fn stop(mut self) -> String {
        self.end();
        String::from_utf8_lossy(&self.tail.recv_timeout(Duration::from_secs(1)).unwrap_or_default()).trim().into()
    }

    /// An error here means only that there is nothing left to end.
    fn end(&mut self) {
        if std::mem::replace(&mut self.is_stopped, true) {
            return;
        }
        let (group, asked) = (Pid::from_child(&self.leader), Instant::now());
        let _ = process::kill_process_group(group, Signal::TERM);
        while asked.elapsed() < GRACE && !self.has_ended(group) {
            std::thread::sleep(POLL);
        }
        self.kill();
        let mut groups = GROUPS.lock().unwrap_or_else(PoisonError::into_inner);
        for child in [&mut self.leader].into_iter().chain(&mut self.watchdog) {
            let _ = child.kill().and_then(|()| child.wait());
            groups.remove(&child.id());
        }
        while let Some(stray) = activity::own_child_outside(&groups) {
            if process::kill_process(stray, Signal::KILL)
                .and_then(|()| process::waitpid(Some(stray), WaitOptions::empty()))
                .is_err()
            {
                break;
            }
        }
    }

    fn has_ended(&mut self, group: Pid) -> bool {
        self.exit_status().is_some() && {
            while let Ok(Some(_)) = process::waitpgid(group, WaitOptions::NOHANG) {}
            process::test_kill_process_group(group).is_err()
        }
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        self.end();
    }
}

/// `command` must lead a group of its own.
fn spawn_group(command: &mut Command) -> io::Result<Child> {
    let mut groups = GROUPS.lock().unwrap_or_else(PoisonError::into_inner);
    let child = command.spawn()?;
    groups.insert(child.id());
    Ok(child)
}

/// Copies the output to standard error unless it is muted, and returns its end.
fn relay(mut output: impl Read, is_muted: bool) -> Vec<u8> {
    let (mut buffer, mut tail) = ([0; 8192], VecDeque::new());
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        // The command must not block because nobody reads us.
        if !is_muted {
            let _ = io::stderr().write_all(&buffer[..count]);
        }
        tail.extend(&buffer[..count]);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
    }
    tail.into()
}
