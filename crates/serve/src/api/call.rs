//! The query and the headers of a request.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::header::{CONTENT_TYPE, HeaderName, USER_AGENT};
use reconcile_sim_apiserver::{Kubernetes, User};

use super::tries::Tries;
use super::users::Identity;
use crate::Sender;

const MAX_MANAGER_BYTES: usize = 128;

pub(super) struct Call<'a> {
    /// The server's version, which decides how a body is read.
    pub(super) kubernetes: Kubernetes,
    pub(super) http: &'a http::Request<Bytes>,
    pub(super) sender: Sender,
    pub(super) user: Arc<User>,
    pub(super) tries: Tries,
    /// The fields that reading a protobuf body dropped.
    pub(super) unread_fields: OnceLock<Vec<String>>,
    query: Vec<(Cow<'a, str>, Cow<'a, str>)>,
}

impl<'a> Call<'a> {
    pub(super) fn new(kubernetes: Kubernetes, http: &'a http::Request<Bytes>, identity: Identity) -> Self {
        Self {
            kubernetes,
            http,
            sender: Sender::Client(identity.caller),
            user: identity.user,
            tries: Tries::default(),
            unread_fields: OnceLock::new(),
            query: form_urlencoded::parse(http.uri().query().unwrap_or_default().as_bytes()).collect(),
        }
    }

    pub(super) fn option(&self, name: &str) -> Option<&str> {
        self.query.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_ref())
    }

    /// Anything but `false` and `0` is true.
    pub(super) fn flag(&self, name: &str) -> Option<bool> {
        self.option(name).map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub(super) fn media_type(&self) -> &str {
        self.header_up_to(CONTENT_TYPE, ';').trim()
    }

    /// The field manager of a client that names none.
    pub(super) fn agent(&self) -> &str {
        let name = self.header_up_to(USER_AGENT, '/');
        &name[..name.floor_char_boundary(MAX_MANAGER_BYTES)]
    }

    fn header_up_to(&self, name: HeaderName, end: char) -> &str {
        let value = self.http.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        value.split(end).next().unwrap_or_default()
    }
}
