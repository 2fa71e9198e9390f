//! Every version that is modelled. What sets one apart, beyond its generated tables, is in `features`.

use super::model::Model;

macro_rules! model {
    ($minor:literal) => {
        Model::new(
            concat!("1.", $minor),
            $minor,
            include_str!(concat!("../../schema/1.", $minor, ".txt")),
            include_str!(concat!("../../schema/1.", $minor, "-roles.jsonl")),
        )
    };
}

/// The first is the default, and the last is the latest.
pub(super) static VERSIONS: [Model; 5] = [model!(34), model!(33), model!(35), model!(36), model!(37)];
