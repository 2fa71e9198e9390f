//! Questions that a judge asks of the server, which touch no cluster.

use reconcile_sim_tree::Value;

use super::{Handling, Server};
use crate::{Catalog, Request, Resource, Stage, Target, Verb, validation};

/// What a create would store on an empty cluster, with no webhooks and no validation.
#[derive(Debug, Clone)]
pub struct FreshInstall {
    /// The manifest without what decoding drops.
    pub decoded: Value,
    /// The object just before and just after it was given addresses, ports or generated labels, if it was.
    pub allocation: Option<(Value, Value)>,
    /// The object as it would be read back.
    pub stored: Value,
}

impl Catalog {
    /// There is no answer if the kind is not served, or if the manifest cannot be decoded.
    pub fn fresh_install(&self, manifest: &Value) -> Option<FreshInstall> {
        self.fresh_install_like(manifest, &Value::Null)
    }

    /// The same, and quicker for each part that turns out as it is in `like`, a stored object of this kind and version.
    pub fn fresh_install_like(&self, manifest: &Value, like: &Value) -> Option<FreshInstall> {
        let request =
            Request { dry_run: true, ..Request::new(Verb::Create, Target::of(manifest), "", manifest.clone()) };
        let mut server = Server { catalog: self.clone(), ..Server::of(self.kubernetes()) };
        // No real object may have the UID that a Job's labels are made from here.
        server.sources.seed = u64::MAX;
        let resource = server.resource(&request.target).ok()?.clone();
        let mut handling = Handling { enforcing: false, like, ..Handling::new(&mut server, resource, &request) };
        let (_, stored) = handling.handle().ok()?;

        let trail = handling.trail;
        let position = |wanted: Stage| trail.iter().position(|(stage, _)| *stage == wanted);
        Some(FreshInstall {
            decoded: trail[position(Stage::Decoded).unwrap_or(0)].1.clone(),
            allocation: position(Stage::Allocated).map(|index| (trail[index - 1].1.clone(), trail[index].1.clone())),
            stored: stored.body,
        })
    }
}

impl Resource {
    /// Whether validation would refuse `new`, as an update from `old` or else as a create.
    pub fn refuses(&self, new: &Value, old: Option<&Value>) -> bool {
        !validation::validate(self, new, old, None).causes.is_empty()
    }
}
