//! Who a request is from.

use std::sync::Arc;

use reconcile_sim_tree::{Text, Value, tree};

const MASTERS: &str = "system:masters";
const AUTHENTICATED: &str = "system:authenticated";
const UNAUTHENTICATED: &str = "system:unauthenticated";
const ANONYMOUS: &str = "system:anonymous";

/// Kubernetes' `UserInfo`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct User {
    pub name: Text,
    pub uid: Text,
    pub groups: Vec<Text>,
    /// A map of lists of strings, or null.
    pub extra: Value,
}

impl User {
    /// A user who has shown a credential, or is impersonated.
    pub fn authenticated(name: &str, groups: impl IntoIterator<Item = impl Into<Text>>) -> Self {
        let mut groups: Vec<Text> = groups.into_iter().map(Into::into).collect();
        if !groups.iter().any(|group| group == AUTHENTICATED || group == UNAUTHENTICATED) {
            groups.push(if name == ANONYMOUS { UNAUTHENTICATED } else { AUTHENTICATED }.into());
        }
        Self { name: name.into(), groups, ..Self::default() }
    }

    /// Whoever shows none.
    pub fn anonymous() -> Self {
        Self::authenticated(ANONYMOUS, [UNAUTHENTICATED])
    }

    /// A user of this name who may do anything.
    pub fn master(name: &str) -> Self {
        Self { uid: name.into(), ..Self::authenticated(name, [MASTERS]) }
    }

    /// The sender of each write that names no other.
    pub fn administrator() -> Arc<Self> {
        thread_local! {
            // One for each thread, so that parallel replays do not contend for its count.
            static ADMINISTRATOR: Arc<User> = Arc::new(User::master("admin"));
        }
        ADMINISTRATOR.with(Arc::clone)
    }

    /// The user of a ServiceAccount.
    pub fn service_account(namespace: &str, name: &str) -> Self {
        let groups = ["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
        Self::authenticated(&format!("system:serviceaccount:{namespace}:{name}"), groups)
    }

    /// The namespace and the name of the ServiceAccount that a user's name stands for.
    pub fn account_in(name: &str) -> Option<(&str, &str)> {
        name.strip_prefix("system:serviceaccount:")?.split_once(':').filter(|(_, name)| !name.contains(':'))
    }

    /// Whether no authorizer is asked about them.
    pub fn is_master(&self) -> bool {
        self.groups.iter().any(|group| group == MASTERS)
    }

    /// As reviews spell it.
    pub fn to_value(&self) -> Value {
        let groups = Value::list(self.groups.iter().cloned());
        let mut info =
            tree!({"username": self.name.clone(), "uid": self.uid.clone(), "groups": groups, "extra": &self.extra});
        info.make_map().retain(|_, value| !value.is_zero());
        info
    }
}
