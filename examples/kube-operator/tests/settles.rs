//! With `--features bug`, the first test fails with `needless-write`.

use std::time::Duration;

use futures_util::StreamExt;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ConfigMap, Pod};
use kube::api::{ApiResource, DeleteParams, DynamicObject, GroupVersionKind, LogParams, Patch, PatchParams};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use reconcile_sim::{Cluster, Steps};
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
async fn the_operator_is_clean_through_a_trace_a_restart_and_a_fresh_install() -> Outcome {
    let cluster = Cluster::new();
    cluster.apply(SITE).await?;
    let trace = format!("events: [{{type: deploy, objects: [{}]}}]", SITE.replace("blog:1", "blog:2"));
    let steps = Steps::new().trace(trace).fresh();
    let verdict = cluster.run(&steps, |service| kube_operator::run(Client::new(service, "default"))).await?;
    verdict.assert_clean();
    assert_eq!(verdict.writes(), 2);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn only_a_fresh_install_shows_a_key_that_is_left_behind() -> Outcome {
    let copies_once = |service| async move {
        let sites = Api::<ConfigMap>::default_namespaced(Client::new(service, "default"));
        let data = sites.get("blog").await?.data;
        let copy = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "copy"}, "data": data});
        if sites.get_opt("copy").await?.is_none() {
            sites.patch("copy", &PatchParams::apply("copier"), &Patch::Apply(copy)).await?;
        }
        std::future::pending::<Result<(), kube::Error>>().await
    };
    let trace = "events: [{type: deploy, objects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: blog}}]}]";
    for (steps, codes) in [(Steps::new(), &[][..]), (Steps::new().fresh(), &["stale-field"])] {
        let cluster = Cluster::new();
        cluster.apply(SITE).await?;
        let verdict = cluster.run(&steps.trace(trace), copies_once).await?;
        assert_eq!(verdict.findings().iter().map(reconcile_sim::Finding::code).collect::<Vec<_>>(), codes);
    }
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

#[tokio::test(start_paused = true)]
async fn only_a_long_quiet_sees_a_slow_requeue() -> Outcome {
    for (quiet, codes) in [(1, &[][..]), (120, &["needless-write"])] {
        let cluster = Cluster::new().with_quiet(Duration::from_secs(quiet));
        cluster.apply(SITE).await?;
        let sites = Api::<ConfigMap>::default_namespaced(Client::new(cluster.service(), "default"));
        tokio::spawn(async move {
            loop {
                let patch = Patch::Merge(json!({"data": {"seen": "yes"}}));
                sites.patch("blog", &PatchParams::default(), &patch).await.expect("the site is there");
                tokio::time::sleep(Duration::from_secs(60)).await;
            }
        });
        let verdict = cluster.settle().await?;
        assert_eq!(verdict.findings().iter().map(reconcile_sim::Finding::code).collect::<Vec<_>>(), codes);
    }
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn what_the_fake_cannot_serve_is_listed() -> Outcome {
    let cluster = Cluster::new();
    tokio::spawn(kube_operator::run(Client::new(cluster.service(), "default")));
    cluster.apply(SITE).await?;
    assert!(cluster.settle().await?.unserved().is_empty());

    cluster
        .apply("{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, image: a}]}}")
        .await?;
    let pods = Api::<Pod>::default_namespaced(Client::new(cluster.service(), "default"));
    assert!(pods.logs("a", &LogParams::default()).await.is_err());
    let verdict = cluster.settle().await?;
    assert!(matches!(verdict.unserved(), [only] if only.contains("pods/log")), "{verdict:?}");
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_cluster_can_be_of_an_older_version() -> Outcome {
    let cluster = Cluster::on_kubernetes("1.33")?;
    assert_eq!(Client::new(cluster.other_service(), "default").apiserver_version().await?.minor, "33");
    let class = "{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: a}}";
    assert!(cluster.apply(class).await.is_err_and(|error| error.to_string().contains("1.33 does not serve")));
    assert!(Cluster::on_kubernetes("1.2").is_err());
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_cluster_scoped_resource_can_follow_its_crd_from_any_task() -> Outcome {
    const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
        metadata: {name: zones.example.com},
        spec: {group: example.com, scope: Cluster, names: {kind: Zone, plural: zones},
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}";
    let cluster = Cluster::new();
    let user = Client::new(cluster.other_service(), "default");
    let task = tokio::spawn(async move {
        cluster.apply(CRD).await?;
        cluster.apply("{apiVersion: example.com/v1, kind: Zone, metadata: {name: a}}").await?;
        assert!(cluster.settle().await.is_err(), "nothing runs");
        Ok::<_, reconcile_sim::Error>(())
    });
    task.await??;
    let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Zone"));
    assert_eq!(Api::<DynamicObject>::all_with(user, &kind).get("a").await?.metadata.namespace, None);
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn a_search_finds_a_removed_key_that_stays() -> Outcome {
    const CRD: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
        metadata: {name: zones.example.com},
        spec: {group: example.com, scope: Cluster, names: {kind: Zone, plural: zones},
            versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties:
                {spec: {type: object, properties: {region: {type: string}, owner: {type: string}}}}}}}]}}";
    let merges = |service| async move {
        let client = Client::new(service, "default");
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("example.com", "v1", "Zone"));
        let copies = Api::<ConfigMap>::default_namespaced(client.clone());
        let mut zones = watcher(Api::<DynamicObject>::all_with(client, &kind), watcher::Config::default())
            .applied_objects()
            .boxed();
        while let Some(Ok(zone)) = zones.next().await {
            let patch = Patch::Merge(json!({"data": zone.data["spec"]}));
            let _refusal = copies.patch("copy", &PatchParams::default(), &patch).await;
        }
    };
    let cluster = Cluster::new();
    cluster.apply(CRD).await?;
    cluster.apply("{apiVersion: example.com/v1, kind: Zone, metadata: {name: a}, spec: {region: north}}").await?;
    cluster.apply("{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}}").await?;
    let found = cluster.fuzz(1, 20, merges).await?;
    let stale = found.iter().find(|it| it.finding().code() == "stale-field").ok_or(format!("{found:#?}"))?;

    let verdict = cluster.run(&Steps::new().trace(stale.trace().to_json()).fresh(), merges).await?;
    assert!(verdict.findings().iter().any(|finding| finding.code() == "stale-field"), "{verdict:?}");
    Ok(())
}
