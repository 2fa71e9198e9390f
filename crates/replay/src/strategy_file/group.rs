//! Ending whatever a child process has started.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

/// A process group that ends with this value, or with `sim`, even if `sim` is killed and runs no destructor.
///
/// Its leader waits for the end of a pipe that only `sim` holds, and then kills the group.
pub(super) struct Group(Child);

impl Group {
    pub(super) fn around(member: &mut Command) -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read -r line; kill -s KILL 0"]).process_group(0);
        let group = Self(leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?);
        member.process_group(group.0.id().cast_signed());
        Ok(group)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        _ = self.0.wait();
    }
}
