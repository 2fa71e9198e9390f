//! From a trace back to the form that it has in a file.

use reconcile_sim_apiserver::{Subresource, Target};
use reconcile_sim_simulator::Event;

use super::Trace;
use super::format::{self, Operation, VERSION};

impl From<&Trace> for format::Trace {
    fn from(trace: &Trace) -> Self {
        let expect = trace.expect.iter();
        let expect =
            expect.map(|(strategy, codes)| (strategy.clone(), codes.iter().map(|code| code.name().into()).collect()));
        Self {
            schema: None,
            version: Some(VERSION),
            name: Some(trace.name.clone()),
            description: trace.description.clone(),
            kubernetes: Some(trace.history.kubernetes.name().into()),
            events: trace.history.events.iter().map(Into::into).collect(),
            expect: (!trace.expect.is_empty()).then(|| expect.collect()),
        }
    }
}

impl From<&Event> for format::Event {
    fn from(event: &Event) -> Self {
        match event {
            Event::Deploy(objects) => Self::Deploy(format::Deploy { objects: objects.clone(), files: Vec::new() }),
            Event::Switch(tool) => Self::Switch(format::Switch { strategy: tool.map(|tool| tool.name.into()) }),
            Event::Fault(fault, target, timing) => Self::Fault(format::Fault {
                fault: *fault,
                target: target.into(),
                skip: timing.skip,
                at_start: timing.at_start,
            }),
            Event::Redeploy => Self::Redeploy(format::Redeploy {}),
            Event::Undeploy(targets) => {
                Self::Undeploy(format::Undeploy { targets: targets.iter().map(Into::into).collect() })
            }
            Event::Write(request, timing) => Self::Write(format::Write {
                manager: request.manager.to_string(),
                verb: request.verb,
                target: Some((&request.target).into()),
                body: request.body.clone(),
                subresource: request.subresource.and_then(|subresource| match subresource {
                    Subresource::Status => Some(format::Subresource::Status),
                    Subresource::Scale => Some(format::Subresource::Scale),
                    Subresource::Finalize => Some(format::Subresource::Finalize),
                    // Only the HTTP API makes these.
                    Subresource::Binding | Subresource::Eviction | Subresource::Approval => None,
                }),
                timing: *timing,
            }),
            Event::Webhook(webhook) => {
                let operations =
                    [webhook.on_create.then_some(Operation::Create), webhook.on_update.then_some(Operation::Update)];
                Self::Webhook(format::Webhook {
                    name: webhook.name.to_string(),
                    kinds: webhook.kinds.iter().map(ToString::to_string).collect(),
                    operations: operations.into_iter().flatten().collect(),
                    patch: webhook.patch.clone(),
                })
            }
        }
    }
}

impl From<&Target> for format::Target {
    fn from(target: &Target) -> Self {
        Self {
            api_version: target.api_version.to_string(),
            kind: target.kind.to_string(),
            namespace: (!target.namespace.is_empty()).then(|| target.namespace.to_string()),
            name: target.name.to_string(),
        }
    }
}
