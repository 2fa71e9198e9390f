//! The record that Helm stores before it changes anything. It holds the manifests as that very run has rendered them.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use reconcile_sim_simulator::WriteRecord;
use reconcile_sim_tree::Value;
use serde::Deserialize;

use crate::Error;

#[derive(Deserialize)]
pub(super) struct Record {
    pub(super) version: i64,
    #[serde(default)]
    manifest: String,
    hooks: Option<Vec<Hook>>,
}

#[derive(Deserialize)]
struct Hook {
    path: String,
    manifest: String,
}

pub(super) fn is_record(object: &Value) -> bool {
    object["type"] == "helm.sh/release.v1"
}

impl Record {
    /// The one that these writes made, or tried to.
    pub(super) fn made_by(writes: &[Arc<WriteRecord>]) -> Result<Option<Self>, Error> {
        let Some(write) = writes.iter().find(|it| is_record(&it.request) && !it.before.exists()) else {
            return Ok(None);
        };
        let decode = || -> Result<Self, Box<dyn std::error::Error>> {
            // Helm's own base64 is inside the Secret's.
            let packed = BASE64_STANDARD.decode(BASE64_STANDARD.decode(write.request.at("data.release").str())?)?;
            Ok(serde_json::from_str(&std::io::read_to_string(GzDecoder::new(packed.as_slice()))?)?)
        };
        decode()
            .map(Some)
            .map_err(|error| Error::Setup(format!("Helm's record of the release cannot be read: {error}")))
    }

    /// As `helm template` would print it.
    pub(super) fn rendered(self) -> String {
        let hooks = self.hooks.into_iter().flatten().map(|it| format!("\n---\n# Source: {}\n{}", it.path, it.manifest));
        std::iter::once(self.manifest).chain(hooks).collect()
    }
}
