//! The certificate with which the command serves the webhooks behind its Services.

use std::fs;
use std::path::Path;

use reconcile_sim_apiserver::ServiceRoute;
use reconcile_sim_serve::{Api, ServingCertificate};

use crate::Error;

/// Where controller-runtime looks, within the temporary folder.
pub(super) const FOLDER: &str = "k8s-webhook-server/serving-certs";

/// Puts a new certificate under `temporary`, which only this user can reach, and has `api` call the routes and trust it.
pub(super) fn install(routes: &[ServiceRoute], temporary: &Path, api: &Api) -> Result<(), Error> {
    let ServingCertificate { certificate, key } =
        ServingCertificate::generate(routes.iter().map(ServiceRoute::host).collect())?;
    let folder = temporary.join(FOLDER);
    let write = || {
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("tls.crt"), &certificate)?;
        fs::write(folder.join("tls.key"), &key)
    };
    write().map_err(|error| Error::Folder(folder.clone(), error))?;
    let trusting = |route: &ServiceRoute| ServiceRoute { certificate: certificate.clone(), ..route.clone() };
    api.route_services(&routes.iter().map(trusting).collect::<Vec<_>>());
    Ok(())
}
