//! `clobbered`, by a delete: an operator whose cache is behind deletes by name, and hits a later object of that name.

use std::collections::BTreeSet;

use reconcile_sim_apiserver::Verb;
use reconcile_sim_tree::Text;

use crate::{FieldReport, Reason, WriteRecord};

/// `unseen` are the UIDs of the objects that were made after the moment that the cache shows.
pub(in crate::judge) fn find(write: &WriteRecord, unseen: &BTreeSet<Text>) -> Option<FieldReport> {
    // Anything else is made again with no harm done, or else shows beside a fresh install.
    let loss = match &*write.target.kind {
        "PersistentVolumeClaim" | "Secret" => "its data",
        "StatefulSet" | "Deployment" | "DaemonSet" => "its Pods",
        _ => return None,
    };
    let is_unseen = unseen.contains(write.before.body().at("metadata.uid").str());
    (write.is(Verb::Delete) && write.changed() && is_unseen).then(|| {
        FieldReport::whole(
            Reason::Deleted,
            format!("the operator restarted with a cache that was older than this object, and deleted it with {loss}"),
            "delete with a precondition on the UID that was read, or first read the owner past the cache",
        )
    })
}
