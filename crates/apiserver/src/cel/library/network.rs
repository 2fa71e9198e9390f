//! URLs, addresses and ranges of addresses.

use std::net::IpAddr;

use ipnet::IpNet;

use super::or_fail;
use crate::cel::url::Url;
use crate::cel::values::Key;
use crate::cel::{Outcome, Val};

const BAD_ADDRESS: &str = "IP Address parse error during conversion from string";
const BAD_RANGE: &str = "network address parse error during conversion from string";

pub(super) fn call(name: &str, operands: &[Val]) -> Option<Outcome> {
    Some(Ok(match (name, operands) {
        ("isURL", [Val::String(text)]) => Url::is_valid(text).into(),
        ("url", [Val::String(text)]) => {
            let url = Url::parse(text).map(|url| Val::Url(url.into()));
            return Some(or_fail(url, "URL parse error during conversion from string"));
        }
        ("getScheme", [Val::Url(url)]) => url.scheme.as_str().into(),
        ("getHost", [Val::Url(url)]) => url.host.as_str().into(),
        ("getHostname", [Val::Url(url)]) => url.host_and_port().0.into(),
        ("getPort", [Val::Url(url)]) => url.host_and_port().1.into(),
        ("getEscapedPath", [Val::Url(url)]) => url.escaped_path().into(),
        ("getQuery", [Val::Url(url)]) => Val::map(
            url.parameters().into_iter().map(|(key, values)| (Key::String(key.into()), Val::list(values))).collect(),
        ),
        ("isIP", [Val::String(text)]) => address(text).is_some().into(),
        ("ip", [Val::String(text)]) => return Some(or_fail(address(text).map(Val::Ip), BAD_ADDRESS)),
        ("ip.isCanonical", [Val::String(text)]) => {
            return Some(or_fail(address(text).map(|address| (address.to_string() == **text).into()), BAD_ADDRESS));
        }
        ("family", [Val::Ip(address)]) => Val::Int(if address.is_ipv4() { 4 } else { 6 }),
        (_, [Val::Ip(address)]) => is_of_class(name, *address)?.into(),
        ("isCIDR", [Val::String(text)]) => range(text).is_some().into(),
        ("cidr", [Val::String(text)]) => return Some(or_fail(range(text).map(Val::Cidr), BAD_RANGE)),
        ("ip", [Val::Cidr(own)]) => Val::Ip(own.addr()),
        ("masked", [Val::Cidr(own)]) => Val::Cidr(own.trunc()),
        ("prefixLength", [Val::Cidr(own)]) => Val::Int(own.prefix_len().into()),
        ("containsIP", [Val::Cidr(own), Val::Ip(other)]) => own.contains(other).into(),
        ("containsIP", [Val::Cidr(own), Val::String(text)]) => own.contains(&address(text)?).into(),
        ("containsCIDR", [Val::Cidr(own), Val::Cidr(other)]) => own.contains(other).into(),
        ("containsCIDR", [Val::Cidr(own), Val::String(text)]) => own.contains(&range(text)?).into(),
        _ => return None,
    }))
}

/// An IPv4 address in the form of IPv6 is refused.
fn address(text: &str) -> Option<IpAddr> {
    text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address)
}

fn range(text: &str) -> Option<IpNet> {
    let (start, bits) = text.split_once('/')?;
    IpNet::new(address(start)?, bits.parse().ok().filter(|length: &u8| length.to_string() == bits)?).ok()
}

fn is_of_class(name: &str, address: IpAddr) -> Option<bool> {
    let (is_local, is_local_multicast, is_broadcast) = match address {
        IpAddr::V4(address) => {
            (address.is_link_local(), address.octets().starts_with(&[224, 0, 0]), address.is_broadcast())
        }
        IpAddr::V6(address) => (address.is_unicast_link_local(), address.segments()[0] & 0xff0f == 0xff02, false),
    };
    Some(match name {
        "isUnspecified" => address.is_unspecified(),
        "isLoopback" => address.is_loopback(),
        "isLinkLocalUnicast" => is_local,
        "isLinkLocalMulticast" => is_local_multicast,
        "isGlobalUnicast" => {
            !(address.is_unspecified() || address.is_loopback() || address.is_multicast() || is_local || is_broadcast)
        }
        _ => return None,
    })
}
