//! What each code means.

use reconcile_sim_simulator::{Code, NoteCode};
use serde::Serialize;

#[derive(Serialize)]
pub(super) struct Description {
    pub(super) code: &'static str,
    pub(super) meaning: &'static str,
    pub(super) harm: &'static str,
    pub(super) causes: &'static str,
    pub(super) fix: &'static str,
}

pub(super) fn finding(code: Code) -> Description {
    let [meaning, harm, causes, fix] = match code {
        Code::Clobbered => [
            "A write removed or reset what another writer, a webhook or the server had set.",
            "The other writer's work is lost without an error. A lost finalizer skips its clean-up for good.",
            "An update built from the manifest alone, a merge patch that replaces a list, or an update with no resourceVersion.",
            "Change only your own fields, with server-side apply or a three-way patch.",
        ],
        Code::Crashed => [
            "The operator died, or keeps panicking, on an input that the server accepts.",
            "It meets the same input at each restart or retry. If it dies, none of its resources is reconciled any more.",
            "An optional field that is read as if it were always set, or a value that the schema allows and the code does not.",
            "Handle the input, or have the CRD's schema refuse it.",
        ],
        Code::Rejected => [
            "The server keeps refusing a write.",
            "Nothing in the write takes effect, and the operator retries for ever.",
            "A strategic merge patch on a custom resource, a field that cannot change, or a merge that leaves the object invalid.",
            "Read the server's message in the finding. For custom resources, use server-side apply.",
        ],
        Code::DestructiveChange => [
            "The release itself asks for a loss, and the server and the tool go along with it.",
            "Data is deleted or stranded, Pods cannot start, or a workload is scaled down.",
            "A claim, Namespace or CRD that is dropped or renamed, a dropped object that is still used, or replicas left out.",
            "Keep the object, or move its data first. If the loss is meant, accept it with --ignore or a baseline.",
        ],
        Code::MissedUpdate => [
            "The writer came to rest while a wanted field did not hold its value.",
            "The cluster does not do what the manifest says, and nothing reports it.",
            "A comparison that skips zeros or looks only at a hash, a field that the server drops, or a missing watch.",
            "Compare with the live object, and not only with what you sent last. Watch all that you read or own.",
        ],
        Code::StaleField => [
            "The writer has stopped, and something that it no longer wants is still there.",
            "An upgraded cluster differs from a fresh install.",
            "A comparison or a patch that looks only at the fields that are wanted now.",
            "Use server-side apply or a three-way patch, which know what you sent before.",
        ],
        Code::Fight => [
            "Two writers keep undoing each other's writes.",
            "The object never rests, and both writers load the API server.",
            "Both set one field, as with replicas under an autoscaler, or the operator replaces what the other adds.",
            "Leave the field to one of them.",
        ],
        Code::HotLoop => [
            "Each reconcile changes the object, and that change starts the next reconcile.",
            "The operator writes as fast as its queue allows, and wakes every watcher each time.",
            "A timestamp or a random order in the request, or a value that a webhook rewrites.",
            "Send a value that stays the same, spelled as the server stores it.",
        ],
        Code::Churn => [
            "Each time that it is woken with the same inputs, the writer changes the object again.",
            "Every watcher of the object is woken for nothing, and whatever relied on the old value or the old object breaks.",
            "A new time or a new random value in each reconcile, or a delete and a create in place of an update.",
            "Keep the live value of what you generate, and write only if something else differs.",
        ],
        Code::NeedlessRollout => [
            "A write changed a pod template in which nothing was wrong.",
            "Every pod is replaced for no reason.",
            "Removing what another writer put in the template, such as the annotation of `kubectl rollout restart`.",
            "Leave the fields of the template that you do not set as they are.",
        ],
        Code::NeedlessWrite => [
            "A write is sent although there is nothing to change.",
            "Each write costs a request, admission and an audit entry, and leaves no trace in the object.",
            "Comparing a manifest that lacks the server's defaults with a live object that has them, or not comparing.",
            "Compare only the fields that you set, or compare with a dry run's answer.",
        ],
    };
    Description { code: code.name(), meaning, harm, causes, fix }
}

pub(super) fn note(code: NoteCode) -> Description {
    let [meaning, harm, causes, fix] = match code {
        NoteCode::HealedLate => [
            "A write left a wanted field wrong, and a later reconcile put it right.",
            "None for an operator. A tool that runs once stops with the field wrong.",
            "A patch that the server merges into something other than the manifest.",
            "With a tool that runs once, deploy twice.",
        ],
        NoteCode::ReorderRollout => [
            "A write changed a pod template only in the order of a list, as wanted.",
            "Every pod is replaced, although the order may not matter to it.",
            "A manifest whose list is built from a map.",
            "Keep the order stable.",
        ],
        NoteCode::OutlivedDefault => [
            "A field keeps the default that an earlier version was given.",
            "An upgraded cluster differs from a fresh install.",
            "A default that depends on another field, as the pull policy does on the image's tag.",
            "Set the field, if its value matters.",
        ],
    };
    Description { code: code.name(), meaning, harm, causes, fix }
}
