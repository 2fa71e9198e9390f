//! What generated histories start from.

use std::path::Path;
use std::sync::Arc;

use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_fuzz::generate::Generator;
use reconcile_sim_replay::{Release, Rollout, names};

use crate::Error;

/// The manifests are kept as they were read, since the version may be chosen after them.
#[derive(Clone, Default)]
pub(crate) struct StartingPoint {
    kubernetes: Kubernetes,
    /// One or none.
    releases: Arc<[Release]>,
}

impl StartingPoint {
    pub(crate) fn on_kubernetes(self, version: &str) -> Result<Self, Error> {
        Ok(Self { kubernetes: names::kubernetes(version).map_err(Error)?, ..self })
    }

    pub(crate) fn with_manifests(mut self, path: &Path) -> Result<Self, Error> {
        self.releases = [Release::read(path).map_err(Error::of)?].into();
        self.generator()?;
        Ok(self)
    }

    /// It fails if the version does not serve a manifest.
    pub(crate) fn generator(&self) -> Result<Generator, Error> {
        let rollout = Rollout::on(self.kubernetes, &self.releases, None).map_err(Error::of)?;
        Ok(Generator { kubernetes: self.kubernetes, starts: rollout.into_manifests(), ..Generator::default() })
    }
}
