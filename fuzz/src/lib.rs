//! What the fuzz targets share.

use reconcile_sim_apiserver::{Answer, Request, Server, Target, Verb};
use reconcile_sim_tree::json::{self, Repeats};
use reconcile_sim_tree::{Value, tree};

/// The texts of an input that has several. NUL parts them, so that none needs escaping.
pub fn parts<const N: usize>(input: &str) -> Option<[&str; N]> {
    input.splitn(N, '\0').collect::<Vec<_>>().try_into().ok()
}

/// The document, if the text is one.
pub fn json(text: &str) -> Option<Value> {
    json::parse(text, Repeats::Replace).ok().map(|parsed| parsed.value)
}

/// The CRD of the kind `Widget` in `example.com/v1`.
pub fn widget_definition(schema: &Value, columns: &Value) -> Value {
    tree!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "widgets.example.com"},
        "spec": {
            "group": "example.com",
            "scope": "Cluster",
            "names": {"kind": "Widget", "plural": "widgets"},
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "schema": {"openAPIV3Schema": schema},
                "additionalPrinterColumns": columns,
            }],
        },
    })
}

/// Writes `body` to the object that `manifest` names, and checks that a refusal stores nothing.
pub fn write(server: &mut Server, verb: Verb, manifest: &Value, body: &Value) -> Answer {
    let revision = server.revision();
    let answer = server.write(&Request::new(verb, Target::of(manifest), "fuzzer", body.clone()));
    assert!(answer.result.is_ok() || server.revision() == revision, "a refused {verb:?} was stored");
    answer
}
