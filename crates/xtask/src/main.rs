//! Maintainers' tools. Most start a throw-away kube-apiserver and etcd from `PATH`, on loopback.

mod bench;
mod cross_check;
mod differential;
mod real;
mod requests;
mod roles;
mod schema;
mod win_rate;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Measure `sim` beside the real server, from the root of the repository.
    Bench(bench::Arguments),
    /// Play histories under every strategy on the real server and the fake, and compare the runs.
    CrossCheck(cross_check::Arguments),
    /// Send generated requests to the real server and the fake, and compare their answers.
    Differential(differential::Arguments),
    /// Print the default roles of the kube-apiserver on PATH.
    Roles,
    /// Print the schema table of the kube-apiserver on PATH.
    Schema,
    /// Count the generated histories that `converge` is clean on. It needs no server.
    WinRate(win_rate::Arguments),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(arguments) => bench::run(&arguments),
        Task::CrossCheck(arguments) => cross_check::run(&arguments),
        Task::Differential(arguments) => differential::run(&arguments),
        Task::Roles => roles::print(),
        Task::Schema => schema::print(),
        Task::WinRate(arguments) => win_rate::run(&arguments),
    }
}
