//! The fix for each rule that refuses a write. A refusal that none of them knows gets none.

use reconcile_sim_apiserver::{Cause, LAST_APPLIED, Status, Verb};
use reconcile_sim_tree::FieldPath;

use super::Refused;
use crate::Tool;
use crate::judge::desired::Desired;

pub(super) const REMOVED_VERSION: &str = "request to convert CR to an invalid group/version:";
pub(super) const MISSPELLED: &str = "correct the field's name or indentation";

/// The first whose phrase is in the message holds.
const BY_PHRASE: &[(&str, &str)] = &[
    (
        REMOVED_VERSION,
        "clear the entries once, with `kubectl patch --type=merge -p '{\"metadata\":{\"managedFields\":[{}]}}'`",
    ),
    ("duplicate entries for key", "take out one of the two items"),
    ("failed to create typed patch object", WRONG_TYPE),
    ("cannot unmarshal", WRONG_TYPE),
    ("failed calling webhook", "start the webhook that the message names, or mend its configuration"),
    ("must support resize", "keep the size, or set `allowVolumeExpansion: true` on a StorageClass that can resize"),
    ("violates PodSecurity", "give the Pod what the message asks for, or give its namespace a looser level"),
    ("no PriorityClass with name", "create the PriorityClass first"),
    (" cannot create resource ", GRANT),
    (" cannot update resource ", GRANT),
    (" cannot patch resource ", GRANT),
    (" cannot delete resource ", GRANT),
    ("is attempting to grant RBAC permissions", GRANT),
    ("could not find the requested resource", "install the kind's CRD first, or use a version that is served"),
];
const WRONG_TYPE: &str = "give the value the type that the message names, as by adding or removing quotes";
const GRANT: &str = "grant the writer what the message says it lacks, or stop the write";

pub(super) fn is_unknown_field(message: &str) -> bool {
    message.contains("field not declared in schema") || message.contains("strict decoding error: unknown field")
}

impl Refused<'_> {
    /// For a refusal that names no field.
    pub(super) fn fix_for(&self, status: &Status) -> &'static str {
        if is_unknown_field(&status.message) {
            return MISSPELLED;
        }
        if let Some((_, fix)) = BY_PHRASE.iter().find(|(phrase, _)| status.message.contains(phrase)) {
            return fix;
        }
        let in_code = |fix| self.kind.terms.in_code(fix);
        match (status.code, status.reason.as_str()) {
            (415, _) => {
                "use server-side apply for custom resources; a JSON merge patch works too, but replaces lists whole"
            }
            (404, _) if status.message.starts_with("namespaces ") => "create the namespace first",
            (404, _) => in_code("create the object when it is not there"),
            (409, "AlreadyExists") if self.write.request.at("metadata.annotations")["helm.sh/hook"].is_set() => {
                "add `before-hook-creation` to the hook's helm.sh/hook-delete-policy"
            }
            (409, "AlreadyExists") => in_code("read the object first, and update it if it is there"),
            (409, _) => in_code("read the object again, and send the resourceVersion that you read"),
            _ => "",
        }
    }

    pub(super) fn fix_for_field(&self, fault: &Cause, path: &FieldPath) -> &'static str {
        let (field, message) = (fault.field.as_str(), fault.message.as_str());
        let is_being_deleted = self.stored.at("metadata.deletionTimestamp").is_set();
        if fault.reason == "FieldManagerConflict" {
            self.fix_for_conflict(message)
        } else if field == "metadata.resourceVersion" {
            "read the object first, and send its resourceVersion: this kind takes no unlocked update"
        } else if field == "metadata.uid" {
            "take the uid out of the manifest: it belongs to the cluster that this was exported from"
        } else if field == "metadata.finalizers" && is_being_deleted {
            "look at deletionTimestamp first, and add no finalizer to an object that is being deleted"
        } else if field == "metadata.annotations" && self.is_too_long_for_last_applied(message) {
            "the last-applied annotation holds a copy of the whole manifest: apply server-side, which needs none"
        } else if field.starts_with("status.storedVersions") {
            "objects in that version would become unreadable: keep it with `served: false`; or migrate, by rewriting \
             every object, and then take it out of status.storedVersions through the status subresource"
        } else if message.ends_with("is already allocated") {
            "ask for another, or free it in an earlier release"
        } else if message.contains("must be of type") && message.ends_with("\"null\"") {
            "a key with no value is null: leave the key out, or write an empty value such as `[]`"
        } else if self.kind.is("PersistentVolumeClaim") && message.contains("status.capacity") {
            "a claim cannot shrink: keep its size, or copy the data into a smaller claim with a new name"
        } else if self.new["type"] == "helm.sh/release.v1" && message.starts_with("Too long") {
            "Helm stores the whole chart in this Secret: list what the templates do not need in .helmignore"
        } else {
            self.fix_for_merge(fault, path)
        }
    }

    fn fix_for_conflict(&self, message: &str) -> &'static str {
        if message.contains("subresource \"scale\"") {
            return "leave the replicas out of the manifest while something else scales it";
        }
        match self.kind.terms.tool {
            Some(Tool::Helm | Tool::Kubectl) => {
                "leave the field out of the manifest, or take it over with --force-conflicts"
            }
            _ => "leave the field out of the manifest, or force the apply to take it over",
        }
    }

    fn is_too_long_for_last_applied(&self, message: &str) -> bool {
        const MOST_BYTES: usize = 256 << 10;
        let annotations = self.new.at("metadata.annotations");
        let others = annotations.entries().iter().filter(|(key, _)| key != LAST_APPLIED);
        let bytes: usize = others.map(|(key, value)| key.len() + value.str().len()).sum();
        message.starts_with("Too long") && annotations[LAST_APPLIED].is_set() && bytes <= MOST_BYTES
    }

    /// Where the manifest is valid by itself, the live object is to blame. Otherwise the message says all that is known.
    fn fix_for_merge(&self, fault: &Cause, path: &FieldPath) -> &'static str {
        if self.stored.is_null() || !self.desired.is_some_and(Desired::is_valid) {
            return "";
        }
        let is_sent = self.kind.node(&self.write.request).at(path).exists();
        let is_stored = self.kind.node(self.stored).at(path).value.is_set();
        if self.write.is(Verb::Update) && fault.reason != "FieldValueDuplicate" && is_stored {
            self.kind.terms.in_code("the request lacks what the server generated: carry over the live value")
        } else if self.kind.resource.as_ref().is_none_or(|it| it.is_custom()) {
            // A rule of the CRD's may compare with the old value, and then no merge is at fault.
            ""
        } else if !is_sent && is_stored && fault.reason != "FieldValueDuplicate" {
            "this is left over in the live object: make the change once with `kubectl patch`, with null for this field"
        } else if self.could_be_replaced() {
            "the manifest is valid, but not once it is merged with the live object: send it once with `kubectl replace`"
        } else {
            ""
        }
    }

    fn could_be_replaced(&self) -> bool {
        let (Some(resource), Some(desired)) = (&self.kind.resource, self.desired) else { return false };
        let mut whole = desired.fresh().value.clone();
        // The server itself carries these over.
        for kept in ["metadata", "status", "spec.clusterIP", "spec.clusterIPs"] {
            whole.copy_from(self.stored, kept);
        }
        !resource.refuses(&whole, Some(self.stored))
    }
}
