//! What a kind's own rules may look at.

use reconcile_sim_tree::Value;

use crate::schema::Type;
use crate::{Kubernetes, User};

/// The write that an object is being prepared for.
pub(crate) struct Change<'a> {
    /// None on a create.
    pub(crate) old: Option<&'a Value>,
    pub(crate) ty: &'a Type,
    pub(crate) kubernetes: Kubernetes,
    pub(crate) now: i64,
    pub(crate) user: &'a User,
}
