//! Who is told what goes on in a server.

use reconcile_sim_apiserver::{Answer, Catalog, Decision, Request, Server, Status, User};

/// Whose credentials a request came with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    /// The program under test.
    Operator,
    /// Anyone else.
    Other,
}

/// Who sent a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    /// A client, over HTTP.
    Client(Caller),
    /// Whoever holds the [`Api`](crate::Api), under a label of their own. That of a racing write is empty.
    Holder(&'static str),
    /// The server's own controllers.
    Server,
}

impl Sender {
    pub(crate) fn caller(self) -> Caller {
        if let Self::Client(caller) = self { caller } else { Caller::Other }
    }
}

/// What a client asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// A get, a list or a document.
    Read,
    /// A watch.
    Watch,
    /// Anything but a GET.
    Write,
}

/// What happens to a write in place of its ordinary course.
#[derive(Debug, Clone)]
pub enum Interference {
    /// It is refused with this, before it reaches the server.
    Refuse(Status),
    /// It is made, and its sender gets this in place of the answer.
    LoseAnswer(Status),
    /// It is refused with this, and nobody is told.
    Discard(Status),
    /// It is made, and from it on the operator's watch events of its kind are held back.
    HoldEvents,
}

/// It is called in the order of the writes, while every client waits.
pub trait RequestObserver: Send {
    /// A client's request for this path has come.
    fn received(&mut self, _caller: Caller, _access: Access, _path: &str) {}

    /// A user who is no administrator needed a permission. Those that a write was refused for are in its answer instead.
    fn decided(&mut self, _user: &User, _decision: &Decision, _catalog: &Catalog) {}

    /// The writes of others that get in just before this one.
    fn racing(&mut self, _sender: Sender, _request: &Request, _server: &Server) -> Vec<Request> {
        Vec::new()
    }

    /// Whether this write meets a fault. It is asked once.
    fn interfere(&mut self, _sender: Sender, _request: &Request) -> Option<Interference> {
        None
    }

    /// A write or a dry run was answered. Its consequences come in calls of their own.
    fn wrote(&mut self, sender: Sender, request: &Request, answer: &Answer, catalog: &Catalog);
}
