//! An operator that runs a Deployment for each ConfigMap with the label `site`, from the image that it names.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Patch, PatchParams};
use kube::runtime::controller::{Action, Controller};
use kube::runtime::watcher::Config;
use kube::{Api, Client, Resource, ResourceExt};
use serde_json::json;

/// Runs until it is dropped.
pub async fn run(client: Client) {
    let deployments = Api::<Deployment>::default_namespaced(client.clone());
    Controller::new(Api::default_namespaced(client), Config::default().labels("site"))
        .owns(deployments.clone(), Config::default())
        .run(reconcile, |_, _, _| Action::requeue(Duration::from_secs(1)), Arc::new(deployments))
        .for_each(async |_| ())
        .await;
}

async fn reconcile(site: Arc<ConfigMap>, deployments: Arc<Api<Deployment>>) -> kube::Result<Action> {
    let (name, image) = (site.name_any(), site.data.as_ref().and_then(|data| data.get("image")));
    let wanted = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"name": name, "ownerReferences": [site.controller_owner_ref(&())]},
        "spec": {
            "selector": {"matchLabels": {"site": name}},
            "template": {"metadata": {"labels": {"site": name}}, "spec": {"containers": [{"name": "web", "image": image}]}},
        },
    });
    let pod = deployments.get_opt(&name).await?.and_then(|live| live.spec.template.spec);
    let is_current = if cfg!(feature = "bug") {
        // The server adds defaults, so the whole never equals what was sent.
        json!(pod) == wanted["spec"]["template"]["spec"]
    } else {
        pod.is_some_and(|pod| pod.containers.iter().any(|container| container.image.as_ref() == image))
    };
    if !is_current {
        deployments.patch(&name, &PatchParams::apply("sites").force(), &Patch::Apply(wanted)).await?;
    }
    Ok(Action::await_change())
}
