//! The field managers of a run, and how the requests of a trace's writers are sent.

use reconcile_sim_apiserver::{Object, Request, Server, Target, Verb};
use reconcile_sim_tree::{Value, tree};

/// The field manager of the strategy under test, and the writer that stands for a program under test.
pub const OPERATOR: &str = "operator";

/// The manager of what a history needs and does not create, such as a namespace on its first use.
pub const SETUP: &str = "sim";

/// The manager of a real operator's inputs.
pub const USER: &str = "user";

/// A trace's request as it is sent: an apply is forced, an update has the live version, and a delete is in the background.
pub fn as_foreign(request: &Request, read: impl FnOnce(&Target) -> Option<Object>) -> Request {
    let mut request = Request { force: request.verb == Verb::Apply, ..request.clone() };
    match request.verb {
        Verb::Delete => request.body = in_background(),
        Verb::Update => {
            let live = read(&request.target).unwrap_or_default();
            request.body.copy_from(&live.body, "metadata.resourceVersion");
        }
        _ => {}
    }
    request
}

/// The write that must go first, if `request` makes an object in a namespace that is not there.
pub fn missing_namespace(request: &Request, server: &Server) -> Option<Request> {
    if !matches!(request.verb, Verb::Create | Verb::Apply) || request.target.namespace.is_empty() {
        return None;
    }
    let namespace = new_namespace(&request.target.namespace);
    server.get(&namespace.target).is_err().then_some(namespace)
}

pub(crate) fn new_namespace(name: &str) -> Request {
    let namespace = tree!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}});
    Request::new(Verb::Create, Target::of(&namespace), SETUP, namespace)
}

/// A plain delete would leave a Job waiting on an `orphan` finalizer.
pub(crate) fn in_background() -> Value {
    Value::map([("propagationPolicy", "Background".into())])
}
