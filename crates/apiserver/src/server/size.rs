//! How large an object is in etcd.

use reconcile_sim_tree::Value;

use crate::schema::Type;
use crate::{Object, Resource};

/// etcd's default limit on a request, less the key and the framing around the object.
const MAX_STORED_BYTES: usize = (3 << 19) - 256;

/// The size is exact for the kinds that are stored as JSON, and within a few percent for those stored as protobuf.
pub(super) fn fits_in_etcd(object: &Object, resource: &Resource) -> bool {
    // JSON spends at most six bytes on one, and a field's owner is no longer than the field. Most objects end here.
    let managers = object.managers.len();
    if rough_bytes(&object.body) * 6 * (1 + managers) < MAX_STORED_BYTES {
        return true;
    }
    let is_json = resource.is_custom() || resource.is("CustomResourceDefinition") || resource.is("APIService");
    let body = if is_json { object.body.to_string().len() } else { protobuf_bytes(&object.body, &resource.ty) };
    body + object.managers.to_value().to_string().len() <= MAX_STORED_BYTES
}

fn rough_bytes(value: &Value) -> usize {
    let entries = value.entries().iter().map(|(key, inner)| key.len() + rough_bytes(inner));
    4 + value.str().len() + entries.chain(value.items().iter().map(rough_bytes)).sum::<usize>()
}

fn protobuf_bytes(value: &Value, ty: &Type) -> usize {
    const TAG_AND_LENGTH: usize = 2;
    let key_bytes = |key: &str| if ty.field(key).is_some() { 0 } else { key.len() + 2 * TAG_AND_LENGTH };
    TAG_AND_LENGTH
        + match (ty, value) {
            (Type::Opaque, _) => value.to_string().len(),
            (Type::Bytes, _) => value.str().len() / 4 * 3,
            (_, Value::List(items)) => items.iter().map(|item| protobuf_bytes(item, ty.item())).sum(),
            (_, Value::Map(map)) => {
                map.entries().iter().map(|(key, inner)| key_bytes(key) + protobuf_bytes(inner, ty.child(key))).sum()
            }
            _ => value.str().len(),
        }
}
