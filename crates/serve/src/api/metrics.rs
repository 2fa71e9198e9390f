//! The count of writes that `/metrics` shows.

use std::collections::BTreeMap;
use std::fmt;

use http::header::CONTENT_TYPE;
use http::{HeaderValue, Response};
use reconcile_sim_apiserver::{Answer, Request};
use reconcile_sim_tree::Text;

use crate::Caller;

const MOST_SERIES: usize = 2000;
const MAX_WRITER_BYTES: usize = 128;
/// Stands for the labels that there was no room for.
const OTHERS: &str = "(others)";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Series {
    writer: Text,
    verb: &'static str,
    kind: Text,
    changed: bool,
}

#[derive(Default)]
pub(super) struct Metrics(BTreeMap<Series, u64>);

impl Metrics {
    /// A refused write changed nothing, and a dry run is no write.
    pub(super) fn count(&mut self, caller: Caller, request: &Request, answer: &Answer) {
        if request.dry_run {
            return;
        }
        let manager = &request.manager[..request.manager.floor_char_boundary(MAX_WRITER_BYTES)];
        let writer = |other| Text::from(if caller == Caller::Operator { "operator" } else { other });
        let (verb, kind) = (request.verb.name(), request.target.kind.clone());
        let mut series = Series { writer: writer(manager), verb, kind, changed: answer.changed() };
        if self.0.len() >= MOST_SERIES && !self.0.contains_key(&series) {
            (series.writer, series.kind) = (writer(OTHERS), OTHERS.into());
        }
        *self.0.entry(series).or_default() += 1;
    }

    pub(super) fn to_response(&self) -> Response<String> {
        let mut response = Response::new(self.to_string());
        let media_type = HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8");
        response.headers_mut().insert(CONTENT_TYPE, media_type);
        response
    }
}

/// Prometheus' text format.
impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "# HELP sim_writes_total Writes that were answered, apart from dry runs.")?;
        writeln!(f, "# TYPE sim_writes_total counter")?;
        for (Series { writer, verb, kind, changed }, count) in &self.0 {
            let [writer, kind] =
                [writer, kind].map(|text| text.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n"));
            writeln!(
                f,
                r#"sim_writes_total{{writer="{writer}",verb="{verb}",kind="{kind}",changed="{changed}"}} {count}"#
            )?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_apiserver::{Status, Target, Verb};
    use reconcile_sim_tree::Value;

    use super::*;

    #[test]
    fn series_past_the_limit_are_counted_together() {
        let (mut metrics, answer) = (Metrics::default(), Answer::refusal(Status::not_served()));
        let request = |number: usize| Request::new(Verb::Apply, Target::default(), number.to_string(), Value::Null);
        (0..MOST_SERIES + 5).for_each(|number| metrics.count(Caller::Other, &request(number), &answer));
        metrics.count(Caller::Operator, &request(0), &answer);
        assert_eq!(metrics.0.len(), MOST_SERIES + 2);
        let text = metrics.to_string();
        assert!(text.contains(r#"{writer="(others)",verb="apply",kind="(others)",changed="false"} 5"#));
        assert!(text.contains(r#"{writer="operator",verb="apply",kind="(others)",changed="false"} 1"#));
    }
}
