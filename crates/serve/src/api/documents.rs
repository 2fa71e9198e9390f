//! The URLs at which the server describes itself: its version, its health, discovery and OpenAPI.

use http::header::{ACCEPT, CONTENT_TYPE, HOST};
use http::{HeaderValue, Method, Response};
use reconcile_sim_apiserver::{Catalog, Discovery, Status};
use reconcile_sim_tree::{Value, tree};

use super::call::Call;
use super::gaps::Gaps;
use super::reply::{Reply, not_allowed, refusal};

/// The longest path of a document is `openapi/v3/apis/GROUP/VERSION`.
const MOST_SEGMENTS: usize = 5;
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub(super) enum Document<'a> {
    Health(&'a str),
    Version,
    CoreVersions,
    Groups,
    Group(&'a str),
    Resources(String),
    ComponentStatuses,
    OpenApiIndex,
    OpenApi(String),
    OpenApiV2,
}

impl<'a> Document<'a> {
    pub(super) fn named_by(call: &Call<'a>) -> Option<Self> {
        let segments: Vec<_> = call.http.uri().path().trim_matches('/').split('/').take(MOST_SEGMENTS + 1).collect();
        Some(match segments[..] {
            [name @ ("healthz" | "livez" | "readyz")] | [name @ ("healthz" | "livez" | "readyz"), "ping" | "etcd"] => {
                Self::Health(name)
            }
            ["version"] => Self::Version,
            ["api"] => Self::CoreVersions,
            ["apis"] => Self::Groups,
            ["apis", group] => Self::Group(group),
            ["api", version] => Self::Resources(version.into()),
            ["apis", group, version] => Self::Resources(format!("{group}/{version}")),
            ["api", "v1", "componentstatuses"] => Self::ComponentStatuses,
            ["openapi", "v2"] => Self::OpenApiV2,
            ["openapi", "v3"] => Self::OpenApiIndex,
            ["openapi", "v3", "api", version] => Self::OpenApi(version.into()),
            ["openapi", "v3", "apis", group, version] => Self::OpenApi(format!("{group}/{version}")),
            _ => return None,
        })
    }

    /// A group that is not found is no gap: clients probe for optional ones, and the real server has none either.
    pub(super) fn note_gap(&self, gaps: &mut Gaps, call: &Call) {
        // kubectl has read v3 first. It asks at each apply of a custom resource, whose patch is the same either way.
        if matches!(self, Self::OpenApiV2) && call.agent() != "kubectl" {
            gaps.note("not modelled: OpenAPI v2, so a client that checks or merges by it has no schemas; use v3");
        }
    }

    pub(super) fn respond(&self, catalog: &Catalog, call: &Call) -> Response<String> {
        if !matches!(*call.http.method(), Method::GET | Method::HEAD) {
            return refusal(&not_allowed());
        }
        let header = |name| call.http.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let found = match self {
            Self::Health(name) if call.option("verbose").is_some() => {
                return plain("text/plain; charset=utf-8", format!("[+]ping ok\n{name} check passed\n"));
            }
            Self::Health(_) => return plain("text/plain; charset=utf-8", "ok".into()),
            // No bytes are a valid protobuf message. kubectl and Helm go on with that, where a refusal stops them.
            Self::OpenApiV2 if header(ACCEPT).contains("protobuf") => {
                return plain("application/octet-stream", String::new());
            }
            Self::OpenApiV2 => {
                return refusal(&Status::new(406, "NotAcceptable", "not modelled: OpenAPI v2; use /openapi/v3"));
            }
            Self::CoreVersions | Self::Groups if wants_aggregated(header(ACCEPT)) => {
                let list = Discovery::of(catalog).aggregated(matches!(self, Self::CoreVersions));
                return plain(AGGREGATED, list.to_string());
            }
            Self::Version => Some(Discovery::version(catalog.kubernetes())),
            Self::CoreVersions => Some(core_versions(header(HOST))),
            Self::Groups => Some(Discovery::of(catalog).groups()),
            Self::Group(name) => Discovery::of(catalog).group(name),
            Self::Resources(api_version) => Discovery::of(catalog).resources(api_version),
            // There are no components, but tools that list every kind in discovery ask for them.
            Self::ComponentStatuses => {
                Some(tree!({"apiVersion": "v1", "kind": "ComponentStatusList", "metadata": {}, "items": []}))
            }
            Self::OpenApiIndex => Some(Discovery::of(catalog).openapi_index()),
            Self::OpenApi(api_version) => Discovery::of(catalog).openapi(api_version),
        };
        found.map_or_else(|| refusal(&Status::not_served()), |document| Reply::ok(document).into_response())
    }
}

/// Whether aggregated discovery comes before plain JSON among the media types that a client accepts.
fn wants_aggregated(accept: &str) -> bool {
    let is_aggregated = |range: &str| AGGREGATED.split(';').all(|part| range.split(';').any(|it| it.trim() == part));
    let mut ranges =
        accept.split(',').take_while(|range| range.contains(";as=") || !range.contains("application/json"));
    ranges.any(is_aggregated)
}

fn core_versions(address: &str) -> Value {
    let addresses = tree!([{"clientCIDR": "0.0.0.0/0", "serverAddress": address}]);
    tree!({"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses})
}

fn plain(media_type: &'static str, body: String) -> Response<String> {
    let mut response = Response::new(body);
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    response
}
