//! Saying which writes to read.

use std::str::FromStr;

use reconcile_sim_apiserver::Target;
use rusqlite::types::Value as Sql;

use super::objects::is_event;

/// The objects of a kind, in any case of letters, and perhaps of one name or namespace.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct Selector {
    pub kind: String,
    pub group: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
}

/// The name may be left out too, for every object of a kind.
impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, namespace, name) = match *text.split('/').collect::<Vec<_>>() {
            ref parts if parts.contains(&"") => return Err(format!("a part is empty; expected {}", Self::FORM)),
            [kind] => (kind, None, None),
            [kind, name] => (kind, None, Some(name)),
            [kind, namespace, name] => (kind, Some(namespace), Some(name)),
            _ => return Err(format!("expected {}", Self::FORM)),
        };
        let (kind, group) = kind.split_once('.').map_or((kind, None), |(kind, group)| (kind, Some(group)));
        let [group, namespace, name] = [group, namespace, name].map(|part| part.map(Into::into));
        Ok(Self { kind: kind.into(), group, namespace, name })
    }
}

impl Selector {
    /// How one is typed.
    pub const FORM: &str = "KIND[.GROUP]/[NAMESPACE/]NAME";

    pub(super) fn has_group_of(&self, target: &Target) -> bool {
        let Some(group) = &self.group else { return true };
        group == target.group() || (is_event(group, &target.kind) && is_event(target.group(), &target.kind))
    }

    /// If so, the index holds its writes in their order.
    pub(super) fn is_one_object(&self) -> bool {
        self.name.is_some() && self.namespace.is_some()
    }
}

impl From<&Target> for Selector {
    fn from(target: &Target) -> Self {
        let [group, namespace, name] = [target.group(), &target.namespace, &target.name].map(|it| Some(it.into()));
        Self { kind: target.kind.to_string(), group, namespace, name }
    }
}

/// Which writes to give. Each part that is set must match.
#[derive(Debug, Clone, Default)]
#[allow(missing_docs)]
pub struct WriteFilter {
    pub run: Option<i64>,
    /// The highest `seq`.
    pub until: Option<usize>,
    pub object: Option<Selector>,
    pub manager: Option<String>,
    /// Accepted, with nothing stored.
    pub no_ops: bool,
    /// Not known to have stored nothing.
    pub changed: bool,
}

/// A condition in SQL, and the values of its parameters.
pub(super) type Condition = (String, Vec<Sql>);

impl WriteFilter {
    /// All but `run`, `until` and the group.
    pub(super) fn condition(&self) -> Condition {
        let object = self.object.clone().unwrap_or_default();
        let parts = [
            ("kind = ? COLLATE NOCASE", self.object.is_some().then(|| object.kind.into())),
            ("name = ?", object.name.map(Sql::from)),
            ("namespace = ?", object.namespace.map(Sql::from)),
            ("? IN (manager, writer)", self.manager.clone().map(Sql::from)),
            ("changed = ? AND refusal IS NULL", self.no_ops.then_some(false.into())),
            ("changed IS NOT ?", self.changed.then_some(false.into())),
        ];
        let (conditions, values): (Vec<_>, _) =
            parts.into_iter().filter_map(|(sql, value)| Some((sql, value?))).unzip();
        (if conditions.is_empty() { "true".into() } else { conditions.join(" AND ") }, values)
    }
}
