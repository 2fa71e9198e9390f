//! Where a webhook may be called. A manifest can name any host, and only this machine is ever dialled.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use base64::Engine;
use reconcile_sim_tree::{Text, Value};

use crate::decode::BASE64;

const HTTPS_PORT: u16 = 443;

/// A port of a Service whose webhooks are served on a port of 127.0.0.1.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ServiceRoute {
    /// The Service's namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// The port that a `clientConfig` names.
    pub port: u16,
    /// The port that is dialled.
    pub local_port: u16,
    /// A PEM certificate that is trusted there, as well as a webhook's own `caBundle`.
    pub certificate: String,
}

impl ServiceRoute {
    /// Whether a `clientConfig` names this port of this Service.
    pub fn serves(&self, client: &Value) -> bool {
        let service = &client["service"];
        service["namespace"] == self.namespace.as_str()
            && service["name"] == self.name.as_str()
            && service["port"].as_int().unwrap_or(HTTPS_PORT.into()) == i64::from(self.port)
    }

    /// The name that the real server expects of the certificate.
    pub fn host(&self) -> String {
        format!("{}.{}.svc", self.name, self.namespace)
    }
}

/// An HTTPS URL on loopback, and the certificates that vouch for it. None can be made for another host.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Endpoint {
    /// None stands for `localhost`.
    address: Option<IpAddr>,
    port: u16,
    path: String,
    ca_bundle: Value,
    route: Option<ServiceRoute>,
}

impl Endpoint {
    /// Reads a `clientConfig`, or says why it is not called. The URL may hold a secret, so it is not quoted.
    pub(crate) fn of(client: &Value, routes: &[ServiceRoute]) -> Result<Self, &'static str> {
        if let Some(route) = routes.iter().find(|route| route.serves(client)) {
            return Ok(Self {
                address: Some(Ipv4Addr::LOCALHOST.into()),
                port: route.local_port,
                path: cleaned(client.at("service.path").str()),
                ca_bundle: client["caBundle"].clone(),
                route: Some(route.clone()),
            });
        }
        let url = client["url"].as_str().ok_or("it names a Service")?;
        Self::on_loopback(url, &client["caBundle"]).ok_or("its URL is not on loopback")
    }

    fn on_loopback(url: &str, ca_bundle: &Value) -> Option<Self> {
        let (_, rest) = url.split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("https"))?;
        let rest = rest.split(['?', '#']).next()?;
        let (authority, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) if port.bytes().all(|byte| byte.is_ascii_digit()) => (host, port.parse().ok()?),
            Some(_) => return None,
            None => (authority, HTTPS_PORT),
        };
        let address = match host.strip_prefix('[') {
            Some(bracketed) => Some(IpAddr::V6(bracketed.strip_suffix(']')?.parse().ok()?)),
            None if host.eq_ignore_ascii_case("localhost") => None,
            None => Some(IpAddr::V4(host.parse().ok()?)),
        };
        let endpoint = || Self { address, port, path: cleaned(path), ca_bundle: ca_bundle.clone(), route: None };
        address.is_none_or(|address| address.is_loopback()).then(endpoint)
    }

    /// The loopback addresses to try, in order. No name is looked up.
    pub fn sockets(&self) -> Vec<SocketAddr> {
        let localhost = || vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
        let addresses = self.address.map_or_else(localhost, |address| vec![address]);
        addresses.into_iter().map(|address| SocketAddr::new(address, self.port)).collect()
    }

    /// The name or address that its certificate must be for.
    pub fn host(&self) -> String {
        if let Some(route) = &self.route {
            return route.host();
        }
        self.address.map_or_else(|| "localhost".into(), |address| address.to_string())
    }

    /// The host and the port, as a URL spells them.
    pub fn authority(&self) -> String {
        let of_address = |address| SocketAddr::new(address, self.port).to_string();
        self.address.map_or_else(|| format!("localhost:{}", self.port), of_address)
    }

    /// The URL's path.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The PEM certificates to trust.
    pub fn ca_bundle(&self) -> Vec<u8> {
        // Ours comes first, since a bundle is read up to its first fault, and a manifest's may be a placeholder.
        let mut bundle = self.route.as_ref().map(|route| route.certificate.clone().into_bytes()).unwrap_or_default();
        bundle.extend(BASE64.decode(self.ca_bundle.str()).unwrap_or_default());
        bundle
    }

    pub(crate) fn is_of_service(&self) -> bool {
        self.route.is_some()
    }
}

/// The first that the server knows of the versions that a webhook accepts.
pub(crate) fn review_version(accepted: &Value) -> &'static str {
    let known = |version: &Value| ["v1", "v1beta1"].into_iter().find(|known| version == known);
    accepted.items().iter().find_map(known).unwrap_or("v1")
}

/// The real server builds its request with Go's `path.Join`, and envtest counts on that: its paths start with `//`.
fn cleaned(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.split('/') {
        match segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ => segments.push(segment),
        }
    }
    let slash = if path.ends_with('/') && !segments.is_empty() { "/" } else { "" };
    format!("/{}{slash}", segments.join("/"))
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn loopback_is_dialled_without_a_lookup() {
        for (url, sockets, path) in [
            ("https://127.0.0.1:9443/mutate", "[127.0.0.1:9443]", "/mutate"),
            ("HTTPS://127.8.9.10", "[127.8.9.10:443]", "/"),
            ("https://[::1]:9443/a/b?", "[[::1]:9443]", "/a/b"),
            ("https://[::1]/", "[[::1]:443]", "/"),
            ("https://LocalHost:1#", "[127.0.0.1:1, [::1]:1]", "/"),
        ] {
            let endpoint = Endpoint::of(&tree!({"url": url}), &[]).unwrap();
            assert_eq!((format!("{:?}", endpoint.sockets()).as_str(), endpoint.path()), (sockets, path));
        }
    }

    #[test]
    fn nothing_else_is_dialled() {
        let authorities = "example.com localhost.example.com 127.0.0.1.example.com example.localhost localhost. \
            127.0.0.1@example.com localhost:1@example.com example.com#@127.0.0.1 example.com?@127.0.0.1 \
            example.com\\@127.0.0.1 example.com/127.0.0.1 192.0.2.1 [2001:db8::1] [::ffff:192.0.2.1] 0.0.0.0 [::] \
            127.1 0177.0.0.1 2130706433 ::1 [::1 [::1%25lo] [127.0.0.1] 127.0.0.1: 127.0.0.1:+1 127.0.0.1:65536 :1";
        let urls = authorities.split(' ').map(|authority| format!("https://{authority}/hook"));
        for url in urls.chain(["http://127.0.0.1", "127.0.0.1", "https://"].map(String::from)) {
            assert_eq!(Endpoint::of(&tree!({"url": url}), &[]), Err("its URL is not on loopback"), "{url}");
        }
        let service = tree!({"service": {"name": "localhost", "namespace": "default"}});
        assert_eq!(Endpoint::of(&service, &[]), Err("it names a Service"));
    }

    #[test]
    fn only_the_routed_port_of_a_service_is_dialled() {
        let (namespace, name) = ("system".into(), "hooks".into());
        let routes = [ServiceRoute { namespace, name, port: 443, local_port: 9443, certificate: "ours ".into() }];
        let of = |service: Value| Endpoint::of(&tree!({"service": service, "caBundle": "dGhlaXJz"}), &routes);

        let endpoint = of(tree!({"namespace": "system", "name": "hooks", "path": "/mutate"})).unwrap();
        assert_eq!(endpoint.sockets(), [SocketAddr::from((Ipv4Addr::LOCALHOST, 9443))]);
        assert_eq!((endpoint.host().as_str(), endpoint.path()), ("hooks.system.svc", "/mutate"));
        assert_eq!(endpoint.ca_bundle(), b"ours theirs");
        assert_eq!(of(tree!({"namespace": "system", "name": "hooks", "port": 443})).unwrap().path(), "/");
        for other in [
            tree!({"namespace": "system", "name": "hooks", "port": 9443}),
            tree!({"namespace": "system", "name": "other"}),
            tree!({"namespace": "default", "name": "hooks"}),
        ] {
            assert_eq!(of(other), Err("it names a Service"));
        }
    }
}
