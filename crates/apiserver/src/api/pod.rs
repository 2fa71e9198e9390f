//! What a Pod's containers add up to.
//!
//! Upstream:
//! - `k8s.io/component-helpers/resource`: `AggregateContainerRequests`, `AggregateContainerLimits`

use reconcile_sim_tree::Value;

use crate::quantity::Quantity;

/// How much of a resource the containers ask for at their peak. Sidecars run beside everything that follows them.
pub(crate) fn container_total(spec: &Value, part: &str, resource: &str) -> Option<Quantity> {
    let amount = |container: &Value| Quantity::parse(container["resources"][part][resource].str());
    let nanos = |container: &Value| amount(container).map_or(0, |amount| amount.nanos());
    let (mut sidecars, mut peak) = (0_i128, 0);
    for container in spec["initContainers"].items() {
        let running = sidecars.saturating_add(nanos(container));
        peak = peak.max(running);
        if container["restartPolicy"] == "Always" {
            sidecars = running;
        }
    }
    let steady = spec["containers"].items().iter().map(nanos).fold(sidecars, i128::saturating_add);
    let notation = spec["containers"].items().iter().chain(spec["initContainers"].items()).find_map(amount)?;
    Some(notation.with_nanos(peak.max(steady)))
}
