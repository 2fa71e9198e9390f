//! Who is told what goes on in a server.

use reconcile_sim_apiserver::{Answer, Catalog, Request, Server};

/// Whose credentials a request came with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The program under test.
    Operator,
    /// Anyone else.
    Other,
}

impl Caller {
    /// The user that it is to the API.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Operator => "operator",
            Self::Other => "admin",
        }
    }
}

/// Who sent a request.
#[derive(Debug, Clone, Copy)]
pub struct Sender<'a> {
    /// Whose credentials it had.
    pub caller: Caller,
    /// Its whole user agent, which tells apart the controllers of one program.
    pub agent: &'a str,
}

impl Sender<'static> {
    /// The server's own controllers, and whoever holds the [`Api`](crate::Api).
    pub(crate) const INSIDE: Self = Self { caller: Caller::Other, agent: "" };
}

/// It is called in the order of the writes, while every client waits.
pub trait Witness: Send {
    /// Any request has come.
    fn called(&mut self, _caller: Caller, _is_read: bool) {}

    /// The writes of others that get in just before this one.
    fn racing(&mut self, _sender: Sender, _request: &Request, _server: &Server) -> Vec<Request> {
        Vec::new()
    }

    /// A write or a dry run was answered. Its consequences come in calls of their own.
    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, catalog: &Catalog);
}
