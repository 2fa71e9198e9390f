//! The query of a list or a watch, apart from its selectors.

use std::time::Duration;

use reconcile_sim_apiserver::{Cause, Status};

use super::call::Call;

const MATCH: &str = "resourceVersionMatch";

pub(super) struct ListOptions<'a> {
    /// None for the latest, and 0 for any.
    pub(super) version: Option<u64>,
    pub(super) version_match: Option<&'a str>,
    pub(super) limit: Option<usize>,
    pub(super) token: Option<&'a str>,
    pub(super) timeout: Option<Duration>,
    pub(super) send_initial_events: Option<bool>,
}

impl<'a> ListOptions<'a> {
    pub(super) fn of(call: &'a Call, is_watch: bool) -> Result<Self, Status> {
        let given = |name| call.option(name).filter(|text| !text.is_empty());
        let number = |name| {
            let unreadable = |text| Status::bad_request(format!("{name} must be a whole number, not {text:?}"));
            given(name).map(|text| text.parse::<i64>().map_err(|_| unreadable(text))).transpose()
        };
        let version = given("resourceVersion").map(|text| {
            let unreadable = || format!("invalid resource version: {text:?} is not a number");
            text.parse().map_err(|_| {
                if is_watch { Status::new(500, "", unreadable()) } else { Status::bad_request(unreadable()) }
            })
        });
        let timeout = number("timeoutSeconds")?.filter(|seconds| *seconds != 0);
        let options = Self {
            version: version.transpose()?,
            version_match: given(MATCH),
            limit: number("limit")?.and_then(|limit| limit.try_into().ok()).filter(|limit| *limit > 0),
            token: given("continue"),
            timeout: timeout.map(|seconds| Duration::from_secs(seconds.clamp(0, u32::MAX.into()).unsigned_abs())),
            send_initial_events: call.flag("sendInitialEvents"),
        };
        let causes = options.faults(is_watch);
        if causes.is_empty() { Ok(options) } else { Err(Status::invalid_options("ListOptions", causes)) }
    }

    fn faults(&self, is_watch: bool) -> Vec<Cause> {
        let (has_match, is_streamed) = (self.version_match.is_some(), self.send_initial_events.is_some());
        let supported = if is_watch { &["NotOlderThan"][..] } else { &["Exact", "NotOlderThan"] };
        let is_exactly_any = self.version_match == Some("Exact") && self.version == Some(0);
        let rules = [
            (
                is_watch && is_streamed && self.version_match != Some("NotOlderThan"),
                MATCH,
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
            ),
            (is_watch && has_match && !is_streamed, MATCH, "a watch may set it only with sendInitialEvents"),
            (!is_watch && has_match && self.version.is_none(), MATCH, "it needs a resourceVersion"),
            (has_match && self.token.is_some(), MATCH, "it may not be set with continue"),
            (!is_watch && is_exactly_any, MATCH, "Exact needs a resourceVersion other than 0"),
            (!is_watch && is_streamed, "sendInitialEvents", "only a watch may set it"),
        ];
        let forbidden = (rules.into_iter().filter(|(is_broken, ..)| *is_broken))
            .map(|(_, field, why)| Cause::new(field, "FieldValueForbidden", format!("Forbidden: {why}")));
        let unsupported = self.version_match.filter(|given| !supported.contains(given)).map(|given| {
            let message = format!("Unsupported value: {given:?}: supported values: {supported:?}");
            Cause::new(MATCH, "FieldValueNotSupported", message)
        });
        forbidden.chain(unsupported).collect()
    }
}

/// Refuses a resourceVersion that has not been given out. Go clients know the refusal by its cause, and list afresh.
pub(super) fn check_reached(version: u64, current: u64) -> Result<(), Status> {
    if version <= current {
        return Ok(());
    }
    let message = format!("Timeout: Too large resource version: {version}, current: {current}");
    let causes = vec![Cause::new("", "ResourceVersionTooLarge", "Too large resource version")];
    Err(Status { causes, ..Status::new(504, "Timeout", message) })
}
