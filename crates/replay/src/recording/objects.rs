//! The objects that were written to, by number, and the kinds of their resources.

use std::collections::{BTreeMap, HashMap};

use reconcile_sim_apiserver::{Catalog, Kubernetes, Target, group_of};
use reconcile_sim_tree::Text;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Address {
    pub(super) group: Text,
    /// A watch gives the kind in its place.
    pub(super) resource: Text,
    pub(super) namespace: Text,
    pub(super) name: Text,
}

/// By group and resource.
pub(super) type Kinds = HashMap<(Text, Text), Text>;

pub(super) fn built_in_kinds() -> Kinds {
    let catalog = Catalog::of(Kubernetes::latest());
    catalog.resources().map(|it| ((group_of(&it.api_version).into(), it.plural.clone()), it.kind.clone())).collect()
}

pub(super) struct Objects {
    addresses: Vec<Address>,
    kinds: Kinds,
}

impl Objects {
    /// Numbers the objects anew, in the order of their addresses, and also returns the new number for each old one.
    /// An object that an audit log has too gets none for its watch, which would tell the same changes again.
    pub(super) fn rank(numbers: BTreeMap<Address, u32>, kinds: Kinds) -> (Self, Vec<Option<u32>>) {
        let mut ranks = vec![None; numbers.len()];
        for (rank, number) in (0..).zip(numbers.values()) {
            ranks[*number as usize] = Some(rank);
        }
        for address in numbers.keys() {
            let Some(kind) = kinds.get(&(address.group.clone(), address.resource.clone())) else { continue };
            let as_watched = Address { resource: kind.clone(), ..address.clone() };
            if as_watched != *address
                && let Some(number) = numbers.get(&as_watched)
            {
                ranks[*number as usize] = None;
            }
        }
        (Self { addresses: numbers.into_keys().collect(), kinds }, ranks)
    }

    pub(super) fn target(&self, object: u32, version: &str) -> Target {
        let Address { group, resource, namespace, name } = self.addresses[object as usize].clone();
        let api_version = if group.is_empty() { version.into() } else { format!("{group}/{version}").into() };
        let kind = self.kinds.get(&(group, resource.clone())).cloned().unwrap_or(resource);
        Target { api_version, kind, namespace, name }
    }
}
