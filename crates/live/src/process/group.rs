//! One start of the command: its output, and an end that leaves no process behind.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::activity;
use super::output::Output;

const GRACE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(5);

/// The groups of all the commands that are running, and of their watchdogs. Any other child of ours is a stray.
static GROUPS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());

/// A process group, which ends when this is dropped.
pub(super) struct ProcessGroup {
    leader: Child,
    watchdog: Option<Child>,
    /// Gets a message when all output has been read.
    output_ended: Receiver<()>,
    is_stopped: bool,
}

impl ProcessGroup {
    pub(super) fn start(mut command: Command, is_muted: bool, kept: Arc<Mutex<Output>>) -> io::Result<Self> {
        // Whatever leaves the group, as a daemon does, becomes our child once its parent is gone.
        #[cfg(target_os = "linux")]
        process::set_child_subreaper(Some(process::getpid()))?;
        let (output, writer) = io::pipe()?;
        command.process_group(0).stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let (sender, output_ended) = channel();
        let leader = spawn_group(&mut command)?;
        let mut process = Self { leader, watchdog: None, output_ended, is_stopped: false };
        std::thread::spawn(move || {
            relay(output, is_muted, &kept);
            sender.send(())
        });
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

    /// Ends every process, and waits for the last of their output.
    pub(super) fn stop(mut self) {
        self.end();
        let _may_be_held_open = self.output_ended.recv_timeout(Duration::from_secs(1));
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

/// Copies the output to standard error unless it is muted.
fn relay(mut output: impl Read, is_muted: bool, kept: &Mutex<Output>) {
    let mut buffer = [0; 8192];
    let kept = || kept.lock().unwrap_or_else(PoisonError::into_inner);
    while let Ok(count @ 1..) = output.read(&mut buffer) {
        // The command must not block because nobody reads us.
        if !is_muted {
            let _ = io::stderr().write_all(&buffer[..count]);
        }
        kept().add(&buffer[..count]);
    }
    kept().end_line();
}
