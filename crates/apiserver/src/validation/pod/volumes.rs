//! A pod's volumes and their sources.
//!
//! Upstream:
//! - `pkg/apis/core/validation`: `ValidateVolumes`, `validateVolumeSource`, `validateEphemeralVolumeSource`

use std::collections::BTreeMap;

use reconcile_sim_tree::Text;

use super::common::{Holder, descending_path, no_backsteps};
use super::volume_files;
use crate::features::Feature;
use crate::validation::field::At;
use crate::validation::{claim, cluster, metadata, names};

/// The volumes that can be mounted. As on the real server, one with a fault is not among them.
pub(super) type Volumes = BTreeMap<Text, Volume>;

pub(super) struct Volume {
    pub(super) is_claim: bool,
}

/// Each source with its required fields, in the real server's order: the first that is set is the one that counts.
const SOURCES: [(&str, &[&str]); 30] = [
    ("emptyDir", &[]),
    ("hostPath", &["path"]),
    ("gitRepo", &["repository"]),
    ("gcePersistentDisk", &["pdName"]),
    ("awsElasticBlockStore", &["volumeID"]),
    ("secret", &["secretName"]),
    ("nfs", &["server", "path"]),
    ("iscsi", &["targetPortal", "iqn"]),
    ("glusterfs", &["endpoints", "path"]),
    ("flocker", &[]),
    ("persistentVolumeClaim", &["claimName"]),
    ("rbd", &["monitors", "image"]),
    ("cinder", &["volumeID"]),
    ("cephfs", &["monitors"]),
    ("quobyte", &["registry", "volume"]),
    ("downwardAPI", &[]),
    ("fc", &[]),
    ("flexVolume", &["driver"]),
    ("configMap", &["name"]),
    ("azureFile", &["secretName", "shareName"]),
    ("vsphereVolume", &["volumePath"]),
    ("photonPersistentDisk", &["pdID"]),
    ("portworxVolume", &["volumeID"]),
    ("azureDisk", &["diskName", "diskURI"]),
    ("storageos", &["volumeName"]),
    ("projected", &[]),
    ("scaleIO", &["gateway", "system", "volumeName"]),
    ("csi", &[]),
    ("ephemeral", &[]),
    ("image", &[]),
];

pub(super) fn all(volumes: At, holder: Holder) -> Volumes {
    let mut valid = Volumes::new();
    let claims = if let Holder::StatefulSet(claims) = holder { claims } else { &[] };
    for claim in claims {
        valid.insert(claim.at("metadata.name").str().into(), Volume { is_claim: true });
    }
    for volume in volumes.each() {
        let name = volume.field("name");
        // A StatefulSet's claim replaces the volume of its name.
        if claims.iter().any(|claim| *claim.at("metadata.name") == *name) {
            continue;
        }
        let is_valid = volume.passes(|volume| {
            name.required_as(names::dns_label);
            if valid.contains_key(name.str()) {
                name.duplicate();
            }
            one_source(volume);
            if volume["image"].is_set()
                && (holder == Holder::Pod || volume.server_has(Feature::ImageReferenceInTemplates))
            {
                volume.field("image.reference").required();
            }
        });
        if is_valid {
            let is_claim = volume["persistentVolumeClaim"].is_set() || volume["ephemeral"].is_set();
            valid.insert(name.str().into(), Volume { is_claim });
        }
    }
    valid
}

fn one_source(volume: At) {
    let mut given = SOURCES.into_iter().filter(|(kind, _)| volume[*kind].is_set());
    let Some((kind, required)) = given.next() else { return volume.missing("needs a source") };
    // Three sources are reported under names that are not theirs.
    for (extra, _) in given {
        let reported = match extra {
            "cephfs" => "cephFS",
            "downwardAPI" => "downwarAPI",
            other => other,
        };
        volume.field(reported).forbidden(format_args!("a volume has one source, and this one has {kind} already"));
    }
    let source = volume.field(if kind == "gcePersistentDisk" { "persistentDisk" } else { kind }).holding(&volume[kind]);
    for field in required {
        source.field(field).required();
    }
    details(kind, source);
}

fn details(kind: &str, source: At) {
    match kind {
        "emptyDir" if source["sizeLimit"].str().starts_with('-') => {
            source.field("sizeLimit").forbidden("must not be negative");
        }
        "hostPath" if !source["path"].is_zero() => {
            source.field("path").is(no_backsteps);
            let types =
                ["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
            source.field("type").one_of(&types);
        }
        "gitRepo" => source.field("directory").is(descending_path),
        "gcePersistentDisk" | "awsElasticBlockStore" => source.field("partition").within(0..=255),
        "secret" | "configMap" | "downwardAPI" => volume_files::plain(source, kind),
        "projected" => volume_files::projected(source),
        "nfs" if !source["path"].str().starts_with('/') => source.field("path").invalid("must be an absolute path"),
        "iscsi" => {
            source.field("lun").within(0..=255);
            let name = source.field("iqn");
            if !name.is_zero() && !["iqn", "eui", "naa"].iter().any(|scheme| name.str().starts_with(scheme)) {
                name.invalid("must start with iqn, eui or naa");
            }
        }
        "fc" if source["targetWWNs"].is_zero() && source["wwids"].is_zero() => {
            source.field("targetWWNs").missing("set targetWWNs or wwids");
        }
        "flocker" if source.is_zero() => source.missing("set datasetName or datasetUUID"),
        "flocker" if source.entries().len() > 1 => source.invalid("set only one of datasetName and datasetUUID"),
        "quobyte"
            if !source["registry"].is_zero() && !source["registry"].str().split(',').all(|it| it.contains(':')) =>
        {
            source.field("registry").invalid("must be host:port pairs");
        }
        "azureDisk" => {
            source.field("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
            source.field("kind").one_of(&["Dedicated", "Managed", "Shared"]);
            let start = if source["kind"] == "Managed" { "/subscriptions/" } else { "https://" };
            if !source["diskURI"].str().starts_with(start) {
                source
                    .field("diskURI")
                    .fail("FieldValueNotSupported", format_args!("Unsupported value: must start with {start}"));
            }
        }
        "csi" => {
            cluster::driver_name(source.field("driver"));
            source.if_given("nodePublishSecretRef", |secret| secret.field("name").required_as(names::dns_subdomain));
        }
        "image" => source.field("pullPolicy").one_of(&["Always", "IfNotPresent", "Never"]),
        "ephemeral" => claim_template(source.field("volumeClaimTemplate")),
        _ => {}
    }
}

fn claim_template(template: At) {
    if template.is_null() {
        return template.missing("an ephemeral volume needs one");
    }
    let metadata = template.field("metadata");
    metadata::labels(metadata.field("labels"));
    metadata::annotations(metadata.field("annotations"));
    for (field, value) in metadata.entries() {
        if !matches!(field.as_str(), "labels" | "annotations") && !value.is_zero() {
            metadata.field(field).forbidden("only labels and annotations may be set");
        }
    }
    claim::spec(template.field("spec"));
}
