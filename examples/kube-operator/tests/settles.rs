//! With `--features bug`, the first test fails with `needless-write`.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DeleteParams, Patch, PatchParams};
use kube::{Api, Client};
use reconcile_sim::Cluster;
use serde_json::json;

type Outcome = Result<(), Box<dyn std::error::Error>>;

const SITE: &str =
    "{apiVersion: v1, kind: ConfigMap, metadata: {name: blog, labels: {site: a}}, data: {image: 'blog:1'}}";

#[tokio::test(start_paused = true)]
async fn the_operator_settles_after_each_change() -> Outcome {
    let cluster = Cluster::new();
    tokio::spawn(kube_operator::run(Client::new(cluster.service(), "default")));
    cluster.apply(SITE).await?;
    cluster.settle().await?.assert_clean();

    cluster.apply(&SITE.replace("blog:1", "blog:2")).await?;
    let verdict = cluster.settle().await?;
    verdict.assert_clean();
    assert_eq!(verdict.writes(), 2);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn its_deployment_gets_ready_and_goes_with_its_site() -> Outcome {
    let cluster = Cluster::new();
    let user = Client::new(cluster.other_service(), "default");
    let deployments = Api::<Deployment>::default_namespaced(user.clone());
    cluster.apply(SITE).await?;
    assert!(cluster.settle().await.is_err(), "nothing runs yet");

    tokio::spawn(kube_operator::run(Client::new(cluster.service(), "default")));
    cluster.settle().await?;
    assert_eq!(deployments.get("blog").await?.status.and_then(|status| status.ready_replicas), Some(1));

    Api::<ConfigMap>::default_namespaced(user).delete("blog", &DeleteParams::default()).await?;
    cluster.settle().await?;
    assert_eq!(deployments.get_opt("blog").await?, None);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_loop_that_never_pauses_is_found_too() -> Outcome {
    let cluster = Cluster::new();
    cluster.apply(SITE).await?;
    let sites = Api::<ConfigMap>::default_namespaced(Client::new(cluster.service(), "default"));
    tokio::spawn(async move {
        for count in 0_u64.. {
            let patch = Patch::Merge(json!({"data": {"count": count.to_string()}}));
            sites.patch("blog", &PatchParams::default(), &patch).await.expect("the site is there");
        }
    });
    let verdict = cluster.settle().await?;
    assert_eq!(verdict.findings().iter().map(reconcile_sim::Finding::code).collect::<Vec<_>>(), ["hot-loop"]);
    Ok(())
}
