//! What the operator wants of one object. A manifest is never compared as it is written, but as a
//! fresh install would store it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::convert::Infallible;
use std::sync::Arc;

use reconcile_sim_apiserver::{Catalog, Resource};
use reconcile_sim_tree::{FieldPath, Step, Value};

use crate::fields::{Difference, Node, judged};

/// One wanted manifest.
pub(super) struct Desired {
    pub(super) manifest: Value,
    pub(super) resource: Arc<Resource>,
    /// The fresh install, whole and then as the judge sees objects.
    installed: Value,
    fresh: Value,
    /// The part of the fresh install that the manifest names. The rest is the server's.
    named: Value,
    /// Where the manifest has a `false`, `0` or `""` that the server drops. It wants the field absent or zero.
    pub(super) zeros: BTreeSet<FieldPath>,
    pub(super) pruned: Vec<Pruned>,
    allocated: BTreeSet<FieldPath>,
}

/// A value in the manifest that the server does not keep.
pub(super) struct Pruned {
    pub(super) path: FieldPath,
    /// The rest of the way, if it lies inside a list that is one field.
    pub(super) within: FieldPath,
    /// Whether its type has no such field. Otherwise the server knows it, and drops it all the same.
    pub(super) is_unknown: bool,
}

impl Desired {
    /// There is none if the server cannot even decode the manifest. It shares what it can with `stored`, the object as it
    /// is now, since it will be compared with that.
    pub(super) fn new(manifest: &Value, stored: &Value, resource: &Arc<Resource>, catalog: &Catalog) -> Option<Self> {
        let like =
            Some(stored).filter(|stored| stored["apiVersion"] == manifest["apiVersion"] && !resource.is_custom());
        let install = catalog.fresh_install_like(manifest, like.unwrap_or_default())?;
        let mut desired = Self {
            manifest: manifest.clone(),
            resource: Arc::clone(resource),
            fresh: judged(&install.stored),
            installed: install.stored.clone(),
            named: Value::Null,
            zeros: BTreeSet::new(),
            pruned: Vec::new(),
            allocated: BTreeSet::new(),
        };
        let (written, fresh) = (judged(&with_aliases(manifest, resource)), desired.fresh.clone());
        let root = Node { value: &written, ty: &resource.ty };
        desired.named = desired.project(root, &fresh, &mut FieldPath::default());
        for Pruned { path, within, is_unknown } in &mut desired.pruned {
            *is_unknown = root.with(&install.decoded).at(path).at(within).value.is_null();
        }
        if let Some((before, after)) = &install.allocation {
            changed_leaves(root.with(before), after, &mut |path, _| _ = desired.allocated.insert(path.clone()));
        }
        Some(desired)
    }

    fn node<'a>(&'a self, value: &'a Value) -> Node<'a> {
        Node { value, ty: &self.resource.ty }
    }

    pub(super) fn fresh(&self) -> Node<'_> {
        self.node(&self.fresh)
    }

    pub(super) fn named(&self) -> Node<'_> {
        self.node(&self.named)
    }

    /// Whether the server would create it as it is.
    pub(super) fn is_valid(&self) -> bool {
        !self.resource.refuses(&self.installed, None)
    }

    pub(super) fn wants(&self, path: &[Step]) -> bool {
        self.named().at(path).exists() || self.zeros.contains(path)
    }

    pub(super) fn is_allocated(&self, path: &[Step]) -> bool {
        self.allocated.contains(path)
    }

    /// The part of `fresh` that `written` names.
    fn project(&mut self, written: Node, fresh: &Value, path: &mut FieldPath) -> Value {
        let is_plain_zero = written.value.is_zero() && !written.value.is_map();
        if !written.exists() || (is_plain_zero && !fresh.is_zero()) {
            return Value::Null;
        }
        if fresh.is_null() && is_plain_zero {
            self.zeros.insert(path.clone());
        } else if fresh.is_null() || !written.has_fields() {
            if let Some(within) = first_lost(written.value, fresh) {
                self.pruned.push(Pruned { path: path.clone(), within, is_unknown: false });
            }
        } else if written.value.is_map() {
            return self.project_entries(written, fresh, path);
        } else {
            let (stored, mut named) = (written.with(fresh), Value::Null);
            for (step, child) in written.children() {
                path.push(step.clone());
                let mut part = self.project(child, stored.child(&step).value, path);
                path.pop();
                match step {
                    _ if part.is_null() => {}
                    Step::Key(key) | Step::Repeat(key, _) => {
                        for (name, value) in key.entries() {
                            if part.get(name) != Some(value) {
                                part.insert(name, value);
                            }
                        }
                        named.make_list().push(part);
                    }
                    _ => named.make_list().push(part),
                }
            }
            return named;
        }
        fresh.clone()
    }

    /// Most of a manifest is stored as it is written, and that much stays shared with it.
    fn project_entries(&mut self, written: Node, fresh: &Value, path: &mut FieldPath) -> Value {
        let mut fresh = fresh.in_key_order();
        let Ok(named) = written.value.rewrite_entries(|key, value| {
            let kept = fresh(key);
            if !value.is_map() && !value.is_list() && value.is_set() && value == kept {
                return Ok::<_, Infallible>(Some(Cow::Borrowed(value)));
            }
            path.push(Step::Field(key.clone()));
            let part = self.project(Node { value, ty: written.ty.child(key) }, kept, path);
            path.pop();
            Ok(part.is_set().then(|| if part == *value { Cow::Borrowed(value) } else { Cow::Owned(part) }))
        });
        named.into_owned()
    }
}

/// The first place where `written` has something other than zeros and `kept` has nothing.
fn first_lost(written: &Value, kept: &Value) -> Option<FieldPath> {
    let entries = written.entries().iter().map(|(key, value)| (Step::Field(key.clone()), value, &kept[key.as_str()]));
    let items = written.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item, &kept[index]));
    let inner = entries
        .chain(items)
        .find_map(|(step, written, kept)| Some([&[step][..], &first_lost(written, kept)?].concat()));
    let has_substance = inner.is_some() || !(written.is_zero() || written.is_map() || written.is_list());
    if kept.is_null() { has_substance.then(FieldPath::default) } else { inner.map(|steps| steps.as_slice().into()) }
}

/// `body` with each field that the server stores under a second name spelled under that name too.
pub(super) fn with_aliases(body: &Value, resource: &Resource) -> Value {
    let mut body = body.clone();
    let mut mirror = |parent: &str, names: [&str; 2]| {
        if let Some(value) = names.iter().map(|name| body.at(parent)[*name].clone()).find(|value| !value.is_zero()) {
            names.iter().for_each(|name| body.make(parent).insert(name, &value));
        }
    };
    if let Some(spec) = resource.pod_spec_path() {
        mirror(spec, ["serviceAccountName", "serviceAccount"]);
    } else if resource.is("PersistentVolumeClaim") {
        mirror("spec", ["dataSourceRef", "dataSource"]);
    } else if resource.is("Secret") {
        for (key, text) in body.remove("stringData").unwrap_or_default().entries() {
            body.make("data").insert(key, text);
        }
    }
    body
}

/// Visits the leaves of `new` that `old` lacks or holds otherwise.
pub(super) fn changed_leaves<'a>(old: Node<'a>, new: &'a Value, visit: &mut impl FnMut(&FieldPath, Node<'a>)) {
    old.differences(new, &mut |path, difference| {
        if let Difference::Value(_, new) = difference {
            new.leaves(&mut path.clone(), visit);
        }
    });
}
