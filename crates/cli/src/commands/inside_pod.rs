//! The hidden command through which `--in-pod` starts an operator.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::Outcome;
use crate::error::Error;

#[derive(clap::Parser)]
pub(crate) struct Arguments {
    folder: PathBuf,
    api_port: u16,
    webhook_ports: Vec<u16>,
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(Arguments { folder, api_port, webhook_ports, command }: &Arguments) -> Result<Outcome, Error> {
    let status = reconcile_sim_live::run_inside_pod(folder, *api_port, webhook_ports, command);
    status.map(Outcome::Exited).map_err(|error| Error::Run(format!("cannot start the command in a Pod: {error}")))
}
