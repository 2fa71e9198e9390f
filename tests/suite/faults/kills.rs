//! SIGKILL at random moments. `KILLS` sets how many, and `SEED` the choices; the scheduler has a say too.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::time::Duration;

use fastrand::Rng;

use super::scene::{ROLLBACK, Running, Scene, Victim};

/// How far a transaction has come, by its rollback file.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Progress {
    None,
    Begun,
    /// The journal itself is being overwritten, and the next process must undo that.
    Hot,
}

#[derive(Debug, Default)]
struct Tally {
    kills: usize,
    /// The next three leave these out, since the rollback file might be the other writer's.
    beside_a_writer: usize,
    in_a_write: usize,
    left_hot: usize,
    while_making_the_journal: usize,
    left_unfinished: usize,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

fn progress(scene: &Scene) -> Progress {
    let mut first = [0];
    match File::open(scene.sandbox.path(ROLLBACK)).and_then(|mut file| file.read_exact(&mut first)) {
        Err(_) => Progress::None,
        Ok(()) if first == [0] => Progress::Begun,
        Ok(()) => Progress::Hot,
    }
}

/// Writing is a small part of a command's time, so two kills in three wait for one of its transactions.
fn await_moment(scene: &Scene, victim: Victim, running: &Running, rng: &mut Rng) {
    let Some(aim) = [None, Some(Progress::Begun), Some(Progress::Hot)][rng.usize(..3)] else {
        return std::thread::sleep(scene.duration(victim).mul_f64(rng.f64()));
    };
    let transaction = rng.usize(1..=if victim == Victim::Serve { 4 } else { 2 });
    for is_awaited in [false, true].repeat(transaction) {
        while (progress(scene) >= aim) != is_awaited && !running.has_ended() {
            std::thread::sleep(Duration::from_micros(50));
        }
    }
    std::thread::sleep(Duration::from_micros(rng.u64(..500)));
}

/// A command that ends before its kill is checked too, but not counted.
fn strike(scene: &Scene, victim: Victim, rng: &mut Rng, tally: &mut Tally) {
    let [is_new, has_company] = [3, 6].map(|odds| rng.u8(..odds) == 0 && victim != Victim::Prune);
    scene.reset(is_new);
    let other = has_company.then(|| scene.start_other());
    let mut running = scene.start(victim, "");
    await_moment(scene, victim, &running, rng);
    running.kill();
    let (ending, stderr) = running.wait();
    assert!(matches!(ending.code(), None | Some(0 | 1)), "{stderr}");
    assert!(other.is_none_or(|mut other| other.wait().unwrap().success()));
    let left = if has_company { Progress::None } else { progress(scene) };
    // The rollback file's header gives the size that the journal had.
    let was_empty = left > Progress::None && scene.sandbox.read(ROLLBACK).get(16..20) == Some(&[0; 4]);

    // Whichever comes first has to clean up.
    if rng.bool() {
        scene.assert_readable();
    }
    scene.assert_writable();
    scene.assert_readable();
    let is_unfinished = scene.assert_nothing_lost(victim, is_new, ending, 1 + usize::from(has_company));
    if ending.code().is_none() {
        tally.kills += 1;
        tally.beside_a_writer += usize::from(has_company);
        tally.in_a_write += usize::from(left > Progress::None);
        tally.left_hot += usize::from(left == Progress::Hot);
        tally.while_making_the_journal += usize::from(was_empty);
        tally.left_unfinished += usize::from(is_unfinished);
    }
}

#[test]
fn no_kill_loses_a_finished_run() {
    let (scene, seed) = (Scene::new(), setting("SEED", 1));
    let mut tallies = BTreeMap::<_, Tally>::new();
    let mut seeds = Rng::with_seed(seed);
    for (kill, victim) in (0..setting("KILLS", 10)).zip(Victim::ALL.into_iter().cycle()) {
        println!("seed {seed}, kill {kill}: {victim:?}");
        let (tally, mut rng) = (tallies.entry(victim).or_default(), seeds.fork());
        let before = tally.kills;
        while tally.kills == before {
            strike(&scene, victim, &mut rng, tally);
        }
    }
    tallies.iter().for_each(|(victim, tally)| println!("{victim:?}: {tally:?}"));
}
