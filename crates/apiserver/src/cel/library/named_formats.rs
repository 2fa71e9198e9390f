//! `format.dns1123Label()` and its like.

use crate::cel::url::Url;
use crate::cel::{Outcome, Val};
use crate::formats;
use crate::names::{self, ensure};

pub(super) fn call(name: &str, operands: &[Val]) -> Option<Outcome> {
    Some(Ok(match (name, operands) {
        ("format.named", [Val::String(name)]) => Val::optional(check(name, "").map(|_| Val::Format(name.clone()))),
        ("validate", [Val::Format(name), Val::String(text)]) => {
            Val::optional(check(name, text)?.err().map(|why| Val::list([why])))
        }
        (_, []) => Val::Format(name.strip_prefix("format.")?.into()),
        _ => return None,
    }))
}

/// None if there is no such format.
fn check(format: &str, text: &str) -> Option<Result<(), &'static str>> {
    let allows = |format| formats::allows(format, text) == Some(true);
    Some(match format {
        "dns1123Label" => names::dns_label(text),
        "dns1123Subdomain" => names::dns_subdomain(text),
        "dns1035Label" => names::dns_1035_label(text),
        "qualifiedName" => names::qualified_name(text),
        "labelValue" => names::label_value(text),
        "uri" => ensure(Url::is_valid(text), "invalid URI for request"),
        "uuid" => ensure(allows(format), "does not match the UUID format"),
        "byte" => ensure(allows(format), "invalid base64"),
        "date" => ensure(allows(format), "invalid date"),
        "datetime" => ensure(allows(format), "invalid datetime"),
        _ => check(
            format.strip_suffix("Prefix").filter(|whole| whole.starts_with("dns") && !whole.ends_with('x'))?,
            &names::completed(text),
        )?,
    })
}
