//! URLs as Go reads them. The crates follow the browsers' rules, which drop default ports and change a host's case.
//!
//! Upstream:
//! - `net/url`: `ParseRequestURI`, `Parse`, `URL.EscapedPath`, `URL.Query`

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const ESCAPED_IN_PATH: &AsciiSet = &UNRESERVED
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Url {
    pub(super) scheme: String,
    /// With its port.
    pub(super) host: String,
    user: String,
    opaque: String,
    path: String,
    query: String,
    fragment: String,
}

impl Url {
    /// Whether it is absolute, or an absolute path.
    pub(super) fn is_valid(text: &str) -> bool {
        Self::read(text, true).is_some()
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = Self::read(rest, false).filter(|_| Self::is_valid(text) && has_good_escapes(fragment))?;
        Some(Self { fragment: fragment.into(), ..url })
    }

    fn read(text: &str, is_request: bool) -> Option<Self> {
        if text.is_empty() || text.starts_with(':') || text.contains(|symbol: char| symbol.is_ascii_control()) {
            return None;
        }
        let is_scheme =
            |word: &str| word.starts_with(|first: char| first.is_ascii_alphabetic()) && is_made_of(word, "+-.");
        let (scheme, rest) = text.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", text));
        let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self { scheme: scheme.to_ascii_lowercase(), query: query.into(), ..Self::default() };
        if !rest.starts_with('/') && text != "*" {
            return (!scheme.is_empty()).then(|| Self { opaque: rest.into(), ..url });
        }
        let may_have_host = !scheme.is_empty() || !(is_request || rest.starts_with("///"));
        let mut path = rest;
        if let Some(rest) = rest.strip_prefix("//").filter(|_| may_have_host) {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            if !is_made_of(user, "-._:~!$&'()*+,;=%@") || !has_good_escapes(user) || !is_host(host) {
                return None;
            }
            (url.user, url.host) = (user.into(), percent_decode_str(host).decode_utf8_lossy().into());
        }
        has_good_escapes(path).then(|| Self { path: path.into(), ..url })
    }

    /// The host without brackets, and the port.
    pub(super) fn host_and_port(&self) -> (&str, &str) {
        let (host, port) = self.host.rsplit_once(':').filter(|(_, port)| is_port(port)).unwrap_or((&self.host, ""));
        (host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host), port)
    }

    pub(super) fn escaped_path(&self) -> String {
        if is_made_of(&self.path, "-_.~$&+,/:;=@!'()*[]%") {
            return self.path.clone();
        }
        percent_encode(&percent_decode_str(&self.path).collect::<Vec<_>>(), ESCAPED_IN_PATH).to_string()
    }

    pub(super) fn parameters(&self) -> BTreeMap<String, Vec<String>> {
        let decoded = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
        let mut parameters = BTreeMap::<_, Vec<_>>::new();
        for pair in
            self.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';') && has_good_escapes(pair))
        {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            parameters.entry(decoded(key)).or_default().push(decoded(value));
        }
        parameters
    }
}

fn is_made_of(text: &str, symbols: &str) -> bool {
    text.chars().all(|symbol| symbol.is_ascii_alphanumeric() || symbols.contains(symbol))
}

fn has_good_escapes(text: &str) -> bool {
    text.split('%').skip(1).all(|rest| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2)
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|digit| digit.is_ascii_digit())
}

fn is_host(host: &str) -> bool {
    let has_good_port = match host.strip_prefix('[') {
        Some(rest) => rest.rsplit_once(']').is_some_and(|(address, port)| {
            address.split("%25").next().unwrap_or_default().parse::<std::net::Ipv6Addr>().is_ok()
                && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))
        }),
        None => host.rsplit_once(':').is_none_or(|(_, port)| is_port(port)),
    };
    // Only a percent sign and bytes beyond ASCII may be escaped.
    let escapes_ascii = host.split('%').skip(1).any(|rest| rest < "8" && !rest.starts_with("25"));
    let ascii: String = host.chars().filter(char::is_ascii).collect();
    has_good_port && has_good_escapes(host) && !escapes_ascii && is_made_of(&ascii, "-_.~!$&'()*+,;=:[]<>\"%")
}
