//! A pod's spec.

use std::collections::BTreeSet;

use super::field::At;
use super::names;

pub(super) fn spec(spec: At) {
    let mut volumes = BTreeSet::new();
    for volume in spec.field("volumes").each() {
        volume.field("name").unique(&mut volumes);
        for (source, _) in volume.entries().iter().filter(|(key, _)| key != "name").skip(1) {
            volume.field(source).forbidden("may not specify more than 1 volume type");
        }
    }
    let mut containers = BTreeSet::new();
    spec.field("containers").required();
    for container in spec.field("containers").each() {
        if let Some(name) = container.field("name").required() {
            name.is(names::dns_label);
            name.unique(&mut containers);
        }
        container.field("image").required();
        for port in container.field("ports").each() {
            port.field("containerPort").within(1..=65535);
        }
    }
}
