//! RBAC: whether a user may make a request, and the checks that a write needs beyond that of its URL.
//!
//! Upstream:
//! - `plugin/pkg/auth/authorizer/rbac`: `RBACAuthorizer.Authorize`, `RBACAuthorizer.RulesFor`
//! - `pkg/registry/rbac`: `RoleEscalationAuthorized`, `BindingAuthorized`, `IsOnlyMutatingGCFields`
//! - `pkg/registry/rbac/validation`: `ConfirmNoEscalation`
//! - `k8s.io/apiserver/pkg/endpoints/handlers`: `withAuthorization`
//! - `plugin/pkg/admission/certificates`: `IsAuthorizedForSignerName`

use reconcile_sim_tree::{Value, tree};

use super::{Handling, Server};
use crate::rbac::{self, Binding, GROUP};
use crate::status::{AGGREGATION, ESCALATION};
use crate::target::qualified;
use crate::{Decision, Permission, Status, Subresource, User, Verb, group_of};

/// A rule's lists multiply, so a small role can hold billions of permissions.
const MOST_PERMISSIONS: usize = 100_000;

impl Server {
    /// Says why the user is allowed, which is empty if no role was needed.
    pub fn authorize(&self, user: &User, permission: &Permission) -> Result<String, Status> {
        if user.is_master() || !self.settings.enforces_roles {
            return Ok(String::new());
        }
        let mut absent = Vec::new();
        for Binding { object, rules } in rbac::bindings(&self.store, user, Some(&permission.namespace)) {
            let (role_kind, role) = (object.at("roleRef.kind").str(), object.at("roleRef.name"));
            match rules {
                Some(rules) if rules.iter().any(|rule| permission.is_in(rule)) => {
                    let (kind, name) = (object["kind"].str(), object.at("metadata.name"));
                    return Ok(format!("RBAC: allowed by {kind} {name} of {role_kind} {role}"));
                }
                Some(_) => {}
                None => absent.push(format!("{}.{GROUP} {role} not found", role_kind.to_lowercase())),
            }
        }
        let remark = match absent.as_slice() {
            [] => String::new(),
            [only] => format!(": RBAC: {only}"),
            _ => format!(": RBAC: [{}]", absent.join(", ")),
        };
        Err(permission.refusal(user, &remark))
    }

    /// The `PolicyRule`s that apply to a user in a namespace.
    pub fn rules_for(&self, user: &User, namespace: &str) -> Vec<Value> {
        let bound = rbac::bindings(&self.store, user, Some(namespace)).filter_map(|binding| binding.rules);
        let unchecked = (!self.settings.enforces_roles).then(everything);
        unchecked.into_iter().flatten().chain(bound.flatten().cloned()).collect()
    }

    /// What a user is granted anywhere, apart from what every cluster grants.
    pub fn grants(&self, user: &User) -> Vec<Permission> {
        let is_default = |binding: &Value| binding.at("metadata.labels")["kubernetes.io/bootstrapping"].is_set();
        let bindings = rbac::bindings(&self.store, user, None).filter(|binding| !is_default(binding.object));
        let granted = bindings.flat_map(|Binding { object, rules }| {
            let namespace = object.at("metadata.namespace").str();
            rules.into_iter().flatten().flat_map(move |rule| Permission::all_in(rule, namespace))
        });
        granted.take(MOST_PERMISSIONS).collect()
    }
}

fn everything() -> [Value; 2] {
    [tree!({"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}), tree!({"verbs": ["*"], "nonResourceURLs": ["*"]})]
}

impl Handling<'_> {
    /// `old` is None on a create.
    pub(super) fn authorize_contents(&mut self, new: &Value, old: Option<&Value>) -> Result<(), Status> {
        if self.request.user.is_master() || !self.server.settings.enforces_roles {
            return Ok(());
        }
        if old.is_none() && self.request.verb != Verb::Create {
            let create = Permission::new("create", group_of(&self.resource.api_version), &self.resource.plural);
            self.require(create.on(&self.target.namespace, &self.target.name))?;
        }
        if self.resource.is("CertificateSigningRequest") {
            return self.authorize_signer(new, old.unwrap_or_default());
        }
        let is_rbac = !self.resource.is_custom() && group_of(&self.resource.api_version) == GROUP;
        if !is_rbac || old.is_some_and(|old| without_collected_fields(old) == without_collected_fields(new)) {
            Ok(())
        } else if new["roleRef"].is_set() {
            self.authorize_binding(&new["roleRef"])
        } else {
            self.authorize_role(new, old.unwrap_or_default())
        }
    }

    fn authorize_role(&mut self, new: &Value, old: &Value) -> Result<(), Status> {
        // The URL of a create has no name.
        let name = if self.request.verb == Verb::Create { "" } else { &self.target.name };
        if self.has(Permission::new("escalate", GROUP, &self.resource.plural).on(&self.target.namespace, name)) {
            return Ok(());
        }
        self.confirm_held(new["rules"].items().iter()).map_err(|why| self.forbidden(why))?;
        if [new, old].iter().any(|role| !role.at("aggregationRule.clusterRoleSelectors").is_zero()) {
            self.confirm_held(everything().iter()).map_err(|_| self.forbidden(AGGREGATION))?;
        }
        Ok(())
    }

    fn authorize_binding(&mut self, reference: &Value) -> Result<(), Status> {
        let (plural, name) = (reference["kind"].str().to_lowercase() + "s", reference["name"].str());
        if self.has(Permission::new("bind", GROUP, &plural).on(&self.target.namespace, name)) {
            return Ok(());
        }
        let rules = rbac::rules(&self.server.store, reference, &self.target.namespace)
            .ok_or_else(|| Status::not_found(&qualified(&plural, GROUP), name))?;
        let rules: Vec<Value> = rules.into_iter().cloned().collect();
        self.confirm_held(rules.iter()).map_err(|why| self.forbidden(why))
    }

    /// Nobody may grant what they do not have.
    fn confirm_held<'r>(&mut self, rules: impl Iterator<Item = &'r Value>) -> Result<(), String> {
        let (user, namespace) = (&self.request.user, &self.target.namespace);
        let held = self.server.rules_for(user, namespace);
        let granted: Vec<_> =
            rules.flat_map(|rule| Permission::all_in(rule, namespace)).take(MOST_PERMISSIONS + 1).collect();
        if granted.len() > MOST_PERMISSIONS {
            return Err(format!("not modelled: a role of more than {MOST_PERMISSIONS} permissions"));
        }
        let mut lacking = String::new();
        for permission in granted {
            let is_allowed = held.iter().any(|rule| permission.is_in(rule));
            if !is_allowed {
                lacking += &format!("\n{}", as_go_rule(&permission));
            }
            self.decisions.push(Decision { permission, is_allowed });
        }
        if lacking.is_empty() {
            return Ok(());
        }
        let groups: Vec<_> = user.groups.iter().map(|group| format!("{group:?}")).collect();
        Err(format!("user {:?} (groups=[{}]) {ESCALATION}:{lacking}", user.name, groups.join(" ")))
    }

    fn authorize_signer(&mut self, new: &Value, old: &Value) -> Result<(), Status> {
        let changes = |path| new.at(path) != old.at(path);
        let verb = match self.request.subresource {
            Some(Subresource::Approval) if self.has_plugin("CertificateApproval") => "approve",
            Some(Subresource::Status) if changes("status") && self.has_plugin("CertificateSigning") => "sign",
            _ => return Ok(()),
        };
        let signer = old.at("spec.signerName").str();
        let on = |name: &str| Permission::new(verb, "certificates.k8s.io", "signers").on("", name);
        if self.has(on(&format!("{}/*", signer.split('/').next().unwrap_or_default()))) {
            return Ok(());
        }
        let why = format!("user not permitted to {verb} requests with signerName {signer:?}");
        self.require(on(signer)).map_err(|_| self.forbidden(why))
    }

    /// For a permission that the write can do without.
    fn has(&mut self, permission: Permission) -> bool {
        let is_allowed = self.server.authorize(&self.request.user, &permission).is_ok();
        self.decisions.extend(is_allowed.then_some(Decision { permission, is_allowed }));
        is_allowed
    }

    fn require(&mut self, permission: Permission) -> Result<(), Status> {
        let outcome = self.server.authorize(&self.request.user, &permission);
        self.decisions.push(Decision { permission, is_allowed: outcome.is_ok() });
        outcome.map(drop)
    }
}

/// The garbage collector may change these in any role.
fn without_collected_fields(object: &Value) -> Value {
    let mut object = object.clone();
    object.make("metadata").make_map().retain(|field, _| !matches!(field, "ownerReferences" | "finalizers"));
    object
}

fn as_go_rule(Permission { verb, group, resource, name, url, .. }: &Permission) -> String {
    if !url.is_empty() {
        return format!("{{NonResourceURLs:[{url:?}], Verbs:[{verb:?}]}}");
    }
    let names = if name.is_empty() { String::new() } else { format!("ResourceNames:[{name:?}], ") };
    format!("{{APIGroups:[{group:?}], Resources:[{resource:?}], {names}Verbs:[{verb:?}]}}")
}
