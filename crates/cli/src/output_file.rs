//! The files that commands write for the user. The old file stays until the new one is whole.

use std::io;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

/// Starts a file that replaces `path` once it is committed.
///
/// If it `holds_secrets`, only its owner can read it, even if the old file was open to all.
#[cfg_attr(not(unix), expect(unused_variables, unused_mut, reason = "only Unix has modes"))]
pub(crate) fn create(path: &Path, holds_secrets: bool) -> io::Result<AtomicWriteFile> {
    let mut options = AtomicWriteFile::options();
    #[cfg(unix)]
    if holds_secrets {
        use std::os::unix::fs::OpenOptionsExt as _;

        use atomic_write_file::unix::OpenOptionsExt as _;
        options.preserve_mode(false).preserve_owner(false).mode(0o600);
    }
    options.open(path)
}
