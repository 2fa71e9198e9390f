//! What an import says about one object: first what it inferred, then why it left a write out.

pub(super) const DEFAULTS: &str =
    "fields that hold their default are taken as not wanted, since the log shows defaults filled in";
pub(super) const CARRIED: &str = "what the operator's updates left unchanged is taken as wanted only if it was before";
pub(super) const PATCHED: &str =
    "a patch does not show all that its sender wants, so the operator's are folded into its manifest";
pub(super) const PREDATES: &str = "the log has no request that creates it, so it starts as the log first shows it";
pub(super) const ADOPTED: &str =
    "the operator is taken to want each field that managedFields do not give to others alone";
pub(super) const ADOPTED_WHOLE: &str =
    "the operator's own fields are no valid object, so it is taken to want all of it";
pub(super) const ADMITTED: &str =
    "admission changed what the operator created, and the trace has no webhook to do the same";
pub(super) const AS_PATCHES: &str = "others' updates are written as patches of what they changed";
pub(super) const PATCH_TYPE: &str =
    "the log does not give a patch's type, so it is inferred from the body and the answer";
pub(super) const WANTS_REFUSED: &str = "the operator is taken to want what the server refused as invalid";
pub(super) const UNOWNED: &str =
    "the log does not show who owns its fields, so the operator is taken to want all of them";
pub(super) const RECREATED: &str = "another writer deleted it, and the operator is taken to want it still";
pub(super) const KEEPS_CHANGING: &str = "the operator asks for other values write after write, and each becomes a deploy; a replay cannot \
    show a hot-loop that comes from values that the operator makes up, such as the time";
pub(super) const RESET: &str = "the operator is taken to want a default that it put back after another writer";
pub(super) const CLEANUP: &str = "the operator's writes while it was being deleted are written as another writer's";
pub(super) const WATCHED: &str =
    "a watch shows no requests and no write that changed nothing, so each write is inferred from a change";

pub(super) const NO_BODY: &str = "without a body, since the Metadata level cannot be imported (log at RequestResponse)";
pub(super) const NO_OBJECT: &str = "made before the log shows the whole object";
pub(super) const REFUSED: &str = "that the server refused";
pub(super) const STATUS: &str = "that changed only the status or nothing";
pub(super) const OTHER_SUBRESOURCE: &str = "to a subresource that a trace cannot write";
pub(super) const PATCH_DOES_NOT_APPLY: &str = "that cannot be applied to the object as the log shows it";
