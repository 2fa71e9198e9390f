//! Holds a reconciler to "it stops writing, on any history". With `--bug` it fails, and prints a shrunk trace.

use reconcile_sim::{ApiError, Client, Fuzz};
use serde_json::{Value, json};

fn main() {
    let has_bug = std::env::args().any(|argument| argument == "--bug");
    let reconcile = move |client: &mut Client, desired: &Value| -> Result<(), ApiError> {
        let live = client.get()?;
        // The bug: the server adds defaults, so the live object never matches the manifest itself.
        let expected = if has_bug { desired.clone() } else { client.dry_run().force_apply(desired)? };
        if live.map(content) != Some(content(expected)) {
            client.force_apply(desired)?;
        }
        Ok(())
    };
    Fuzz::new(1, 200).assert_fixed_point(move || reconcile);
}

/// An object without the metadata that the server keeps for itself.
fn content(mut object: Value) -> Value {
    // A dry run can keep an empty map that a real write drops.
    let maps = ["labels", "annotations"].map(|key| object["metadata"][key].as_object().cloned().unwrap_or_default());
    object["metadata"] = json!(maps);
    object
}
