//! A running `sim serve`.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reconcile_sim_tree::json::{self, Repeats};
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::real::{Client, Process};

const START_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Served {
    pub(super) client: Client,
    process: Process,
    _home: TempDir,
}

impl Served {
    /// Returns once it has answered what the real server must answer to count as ready.
    pub(super) fn start(sim: &Path) -> Result<Self> {
        // The system's temporary folder may be in memory.
        let home = tempfile::tempdir_in(sim.with_file_name("."))?;
        let kubeconfig = home.path().join("kubeconfig");
        let mut command = Command::new(sim);
        command.args(["serve", "--kubeconfig"]).arg(&kubeconfig).arg("--db").arg(home.path().join("journal.db"));
        let mut process =
            Process(command.stderr(Stdio::null()).spawn().with_context(|| format!("cannot run {sim:?}"))?);
        let started = Instant::now();
        while !kubeconfig.exists() {
            ensure!(process.0.try_wait()?.is_none() && started.elapsed() < START_TIMEOUT, "sim serve did not start");
            std::thread::sleep(Duration::from_micros(200));
        }
        let config = json::parse(&fs::read_to_string(kubeconfig)?, Repeats::Replace)?.value;
        let client = Client::new(
            config["clusters"][0].at("cluster.server").str().into(),
            config["users"][0].at("user.token").str(),
        );
        for path in ["/readyz", "/api/v1/namespaces/default"] {
            ensure!(client.send("GET", path, "", "")?.0 == 200, "sim serve does not answer {path}");
        }
        Ok(Self { client, process, _home: home })
    }

    pub(super) fn resident_megabytes(&self) -> Result<f64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.0.id()))?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next());
        Ok(kibibytes.context("the process has no resident set")?.parse::<f64>()? * 1024.0 / 1e6)
    }

    /// Returns once the journal is complete.
    pub(super) fn stop(mut self) -> Result<()> {
        kill_process(Pid::from_child(&self.process.0), Signal::TERM)?;
        let status = self.process.0.wait()?;
        ensure!(status.success(), "sim serve ended with {status}");
        Ok(())
    }
}
