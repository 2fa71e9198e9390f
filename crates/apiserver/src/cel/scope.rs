//! What an expression may name, in each of the places that hold one.
//!
//! Upstream:
//! - `k8s.io/apiserver/pkg/admission/plugin/cel`: `BuildRequestType`, `BuildNamespaceType`, `createEnvForOpts`
//! - `k8s.io/dynamic-resource-allocation/cel`: `newCompiler`

use std::sync::Arc;

use super::Type;

const REQUEST: &str = "{kind:{group:string,version:string,kind:string},resource:{group:string,version:string,resource:string},\
    requestKind:dyn,requestResource:dyn,subResource:string,requestSubResource:string,name:string,namespace:string,\
    operation:string,userInfo:{username:string,uid:string,groups:list<string>,extra:map<string,list<string>>},\
    dryRun:bool,options:dyn}";

const NAMESPACE: &str = "{metadata:{name:string,generateName:string,namespace:string,labels:map<string,string>,\
    annotations:map<string,string>,UID:string,creationTimestamp:timestamp,deletionGracePeriodSeconds:int,\
    deletionTimestamp:timestamp,generation:int,resourceVersion:string,finalizers:list<string>},\
    spec:{finalizers:list<string>},status:{phase:string,\
    conditions:list<{status:string,type:string,lastTransitionTime:timestamp,message:string,reason:string}>}}";

const DEVICE: &str = "{driver:string,allowMultipleAllocations:bool,attributes:map<string,map<string,dyn>>,\
    capacity:map<string,map<string,kubernetes.Quantity>>}";

#[derive(Clone)]
pub(crate) struct Scope {
    /// The server's minor version. A new expression may use only what the one before it had, so that it can be rolled back.
    pub(super) minor: u32,
    pub(super) variables: Vec<(&'static str, Type)>,
    /// Whether it may build an `Object` or a `JSONPatch`.
    pub(super) has_patches: bool,
}

impl Scope {
    /// That of a CRD's rule.
    pub(crate) fn of_rule(minor: u32, ty: &Type, has_optional_old: bool) -> Self {
        let old = if has_optional_old { Type::optional(ty.clone()) } else { ty.clone() };
        Self { minor, variables: vec![("self", ty.clone()), ("oldSelf", old)], has_patches: false }
    }

    /// That of a device selector.
    pub(crate) fn of_device(minor: u32) -> Self {
        Self { minor, variables: vec![("device", Type::read(&mut { DEVICE }))], has_patches: false }
    }

    /// That of an admission policy or a webhook's condition.
    pub(crate) fn of_admission(minor: u32, has_params: bool) -> Self {
        let mut request = Type::read(&mut { REQUEST });
        if let Type::Object(fields) = &mut request {
            for (field, like) in [("requestKind", "kind"), ("requestResource", "resource")] {
                let ty = fields[like].clone();
                Arc::make_mut(fields).insert(field.into(), ty);
            }
        }
        let mut variables = vec![
            ("object", Type::Dyn),
            ("oldObject", Type::Dyn),
            ("request", request),
            ("namespaceObject", Type::read(&mut { NAMESPACE })),
            ("authorizer", Type::named("Authorizer")),
        ];
        variables.extend(has_params.then_some(("params", Type::Dyn)));
        Self { minor, variables, has_patches: false }
    }

    pub(crate) fn with_patches(self) -> Self {
        Self { has_patches: true, ..self }
    }

    pub(crate) fn without_authorizer(mut self) -> Self {
        self.variables.retain(|(name, _)| *name != "authorizer");
        self
    }

    /// Adds a field to a policy's `variables`, which keeps only the plain types.
    pub(crate) fn add_variable(&mut self, name: &str, ty: &Type) {
        if let Some((_, Type::Object(fields))) = self.variables.iter_mut().find(|(name, _)| *name == "variables") {
            Arc::make_mut(fields).insert(name.into(), plain(ty));
        } else {
            self.variables.push(("variables", Type::Object(Arc::new([(name.into(), plain(ty))].into()))));
        }
    }

    pub(super) fn get(&self, name: &str) -> Option<&Type> {
        self.variables.iter().find(|(known, _)| *known == name).map(|(_, ty)| ty)
    }
}

fn plain(ty: &Type) -> Type {
    match ty.name() {
        "bool" | "bytes" | "double" | "duration" | "int" | "null" | "string" | "timestamp" | "uint" => ty.clone(),
        name @ ("list" | "map") => Type::Named(name.into(), ty.parameters().iter().map(plain).collect()),
        _ => Type::Dyn,
    }
}
