//! What Linux says of running processes. Other systems have no `/proc`, and so show none.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::process::{self, Pid};

/// Finding a group's members means listing every process, so it is done only this often.
const RESCAN: Duration = Duration::from_millis(250);

/// The processes of one group.
pub(super) struct Members {
    group: u32,
    folders: Vec<PathBuf>,
    /// A process is born into the group, so these need not be read again.
    outsiders: HashSet<PathBuf>,
    scanned: Option<Instant>,
}

impl Members {
    pub(super) fn of(group: u32) -> Self {
        Self { group, folders: Vec::new(), outsiders: HashSet::new(), scanned: None }
    }

    /// Whether any of their threads is on a core, or waits for one or for a disk.
    pub(super) fn is_any_running(&mut self) -> bool {
        if self.scanned.is_none_or(|time| time.elapsed() >= RESCAN) {
            self.scan();
        }
        let mut threads = self.folders.iter().flat_map(|folder| entries(&folder.join("task")));
        threads.any(|thread| Stat::read(&thread).is_some_and(|stat| matches!(stat.state, 'R' | 'D')))
    }

    fn scan(&mut self) {
        let (members, outsiders): (Vec<_>, Vec<_>) = processes().partition(|folder| {
            !self.outsiders.contains(folder) && Stat::read(folder).is_some_and(|stat| stat.group == self.group)
        });
        (self.folders, self.outsiders, self.scanned) = (members, outsiders.into_iter().collect(), Some(Instant::now()));
    }
}

/// Whether anything in this process's network has tried to reach an address that it has no route to. See proc_pid_net(5).
pub(super) fn has_missed_a_route(process: u32) -> bool {
    let counters = std::fs::read_to_string(format!("/proc/{process}/net/snmp")).unwrap_or_default();
    let mut rows = counters.lines().filter_map(|line| line.strip_prefix("Ip: ")).map(str::split_whitespace);
    let Some((names, counts)) = rows.next().zip(rows.next()) else { return false };
    names.zip(counts).any(|(name, count)| name == "OutNoRoutes" && count != "0")
}

/// A child of this process that is in none of these groups.
pub(super) fn own_child_outside(groups: &BTreeSet<u32>) -> Option<Pid> {
    let own = process::getpid().as_raw_pid();
    let mut all = processes().filter_map(|folder| Stat::read(&folder));
    let stat = all.find(|stat| stat.parent == own && !groups.contains(&stat.group))?;
    Pid::from_raw(stat.id)
}

/// The first fields of a `stat` file, as in proc_pid_stat(5).
struct Stat {
    id: i32,
    state: char,
    parent: i32,
    group: u32,
}

impl Stat {
    fn read(folder: &Path) -> Option<Self> {
        // One read gives these, and this runs for every thread many times a second.
        let mut start = [0; 128];
        let length = File::open(folder.join("stat")).ok()?.read(&mut start).ok()?;
        let text = String::from_utf8_lossy(&start[..length]);
        let id = text.split_once(' ')?.0.parse().ok()?;
        // The name comes next, and may hold anything.
        let mut fields = text.rsplit_once(')')?.1.split_whitespace();
        let state = fields.next()?.parse().ok()?;
        Some(Self { id, state, parent: fields.next()?.parse().ok()?, group: fields.next()?.parse().ok()? })
    }
}

fn processes() -> impl Iterator<Item = PathBuf> {
    let is_process =
        |folder: &PathBuf| folder.file_name().and_then(|name| name.to_str()?.parse::<u32>().ok()).is_some();
    entries(Path::new("/proc")).filter(is_process)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}
