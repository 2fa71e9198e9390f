//! Storing an object as another cluster holds it.

use reconcile_sim_tree::Value;

use super::{Handling, Server};
use crate::sources::timestamp;
use crate::{Answer, Object, Request, Status};

impl Server {
    /// Stores the request's body with its UID, status and managers, in the place of any object of its name. Nothing
    /// admits or validates it, since a cluster has done that.
    pub fn restore(&mut self, request: &Request) -> Answer {
        let before = self.get(&request.target).ok();
        let stored = match self.store_as_it_is(request) {
            Ok(stored) => stored,
            Err(status) => return Answer::refusal(status),
        };
        let mut answer = Answer {
            status: 201,
            result: Ok(stored.clone()),
            before,
            after: Some(stored),
            trail: Vec::new(),
            warnings: Vec::new(),
            decisions: Vec::new(),
            consequences: Vec::new(),
        };
        if request.target.kind == "CustomResourceDefinition" {
            answer.consequences = self.reconcile_definition(&answer);
        }
        answer
    }

    fn store_as_it_is(&mut self, request: &Request) -> Result<Object, Status> {
        self.note_kind(&request.target);
        let resource = self.resource(&request.target)?.clone();
        let mut object = Object::from_value(request.body.clone());
        object.body = resource.with_defaults(&object.body).map_err(Status::bad_request)?;
        // Nothing that follows expects a CRD that no cluster would take.
        if resource.is("CustomResourceDefinition") && resource.refuses(&object.body, Some(&object.body)) {
            return Err(Status::bad_request("it is not a valid CustomResourceDefinition"));
        }
        object.body.unset("metadata.resourceVersion");
        object.body.set_default("metadata.uid", self.sources.uid());
        object.body.set_default("metadata.creationTimestamp", timestamp(self.sources.now));
        Handling::new(self, resource, request).store(object, &Value::Null)
    }
}
