//! Running the `helm` on `PATH`, with no way to any cluster but ours.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use reconcile_sim_apiserver::Catalog;
use reconcile_sim_live::{KUBECONFIG, isolate};
use reconcile_sim_replay::{Contents, Manifest};
use reconcile_sim_tree::{Value, yaml};
use tempfile::TempDir;

use super::chart::with_templates;
use crate::release::Chart;
use crate::tools::Setup;
use crate::{Error, Plan, private_folder};

pub(super) const POLL: Duration = Duration::from_millis(2);
const LONGEST_RUN: Duration = Duration::from_secs(600);
const LONGEST_NAME: usize = 53;

pub(in crate::tools) struct Program<'a> {
    plan: &'a Plan,
    /// Such as `3.19.0`.
    pub(in crate::tools) version: String,
    /// It holds the kubeconfig, Helm's output and the copies of values files.
    folder: TempDir,
}

/// Helm's standard output, or its message if it failed.
pub(super) type Ended = Result<Vec<u8>, String>;

impl<'a> Program<'a> {
    pub(in crate::tools) fn find(plan: &'a Plan) -> Result<Self, Error> {
        let mut program = Self { plan, version: String::new(), folder: private_folder()? };
        let version = program.run_alone(program.command().args(["version", "--template={{.Version}}"]))?;
        let version = version.map_err(|message| Error::Setup(format!("`helm version` failed: {message}")))?;
        let version = String::from_utf8_lossy(&version);
        program.version = version.trim().trim_start_matches('v').split('+').next().unwrap_or_default().into();
        if !program.version.starts_with(['3', '4']) {
            return Err(Error::Setup(format!("Helm 3 or 4 is needed, and `helm` is {:?}", program.version)));
        }
        Ok(program)
    }

    pub(super) fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join(KUBECONFIG)
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new("helm");
        isolate(&mut command, self.folder.path());
        // The driver `sql` would reach a real database, and the default rate is one for a shared server.
        command.envs([("HELM_DRIVER", "secret"), ("HELM_QPS", "10000"), ("HELM_BURST_LIMIT", "10000")]);
        command.env_remove("HELM_DEBUG").env_remove("HELM_NAMESPACE");
        command
    }

    /// A subcommand that takes a release's name, a chart and values.
    pub(super) fn with_chart(&self, subcommand: &[&str], setup: &Setup, chart: &Chart) -> Result<Command, Error> {
        let mut command = self.command();
        command.args(subcommand).arg(format!("--namespace={}", setup.namespace));
        for (index, (_, content)) in chart.values.iter().enumerate() {
            let copy = self.values_copy(index);
            fs::write(&copy, content).map_err(Error::at(&copy))?;
            command.arg("--values").arg(copy);
        }
        command.args(self.plan.set.iter().map(|set| format!("--set={set}")));
        // A bare relative path could be taken for a chart in a repository.
        command.arg("--").arg(&setup.name).arg(Path::new(".").join(&chart.path));
        Ok(command)
    }

    fn values_copy(&self, index: usize) -> PathBuf {
        self.folder.path().join(format!("values-{index}.yaml"))
    }

    /// Calls `wait` until Helm has ended.
    pub(super) fn run(&self, command: &mut Command, mut wait: impl FnMut()) -> Result<Ended, Error> {
        let [out, err] = ["stdout", "stderr"].map(|name| self.folder.path().join(name));
        command.stdin(Stdio::null()).stdout(File::create(&out).map_err(Error::at(&out))?);
        command.stderr(File::create(&err).map_err(Error::at(&err))?);
        let mut child =
            command.spawn().map_err(|error| Error::Setup(format!("cannot start the `helm` on PATH: {error}")))?;
        let started = Instant::now();
        let status = loop {
            let why = match child.try_wait() {
                _ if self.plan.interrupt.load(Ordering::Relaxed) => "a signal ended the check".into(),
                Ok(Some(status)) => break status,
                Ok(None) if started.elapsed() < LONGEST_RUN => {
                    wait();
                    continue;
                }
                Ok(None) => format!("Helm did not end within {} s", LONGEST_RUN.as_secs()),
                Err(error) => format!("cannot wait for Helm: {error}"),
            };
            let _has_ended = child.kill().and_then(|()| child.wait());
            return Err(Error::Setup(why));
        };
        if status.success() {
            return Ok(Ok(fs::read(&out).map_err(Error::at(&out))?));
        }
        let text = String::from_utf8_lossy(&fs::read(&err).map_err(Error::at(&err))?).into_owned();
        // Warnings and logs come first. A failure that has no message is a crash, and no verdict on the chart.
        let start = if text.starts_with("Error: ") { Some(0) } else { text.find("\nError: ").map(|at| at + 1) };
        let one_line = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
        let start = start.ok_or_else(|| Error::Setup(format!("Helm failed ({status}): {:.300}", one_line(&text))))?;
        Ok(Err(one_line(&text[start + "Error: ".len()..])))
    }

    pub(super) fn run_alone(&self, command: &mut Command) -> Result<Ended, Error> {
        self.run(command, || std::thread::sleep(POLL))
    }

    /// What `helm template` renders for a cluster that serves these kinds, with hooks and `crds/`.
    pub(in crate::tools) fn template(
        &self,
        setup: &Setup,
        chart: &Chart,
        catalog: &Catalog,
    ) -> Result<Vec<Manifest>, Error> {
        let served = catalog.resources().map(|it| format!("--api-versions={0},{0}/{1}", it.api_version, it.kind));
        let flags: Vec<_> = served.chain([format!("--kube-version={}.0", catalog.kubernetes().name())]).collect();
        let subcommand: Vec<_> =
            ["template", "--include-crds"].into_iter().chain(flags.iter().map(String::as_str)).collect();
        match self.run_alone(&mut self.with_chart(&subcommand, setup, chart)?)? {
            Ok(output) => Ok(with_templates(Contents::parse("<helm template>", &output)?.manifests, &chart.path)),
            Err(message) => Err(self.unrendered(chart, message)),
        }
    }

    /// A dependency that is not at hand says nothing about the chart, even one of an earlier release.
    fn unrendered(&self, chart: &Chart, mut message: String) -> Error {
        for (index, (path, _)) in chart.values.iter().enumerate() {
            message = message.replace(&self.values_copy(index).display().to_string(), &path.display().to_string());
        }
        let message = format!("{}: Helm says: {message}", chart.path.display());
        if message.contains("missing in charts/") { Error::Setup(message) } else { Error::Unrendered(message) }
    }

    /// The chart's name, if a release can be called that.
    pub(in crate::tools) fn name_for(&self, chart: &Chart) -> Option<String> {
        let metadata = if chart.path.is_dir() {
            metadata_in(&chart.path, "Chart.yaml")
        } else {
            let shown = self.run_alone(self.command().args(["show", "chart"]).arg(Path::new(".").join(&chart.path)));
            yaml::parse(&String::from_utf8_lossy(&shown.ok()?.ok()?)).ok()?.value
        };
        let name = metadata["name"].as_str()?;
        let is_plain = name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || it == b'-');
        (is_plain && name.len() <= LONGEST_NAME).then(|| name.into())
    }

    /// Git seldom has the packed charts that a chart depends on. They are copied from the work tree if it depends on the
    /// same ones, and else Helm gets them.
    pub(in crate::tools) fn provide_dependencies(&self, chart: &Chart) -> Result<(), Error> {
        let Some(work_tree) = &chart.work_tree else { return Ok(()) };
        let declared =
            |folder| ["Chart.yaml", "Chart.lock"].map(|file| metadata_in(folder, file)["dependencies"].clone());
        let (own, folder) = (declared(&chart.path), chart.path.join("charts"));
        let mut missing =
            own[0].items().iter().filter(|it| packed_or_not(&folder, it["name"].str()).is_empty()).peekable();
        if missing.peek().is_none() {
            return Ok(());
        }
        let mut is_complete = own == declared(work_tree);
        for dependency in missing {
            // A chart in another folder may have changed without a new version.
            is_complete &= !dependency["repository"].str().starts_with("file://");
            let packed = packed_or_not(&work_tree.join("charts"), dependency["name"].str());
            is_complete &= !packed.is_empty() && packed.iter().all(|file| file.is_file());
            for file in packed.iter().filter(|_| is_complete) {
                let copy = fs::create_dir_all(&folder)
                    .and_then(|()| fs::copy(file, folder.join(file.file_name().unwrap_or_default())));
                copy.map_err(Error::at(file))?;
            }
        }
        if is_complete {
            return Ok(());
        }
        let built = self.run_alone(self.command().args(["dependency", "build"]).arg(&chart.path))?;
        built.map(drop).map_err(|message| {
            Error::Setup(format!("{}: `helm dependency build` says: {message}", chart.path.display()))
        })
    }
}

/// Null if it cannot be read, which Helm will then say better.
fn metadata_in(chart: &Path, file: &str) -> Value {
    yaml::parse(&fs::read_to_string(chart.join(file)).unwrap_or_default()).unwrap_or_default().value
}

/// The entries of a `charts` folder that are the chart of this name.
fn packed_or_not(folder: &Path, name: &str) -> Vec<PathBuf> {
    let is_it = |entry: &fs::DirEntry| match entry.file_name().to_string_lossy().strip_prefix(name) {
        Some("") => true,
        Some(rest) => rest.trim_start_matches(['-', 'v']).starts_with(|it: char| it.is_ascii_digit()),
        None => false,
    };
    fs::read_dir(folder).into_iter().flatten().flatten().filter(is_it).map(|entry| entry.path()).collect()
}
