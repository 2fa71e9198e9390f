//! Changes a custom resource as a user might, given only its CRD and one sample.
//!
//! `schema` lists the fields, `plan` orders the histories, `edit` makes one change with a value from `values`, and
//! `accepted` drops the changes that the server refuses.

mod accepted;
mod edit;
mod embedded;
mod pattern;
mod plan;
mod schema;
mod spelling;
mod text;
mod values;

use fastrand::Rng;
use reconcile_sim_apiserver::Kubernetes;
use reconcile_sim_tree::Value;

use accepted::Installed;
use edit::{Action, Change};
use plan::Turn;
use schema::{Role, Schema};

/// How many random turns are tried in place of one that changes nothing.
const RANDOM_TRIES: usize = 20;

/// A history that changes no more fields than this is about those fields, and avoids none.
pub(crate) const FEW_FIELDS: usize = 4;

/// Later versions of one custom resource, all of which the server accepts.
pub struct ResourceChanges {
    schema: Schema,
    sample: Installed,
    /// The index of each field's node in the schema.
    leaves: Vec<usize>,
    fields: Vec<String>,
    turns: Vec<Turn>,
}

impl ResourceChanges {
    /// `definition` is the sample's CRD.
    ///
    /// # Errors
    ///
    /// The CRD has no schema for the sample's version, or the server refuses the CRD or the sample.
    pub fn new(kubernetes: Kubernetes, definition: &Value, sample: &Value) -> Result<Self, String> {
        let schema = Schema::new(definition, sample)?;
        let sample = Installed::new(kubernetes, definition, sample)?;
        let leaves: Vec<usize> = (0..schema.nodes.len()).filter(|&index| schema.nodes[index].is_leaf()).collect();
        let fields = leaves.iter().map(|&index| schema.nodes[index].path.clone()).collect();
        let turns = plan::turns(&schema);
        Ok(Self { schema, sample, leaves, fields, turns })
    }

    /// The changeable leaf fields, such as `.spec.workers[*].name`. A map, a list of scalars and an embedded Kubernetes
    /// type are one field each.
    pub fn fields(&self) -> &[String] {
        &self.fields
    }

    /// The indexes of the [`fields`](Self::fields) in which two versions differ.
    pub fn differences(&self, before: &Value, after: &Value) -> Vec<usize> {
        let mut different = Vec::new();
        for (field, &index) in self.leaves.iter().enumerate() {
            let node = &self.schema.nodes[index];
            if node.values_in(before) != node.values_in(after) {
                different.push(field);
            }
        }
        different
    }

    /// What must stay as it is for one of the [`fields`](Self::fields) to do so: that field, or the new block that would
    /// bring it in.
    pub(crate) fn keys_to_avoid(&self, field: usize) -> &[String] {
        let mut node = &self.schema.nodes[self.leaves[field]];
        while (node.required || node.role == Role::ItemName)
            && let Some(parent) = node.parent.map(|index| &self.schema.nodes[index])
            && !parent.in_sample
            && parent.parent.is_some()
        {
            node = parent;
        }
        &node.keys
    }

    /// One to three manifests that follow the sample, to be applied in turn by one manager. Low numbers change many
    /// fields at once, later ones few, and the rest are random. Empty only if nothing can be changed. Where many are
    /// changed, the `avoided` among the [`fields`](Self::fields) are not.
    pub fn history(&self, seed: u64, number: u64, avoided: &[usize]) -> Vec<Value> {
        let mut rng = Rng::with_seed(Rng::with_seed(seed).u64(..) ^ number);
        if let Some(turn) = usize::try_from(number).ok().and_then(|index| self.turns.get(index)) {
            let versions = self.versions(&self.avoiding(turn, avoided), &mut rng);
            if !versions.is_empty() {
                return versions;
            }
        }
        for _ in 0..RANDOM_TRIES {
            let versions = self.versions(&self.avoiding(&plan::random_turn(&self.schema, &mut rng), avoided), &mut rng);
            if !versions.is_empty() {
                return versions;
            }
        }
        let mut planned = self.turns.iter().map(|turn| self.versions(turn, &mut rng));
        planned.find(|versions| !versions.is_empty()).unwrap_or_default()
    }

    /// The sample with another value in each field that it sets or gets by default. Switches, references and the names of items stay, so
    /// that the operator updates its children and does not replace them. They change only if nothing else can.
    pub fn changed(&self, seed: u64, avoided: &[usize]) -> Value {
        let mut rng = Rng::with_seed(seed);
        let attempts = [
            (Action::Change, Role::Plain),
            (Action::Set, Role::Plain),
            (Action::Rename, Role::ItemName),
            (Action::Change, Role::Switch),
        ];
        for (action, role) in attempts {
            let nodes = self.leaves.iter().filter(|&&index| {
                let node = &self.schema.nodes[index];
                !avoided.iter().any(|field| node.keys.starts_with(self.keys_to_avoid(*field)))
                    && node.role == role
                    && action.suits(node)
                    && (node.in_sample || node.is_defaulted || action == Action::Set)
            });
            let changes: Vec<Change> = nodes.map(|&node| Change::new(node, action, &mut rng)).collect();
            if let Some(next) = self.sample.changed_by(&self.schema, changes) {
                return next.manifest;
            }
        }
        self.sample.manifest.clone()
    }

    fn avoiding(&self, turn: &Turn, avoided: &[usize]) -> Turn {
        let mut turn = turn.clone();
        if turn.iter().any(|(_, nodes)| nodes.len() > FEW_FIELDS) {
            let avoided: Vec<_> = avoided.iter().map(|field| self.keys_to_avoid(*field)).collect();
            for (action, nodes) in &mut turn {
                nodes.retain(|&index| {
                    let keys = &self.schema.nodes[index].keys;
                    let holds = |avoided: &[String]| *action != Action::Set && avoided.starts_with(keys);
                    !avoided.iter().any(|avoided| keys.starts_with(avoided) || holds(avoided))
                });
            }
        }
        turn
    }

    fn versions(&self, turn: &Turn, rng: &mut Rng) -> Vec<Value> {
        let mut current = self.sample.clone();
        let mut versions = Vec::new();
        for (action, nodes) in turn {
            let next = if *action == Action::Restore {
                current.updated_to(self.sample.manifest.clone()).ok()
            } else {
                current.changed_by(&self.schema, nodes.iter().map(|&node| Change::new(node, *action, rng)).collect())
            };
            match next {
                Some(next) if next.manifest != current.manifest => {
                    versions.push(next.manifest.clone());
                    current = next;
                }
                // The last version would be left paused.
                None if *action == Action::Restore => return Vec::new(),
                _ => {}
            }
        }
        versions
    }
}
