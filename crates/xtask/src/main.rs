//! Maintainers' tools. Each starts a throw-away kube-apiserver and etcd from `PATH`, on loopback.

mod bench;
mod differential;
mod real;
mod schema;

use clap::Parser;

#[derive(Parser)]
enum Task {
    /// Measure `sim` beside the real server, from the root of the repository.
    Bench(bench::Arguments),
    /// Send generated requests to the real server and the fake, and compare their answers.
    Differential(differential::Arguments),
    /// Print the schema table of the kube-apiserver on PATH.
    Schema,
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Differential(arguments) => differential::run(&arguments),
        Task::Schema => schema::print(),
    }
}
