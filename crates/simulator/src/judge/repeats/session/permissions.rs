//! The permissions that a live operator has used, and those that it lacks. A role does not mend itself, so one refusal
//! is a finding.

use std::collections::{BTreeMap, BTreeSet};

use reconcile_sim_apiserver::{Catalog, Decision, Permission, Status, Target, group_of};

use crate::counts::REPEATS;
use crate::judge::findings::MOST_PROOFS;
use crate::judge::rules::rejected;
use crate::{Code, Evidence, Finding, WriteRecord};

/// Names may be generated without end.
const MOST_DENIED: usize = 1000;

#[derive(Default)]
pub(super) struct Permissions {
    used: BTreeSet<Permission>,
    /// By object, and by whether the request would have granted them to others.
    denials: BTreeMap<(Target, bool), Denial>,
    refusals: usize,
}

#[derive(Default)]
struct Denial {
    lacking: BTreeSet<Permission>,
    step: usize,
    writes: Vec<usize>,
}

impl Permissions {
    /// `write` is None for a request that is no write to an object.
    pub(super) fn add(&mut self, decision: &Decision, write: Option<&WriteRecord>, step: usize, catalog: &Catalog) {
        let Decision { permission, is_allowed } = decision;
        if *is_allowed {
            // An operator may give itself a role, and go on.
            for denial in self.denials.values_mut() {
                denial.lacking.remove(permission);
            }
            self.used.insert(permission.clone());
            return;
        }
        self.refusals += 1;
        // Each Event has another name.
        let key = match write.filter(|write| write.target.kind != "Event") {
            Some(write) => (write.target.clone(), write.refusal.as_ref().is_some_and(Status::is_escalation)),
            None => (object_of(permission, catalog), false),
        };
        if self.denials.len() < MOST_DENIED || self.denials.contains_key(&key) {
            let denial = self.denials.entry(key).or_insert_with(|| Denial { step, ..Denial::default() });
            denial.lacking.insert(permission.clone());
            let proof = write.filter(|write| !write.dry_run && denial.writes.last() != Some(&write.seq));
            denial.writes.extend(proof.filter(|_| denial.writes.len() < MOST_PROOFS).map(|write| write.seq));
        }
    }

    /// Whether the operator keeps trying.
    pub(super) fn goes_on(&self) -> bool {
        self.refusals >= 10 * REPEATS && self.denials.values().any(|denial| !denial.lacking.is_empty())
    }

    pub(super) fn findings(&self) -> impl Iterator<Item = Finding> {
        self.denials.iter().filter(|(_, denial)| !denial.lacking.is_empty()).map(|((object, grants), denial)| {
            let fields = vec![rejected::explain_denial(&denial.lacking, *grants)];
            let finding = Finding::of_object(Code::Rejected, denial.step, object, Evidence::default(), fields);
            Finding { writes: denial.writes.clone(), ..finding }
        })
    }

    /// Those of `grants` that no request has needed. Only an admission plugin that is off by default asks for `finalizers`.
    pub(super) fn unused(&self, grants: Vec<Permission>) -> BTreeSet<Permission> {
        let is_used = |grant: &Permission| self.used.iter().any(|needed| grant.covers(needed));
        grants.into_iter().filter(|grant| !grant.resource.ends_with("/finalizers") && !is_used(grant)).collect()
    }
}

/// A request for a whole collection is about the name `*`.
fn object_of(permission: &Permission, catalog: &Catalog) -> Target {
    if !permission.url.is_empty() {
        return Target { kind: "URL".into(), name: permission.url.clone(), ..Target::default() };
    }
    let plural = permission.resource.split('/').next().unwrap_or_default();
    let resource = catalog.resources().find(|it| it.plural == plural && group_of(&it.api_version) == permission.group);
    Target {
        api_version: resource.map(|it| it.api_version.clone()).unwrap_or_default(),
        kind: resource.map_or_else(|| plural.into(), |it| it.kind.clone()),
        namespace: if resource.is_some_and(|it| !it.namespaced) { "".into() } else { permission.namespace.clone() },
        name: if permission.name.is_empty() { "*".into() } else { permission.name.clone() },
    }
}
