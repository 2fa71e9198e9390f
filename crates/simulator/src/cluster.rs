//! What a history is played on. A real server can stand behind this too, which is how the simulator is checked.

use reconcile_sim_apiserver::{Answer, Catalog, Object, Request, Server, Target, Webhook};

/// An API server.
pub trait Cluster {
    /// The kinds that it serves now.
    fn catalog(&self) -> &Catalog;

    /// Reads an object, if there is one.
    fn get(&mut self, target: &Target) -> Option<Object>;

    /// Sends a write. The judge needs the answer's trail to show what each webhook was given and what it passed on.
    fn write(&mut self, request: &Request) -> Answer;

    /// Registers a webhook, which sees the very next request.
    fn add_webhook(&mut self, webhook: &Webhook);
}

impl Cluster for Server {
    fn catalog(&self) -> &Catalog {
        self.catalog()
    }

    fn get(&mut self, target: &Target) -> Option<Object> {
        Server::get(self, target).ok()
    }

    fn write(&mut self, request: &Request) -> Answer {
        self.write(request)
    }

    fn add_webhook(&mut self, webhook: &Webhook) {
        self.add_webhook(webhook.clone());
    }
}
