//! Running out of room. A file size limit stands in, unless `SMALL_DISK` names a folder on a file system to fill.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::Path;

use super::scene::{Scene, Victim};

const LARGEST_DISK: usize = 16 << 20;

fn fill(ballast: &Path, room: u64) {
    let mut file = fs::File::create(ballast).unwrap();
    let error = file.write_all(&vec![1; LARGEST_DISK]).expect_err("SMALL_DISK must hold less than 16 MiB");
    assert_eq!(error.kind(), ErrorKind::StorageFull);
    file.set_len(file.metadata().unwrap().len() - room).unwrap();
}

#[test]
fn a_full_disk_loses_no_finished_run() {
    let scene = Scene::new();
    let disk = std::env::var_os("SMALL_DISK").map(|folder| tempfile::tempdir_in(folder).unwrap());
    if let Some(disk) = &disk {
        fs::remove_dir_all(scene.sandbox.path("disk")).unwrap();
        std::os::unix::fs::symlink(disk, scene.sandbox.path("disk")).unwrap();
    }
    let (ballast, old_kib) = (scene.sandbox.path("disk/ballast"), scene.sandbox.read("old.db").len() as u64 >> 10);
    let rooms = match disk {
        Some(_) => (0..160).step_by(16).flat_map(|kib| [(true, kib), (false, kib)]).collect(),
        None => vec![(true, 8), (false, 8), (false, old_kib)],
    };
    for victim in Victim::ALL {
        let (mut failures, mut tries) = (0, 0);
        for &(is_new, kib) in rooms.iter().filter(|(is_new, _)| !is_new || victim != Victim::Prune) {
            println!("{victim:?} with {kib} KiB, on a new journal: {is_new}");
            scene.reset(is_new);
            let limits = if disk.is_some() {
                fill(&ballast, kib << 10);
                String::new()
            } else {
                format!("trap '' XFSZ; ulimit -f {}", kib * 2)
            };
            let (ending, stderr) = scene.start(victim, &limits).wait();
            if !matches!(ending.code(), Some(0 | 1)) {
                assert_eq!(ending.code(), Some(2), "{stderr}");
                assert!(["cannot be", "could not be shrunk"].iter().any(|it| stderr.contains(it)), "{stderr}");
                failures += usize::from(stderr.contains("j.db: "));
            }
            tries += 1;
            if disk.is_some() {
                scene.assert_readable();
                fs::remove_file(&ballast).unwrap();
            }
            scene.assert_readable();
            scene.assert_writable();
            scene.assert_nothing_lost(victim, is_new, ending, 1);
        }
        println!("{victim:?}: the journal ran out of room in {failures} of {tries} tries");
        assert!(failures > 0);
    }
}
