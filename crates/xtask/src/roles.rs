//! Generates the table of default roles and bindings from a running server, as one object a line.

use anyhow::Result;

use crate::real::RealServer;

pub(crate) fn print() -> Result<()> {
    let server = RealServer::start()?;
    for kind in ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"] {
        let list = server.client.get(&format!("/apis/rbac.authorization.k8s.io/v1/{}s", kind.to_lowercase()))?;
        for mut object in list["items"].items().iter().cloned() {
            object.set("kind", kind);
            // All have this label and one annotation, which the reader puts back.
            let metadata = object.make("metadata");
            metadata.make("labels").remove("kubernetes.io/bootstrapping");
            metadata.make_map().retain(|key, value| matches!(key, "name" | "namespace" | "labels") && !value.is_zero());
            println!("{object}");
        }
    }
    Ok(())
}
