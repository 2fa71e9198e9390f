//! SIGKILL at random moments. `KILLS` sets how many, and `SEED` the choices; the scheduler has a say too.

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;

use super::scene::{ROLLBACK, Running, Scene, Victim, WRITE_AHEAD_LOG};

#[derive(Debug, Default)]
struct Tally {
    kills: usize,
    /// The next two leave these out, since the side files might be the other writer's.
    beside_a_writer: usize,
    left_a_write_ahead_log: usize,
    while_making_the_journal: usize,
    left_unfinished: usize,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// The sizes of the rollback file, which is used while the journal is made, and of the write-ahead log.
fn side_files(scene: &Scene) -> [u64; 2] {
    [ROLLBACK, WRITE_AHEAD_LOG].map(|name| scene.sandbox.path(name).metadata().map_or(0, |file| file.len()))
}

/// Writing is a small part of a command's time, so two kills in three wait until a side file has grown or gone.
fn await_moment(scene: &Scene, victim: Victim, running: &Running, rng: &mut Rng) {
    if rng.usize(..3) == 0 {
        return std::thread::sleep(scene.duration(victim).mul_f64(rng.f64()));
    }
    for _ in 0..rng.usize(1..=if victim == Victim::Serve { 4 } else { 2 }) {
        let sizes = side_files(scene);
        while side_files(scene) == sizes && !running.has_ended() {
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
    let [rollback, write_ahead_log] = if has_company { [0, 0] } else { side_files(scene) };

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
        tally.left_a_write_ahead_log += usize::from(write_ahead_log > 0);
        tally.while_making_the_journal += usize::from(rollback > 0);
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
