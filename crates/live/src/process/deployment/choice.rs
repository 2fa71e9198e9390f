//! Which container among the inputs the command stands for.

use std::fmt;

use reconcile_sim_apiserver::Target;
use reconcile_sim_tree::{Value, tree};

use super::invocation::{Invocation, base_name};
use super::of_kind;
use crate::Error;

const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// One container of a Deployment.
#[derive(Clone, Copy)]
pub(super) struct Container<'a> {
    pub(super) deployment: &'a Value,
    pub(super) spec: &'a Value,
}

impl<'a> Container<'a> {
    fn all_of(deployment: &'a Value) -> impl Iterator<Item = Self> {
        deployment.at("spec.template.spec.containers").items().iter().map(move |spec| Self { deployment, spec })
    }

    pub(super) fn template(self) -> &'a Value {
        self.deployment.at("spec.template")
    }

    pub(super) fn namespace(self) -> &'a str {
        self.deployment.at("metadata.namespace").str()
    }

    /// It is the same in every start, so that no restart seems to change anything.
    pub(super) fn pod_name(self) -> String {
        format!("{}-0", self.deployment.at("metadata.name").str())
    }

    /// A Pod of the template's, with no owner.
    pub(super) fn pod(self) -> Value {
        let mut pod = tree!({"apiVersion": "v1", "kind": "Pod", "metadata": self.template()["metadata"], "spec": self.template()["spec"]});
        pod.set("metadata.name", self.pod_name());
        pod.set("metadata.namespace", self.namespace());
        pod
    }

    pub(super) fn service_account(self) -> &'a str {
        let names = ["serviceAccountName", "serviceAccount"].map(|field| self.template()["spec"][field].str());
        names.into_iter().find(|name| !name.is_empty()).unwrap_or("default")
    }

    /// Whether it starts the program or the script of this name.
    fn runs(self, name: &str) -> bool {
        let command = self.spec["command"].items();
        if let Some(program) = command.first()
            && base_name(program.str()) == name
        {
            return true;
        }
        // A bare word among the arguments is more likely a subcommand.
        let is_script = name.contains('.');
        if is_script && command.iter().chain(self.spec["args"].items()).any(|word| base_name(word.str()) == name) {
            return true;
        }
        // An operand may run another program from the operator's image.
        command.is_empty() && base_name(self.spec["image"].str()).split([':', '@']).next() == Some(name)
    }

    /// Whether it is its Pod's only container, or the one that is no sidecar.
    fn is_main(self) -> bool {
        let annotated = &self.template().at("metadata.annotations")["kubectl.kubernetes.io/default-container"];
        Self::all_of(self.deployment).count() == 1 || self.spec["name"] == annotated.as_str().unwrap_or("manager")
    }
}

impl fmt::Display for Container<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the container {:?} of {}", self.spec["name"].str(), Target::of(self.deployment))
    }
}

fn containers(inputs: &[Value]) -> impl Iterator<Item = Container<'_>> {
    of_kind(inputs, "apps/v1", "Deployment").flat_map(Container::all_of)
}

/// The one that the user has named, as `NAME` or `NAME/CONTAINER`.
pub(super) fn named<'a>(choice: &str, inputs: &'a [Value]) -> Result<Container<'a>, Error> {
    let (deployment, container) = match choice.split_once('/') {
        Some((deployment, container)) => (deployment, Some(container)),
        None => (choice, None),
    };
    let mut found: Vec<_> = containers(inputs).filter(|it| *it.deployment.at("metadata.name") == deployment).collect();
    match container {
        Some(name) => found.retain(|it| it.spec["name"] == name),
        None => prefer(&mut found, Container::is_main),
    }
    match found[..] {
        [only] => Ok(only),
        [] => Err(Error::Input(format!("--deployment {choice}: the inputs have no such Deployment or container"))),
        _ => Err(Error::Input(format!("--deployment {choice} could be {}", alternatives(&found)))),
    }
}

/// The one that runs a program of the command's name, or else the only one that looks like an operator.
pub(super) fn by_rule<'a>(
    invocation: &Invocation,
    inputs: &'a [Value],
    warnings: &mut Vec<String>,
) -> Option<Container<'a>> {
    if invocation.is_deploy_tool {
        return None;
    }
    let is_operator = |container: Container| looks_like_operator(container, inputs);
    let mut found: Vec<_> =
        containers(inputs).filter(|it| invocation.name.as_ref().is_some_and(|name| it.runs(name))).collect();
    let is_named_alike = !found.is_empty();
    if found.iter().any(|it| is_operator(*it)) {
        found.retain(|it| is_operator(*it));
    } else if !is_named_alike || !invocation.may_have_another_name {
        // A script's name, such as main.py, may be an operand's too, and does not outweigh a role.
        found.extend(containers(inputs).filter(|it| is_operator(*it)));
    }
    // Of each Deployment only the main container is left, if that is among them.
    let main: Vec<_> = found.iter().copied().filter(|it| it.is_main()).collect();
    found.retain(|it| it.is_main() || !main.iter().any(|main| std::ptr::eq(main.deployment, it.deployment)));

    match found[..] {
        [] => None,
        [only] if is_named_alike || invocation.may_have_another_name => Some(only),
        _ => {
            warnings.push(format!(
                "it is not clear whether the command stands for {}, so it gets no variables and no webhooks from there; \
                 say so with --deployment NAME[/CONTAINER]",
                alternatives(&found)
            ));
            None
        }
    }
}

/// Keeps those that pass the test, unless none does.
fn prefer<'a>(containers: &mut Vec<Container<'a>>, test: impl Fn(Container<'a>) -> bool) {
    if containers.iter().any(|it| test(*it)) {
        containers.retain(|it| test(*it));
    }
}

fn alternatives(containers: &[Container]) -> String {
    containers.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
}

/// It has kubebuilder's label, or a role that lets it watch the group of a CRD among the inputs.
fn looks_like_operator(container: Container, inputs: &[Value]) -> bool {
    if container.template().at("metadata.labels")["control-plane"] == "controller-manager" {
        return true;
    }
    let definitions = of_kind(inputs, "apiextensions.k8s.io/v1", "CustomResourceDefinition");
    let groups: Vec<_> = definitions.map(|definition| definition.at("spec.group").str()).collect();
    let watches_custom_kind = |rule: &Value| {
        (rule["verbs"].contains("watch") || rule["verbs"].contains("*"))
            && groups.iter().any(|group| rule["apiGroups"].contains(group))
    };
    roles_of(container, inputs).iter().any(|role| role["rules"].items().iter().any(watches_custom_kind))
}

fn roles_of<'a>(container: Container, inputs: &'a [Value]) -> Vec<&'a Value> {
    let mut roles = Vec::new();
    for binding in of_kind(inputs, RBAC, "RoleBinding").chain(of_kind(inputs, RBAC, "ClusterRoleBinding")) {
        let namespace = binding.at("metadata.namespace").str();
        let is_its_account = |subject: &Value| {
            subject["kind"] == "ServiceAccount"
                && subject["name"] == container.service_account()
                && subject["namespace"].as_str().unwrap_or(namespace) == container.namespace()
        };
        if !binding["subjects"].items().iter().any(is_its_account) {
            continue;
        }
        let is_bound = |role: &&Value| {
            role.at("metadata.name") == binding.at("roleRef.name")
                && (role["kind"] == "ClusterRole" || *role.at("metadata.namespace") == namespace)
        };
        roles.extend(of_kind(inputs, RBAC, binding.at("roleRef.kind").str()).filter(is_bound));
    }
    roles
}
