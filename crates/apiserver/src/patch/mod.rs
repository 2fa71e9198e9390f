//! The patch formats that need more than a tree: JSON Patch in the server's dialect, and strategic merge patch.

mod json;
mod strategic;
mod three_way;

pub use json::apply_json_patch;
pub use strategic::apply_strategic;
pub use three_way::three_way_strategic;

const DIRECTIVE: &str = "$patch";
const RETAIN_KEYS: &str = "$retainKeys";
const SET_ORDER: &str = "$setElementOrder/";
const DELETE_FROM: &str = "$deleteFromPrimitiveList/";
