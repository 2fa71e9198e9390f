//! The lines of a watch.

use bytes::Bytes;
use reconcile_sim_apiserver::{Object, Status};
use reconcile_sim_tree::Value;

use crate::api::history::Change;
use crate::api::selection::Selection;
use crate::api::view::View;

/// What one watcher is to see, and in which form.
pub(super) struct Events {
    pub(super) selection: Selection,
    pub(super) view: View,
}

impl Events {
    pub(super) fn added(&self, object: &Object) -> Bytes {
        self.line("ADDED", object.to_value())
    }

    /// An object that goes, or leaves the selection, is shown as it last was, with the version of its going.
    pub(super) fn of(&self, change: &Change) -> Option<Bytes> {
        let [before, after] = [&change.before, &change.after].map(|object| self.selection.pick(object.as_ref()));
        let (event_type, object) = match (before, after) {
            (None, None) => return None,
            (None, Some(after)) => ("ADDED", after),
            (Some(_), Some(after)) => ("MODIFIED", after),
            (Some(before), None) => ("DELETED", before),
        };
        let print = || {
            let mut object = object.to_value();
            object.set("metadata.resourceVersion", change.revision.to_string());
            self.line(event_type, object)
        };
        let api_version = &self.selection.resource.api_version;
        Some(if self.view == View::WHOLE { change.line(event_type, api_version, print) } else { print() })
    }

    pub(super) fn bookmark(&self, revision: u64, ends_initial_events: bool) -> Bytes {
        let resource = &self.selection.resource;
        let bare =
            Value::map([("apiVersion", resource.api_version.clone().into()), ("kind", resource.kind.clone().into())]);
        let mut object = resource.as_typed(&bare).unwrap_or(bare);
        object.set("metadata.resourceVersion", revision.to_string());
        if ends_initial_events {
            object.make("metadata.annotations").insert("k8s.io/initial-events-end", "true");
        }
        self.line("BOOKMARK", object)
    }

    pub(super) fn error(&self, status: &Status) -> Bytes {
        self.line("ERROR", status.to_value())
    }

    fn line(&self, event_type: &str, object: Value) -> Bytes {
        let object = self.view.object(&self.selection.resource, object);
        // The history may keep the line, so it gets no room to spare.
        [r#"{"type":""#, event_type, r#"","object":"#, &object.to_string(), "}\n"].concat().into()
    }
}
