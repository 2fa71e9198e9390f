//! IP addresses and ranges. The older fields still take leading zeros, which are read as decimal.
//!
//! Upstream:
//! - `k8s.io/apimachinery/pkg/util/validation`: `IsValidIPForLegacyField`, `IsValidCIDRForLegacyField`, `IsValidCIDR`
//! - `pkg/apis/core/validation`: `ValidateEndpointIP`

use std::net::{IpAddr, Ipv4Addr};

use crate::features::Feature;
use crate::validation::field::At;
use crate::validation::names;

fn decimal(digits: &str) -> Option<u8> {
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

fn parse_v4(text: &str) -> Option<Ipv4Addr> {
    let mut parts = text.split('.');
    let mut octet = || decimal(parts.next()?);
    let address = Ipv4Addr::new(octet()?, octet()?, octet()?, octet()?);
    parts.next().is_none().then_some(address)
}

pub(super) fn parse_ip(text: &str) -> Option<IpAddr> {
    parse_v4(text).map(IpAddr::V4).or_else(|| text.parse().ok()).map(|address| address.to_canonical())
}

#[derive(Clone, Copy)]
pub(super) struct Cidr {
    pub(super) address: IpAddr,
    prefix: u32,
}

impl Cidr {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (address, prefix) = text.split_once('/')?;
        let address = parse_v4(address).map(IpAddr::V4).or_else(|| address.parse().ok())?;
        let prefix = decimal(prefix)?.into();
        (prefix <= if address.is_ipv4() { 32 } else { 128 }).then_some(Self { address, prefix })
    }

    /// The address, from the highest bit down.
    fn bits(self) -> u128 {
        match self.address {
            IpAddr::V4(address) => u128::from(address.to_bits()) << 96,
            IpAddr::V6(address) => address.to_bits(),
        }
    }

    pub(super) fn strictly_contains(self, other: Self) -> bool {
        self.address.is_ipv4() == other.address.is_ipv4()
            && self.prefix < other.prefix
            && (self.bits() ^ other.bits()).leading_zeros() >= self.prefix
    }
}

pub(super) fn cidr(text: &str) -> Result<(), &'static str> {
    Cidr::parse(text).map(drop).ok_or("must be a valid CIDR value, such as 10.9.8.0/24")
}

/// A range in a field that is older than the strict rules.
pub(super) fn legacy_cidr(range: At) {
    if range.passes(|range| range.is(cidr)) && range.server_has(Feature::StrictIPCIDRValidation) {
        range.is(|text| {
            let is_plain =
                |net: ipnet::IpNet| net == net.trunc() && names::strict_ip_address(&net.addr().to_string()).is_ok();
            let has_zeros =
                text.split(['.', '/']).any(|part| part.len() > 1 && part.starts_with('0') && !part.contains(':'));
            names::ensure(text.parse().is_ok_and(is_plain) && !has_zeros, "must have no leading 0s and no host bits")
        });
    }
}

/// A range as the newer fields take it.
pub(super) fn canonical_cidr(text: &str) -> Result<(), &'static str> {
    let is_canonical = |range: &Cidr| {
        range.bits().checked_shl(range.prefix).unwrap_or(0) == 0
            && text == format!("{}/{}", range.address.to_canonical(), range.prefix)
    };
    Cidr::parse(text).filter(is_canonical).map(drop).ok_or("must be a CIDR range in canonical form, with no host bits")
}

/// An address that traffic can be sent to from another machine.
pub(super) fn reachable_ip(address: At) {
    if address.passes(|address| address.is_ip()) {
        address.is(not_local);
    }
}

fn not_local(text: &str) -> Result<(), &'static str> {
    let is_local = parse_ip(text).is_some_and(|address| {
        let is_link_local = match address {
            IpAddr::V4(address) => address.is_link_local() || matches!(address.octets(), [224, 0, 0, _]),
            IpAddr::V6(address) => address.is_unicast_link_local() || address.segments()[0] & 0xff0f == 0xff02,
        };
        is_link_local || address.is_unspecified() || address.is_loopback()
    });
    if is_local { Err("may not be an unspecified, loopback or link-local address") } else { Ok(()) }
}

pub(super) fn not_ip(text: &str) -> Result<(), &'static str> {
    if parse_ip(text).is_some() { Err("must be a DNS name, not an IP address") } else { Ok(()) }
}

/// Whether a list of several addresses or ranges is anything but one of each family.
pub(super) fn is_bad_pair(list: At) -> bool {
    matches!(list.items(), [first, second, rest @ ..]
        if !rest.is_empty() || first.str().contains(':') == second.str().contains(':'))
}
