//! The values of Secrets in a trace.

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::Event;
use reconcile_sim_simulator::secrets::{conceal, conceal_body};
use reconcile_sim_tree::Value;

use super::Trace;

impl Trace {
    /// Whether any of its events holds a value of a Secret.
    pub fn holds_secrets(&self) -> bool {
        self.redacted() != *self
    }

    /// A copy to show, with `<secret>` in place of each value of a Secret. It does not replay as the original does.
    pub fn redacted(&self) -> Self {
        let mut trace = self.clone();
        let placeholder = &mut |_: &Value| Value::from("<secret>");
        for event in &mut trace.history.events {
            match event {
                Event::Deploy(manifests) => {
                    for manifest in manifests {
                        if Target::of(manifest).is_secret() {
                            conceal(manifest, &[], placeholder);
                        }
                    }
                }
                Event::Write(request, _) if request.target.is_secret() => {
                    conceal_body(&mut request.body, request.verb, placeholder);
                }
                Event::Webhook(webhook) if webhook.kinds.iter().any(|kind| kind == "Secret") => {
                    conceal(&mut webhook.patch, &[], placeholder);
                }
                _ => {}
            }
        }
        trace
    }
}
