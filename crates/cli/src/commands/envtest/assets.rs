//! The folder that `KUBEBUILDER_ASSETS` names.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use crate::error::Error;
use crate::options::Recording;

const HEADER: &[u8] = b"#!/bin/sh\n# Written by `sim envtest`.\n";
const PROGRAMS: [&str; 2] = ["etcd", "kube-apiserver"];

pub(super) fn write(folder: &Path, recording: &Recording, keeps_default_journal: bool) -> Result<(), Error> {
    if let Some(path) = PROGRAMS.iter().map(|program| folder.join(program)).find(|path| is_foreign(path)) {
        return Err(Error::Run(format!(
            "{}: it exists, and sim did not write it; name another folder",
            path.display()
        )));
    }
    let write_all = || {
        fs::create_dir_all(folder)?;
        let flags = recording.words(keeps_default_journal)?;
        PROGRAMS.iter().try_for_each(|program| write_script(folder, program, &flags))?;
        link_kubectl(folder)
    };
    write_all().map_err(|error| Error::Unwritable(folder.into(), error))
}

/// The folder may be the one that holds the real programs.
fn is_foreign(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    let is_ours = fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == HEADER;
    path.symlink_metadata().is_ok() && !is_ours
}

fn write_script(folder: &Path, program: &str, flags: &[OsString]) -> io::Result<()> {
    let sim = std::env::current_exe()?;
    let start = [sim.as_os_str(), "envtest".as_ref(), "--stand-in".as_ref(), program.as_ref()];
    let words = start.into_iter().chain(flags.iter().map(OsString::as_os_str)).map(OsStrExt::as_bytes);
    let command = shlex::bytes::try_join(words).map_err(io::Error::other)?;
    let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempfile_in(folder)?;
    file.write_all(&[HEADER, b"exec ", &command, b" -- \"$@\"\n"].concat())?;
    Ok(file.persist(folder.join(program)).map(drop)?)
}

/// A few suites run the kubectl that comes with the real programs.
fn link_kubectl(folder: &Path) -> io::Result<()> {
    let (link, path) = (folder.join("kubectl"), std::env::var_os("PATH").unwrap_or_default());
    let found = std::env::split_paths(&path).map(|folder| folder.join("kubectl")).find(|program| program.is_file());
    match found.filter(|_| link.symlink_metadata().is_err()) {
        Some(program) => symlink(std::path::absolute(program)?, link),
        None => Ok(()),
    }
}
