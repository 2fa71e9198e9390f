//! How a strategy file spells the parts of a [`Recipe`], and which of them do not go together.

use reconcile_sim_simulator::strategy::{Build, Fallback, Method, Recipe, When};
use serde::Deserialize;

/// A recipe whose parts fit.
#[derive(Deserialize)]
#[serde(try_from = "Spelled")]
pub(super) struct Parts(pub(super) Recipe);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Spelled {
    build: Build,
    #[serde(default)]
    typed: bool,
    when: When,
    method: Method,
    #[serde(default)]
    fallback: Fallback,
}

impl TryFrom<Spelled> for Parts {
    type Error = &'static str;

    fn try_from(Spelled { build, typed, when, method, fallback }: Spelled) -> Result<Self, Self::Error> {
        let applies = matches!(method, Method::Apply | Method::ApplyUnforced);
        let misfits = [
            (
                applies && !matches!(build, Build::Desired | Build::Merged),
                "a copy of live holds managedFields, which an apply must not; use build desired or merged",
            ),
            (
                matches!(method, Method::KubectlPatch | Method::HelmPatch) && build != Build::Desired,
                "a three-way patch goes from one manifest to the next; use build desired",
            ),
            (
                matches!(when, When::DryRunDiffers | When::AppliedFieldsDiffer) && !applies,
                "this condition asks what an apply would change; use method apply or apply-unforced",
            ),
            (
                when == When::AppliedFieldsDiffer && build != Build::Desired,
                "the applied fields are compared with a manifest; use build desired",
            ),
            (
                fallback == Fallback::OnUnsupportedType && method != Method::StrategicPatch,
                "only method strategic-patch meets an unsupported type, so this fallback would never run",
            ),
            (
                fallback != Fallback::Never && method == Method::PutUnlocked,
                "method put-unlocked already falls back to a create; leave out the fallback",
            ),
        ];
        match misfits.into_iter().find(|(is_misfit, _)| *is_misfit) {
            Some((_, cause)) => Err(cause),
            None => Ok(Self(Recipe { build, typed, when, method, fallback })),
        }
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_simulator::strategy::{BuiltIn, built_in};
    use reconcile_sim_simulator::{Code, Event, History, Options, replay};
    use reconcile_sim_tree::tree;

    use super::*;

    fn kebab(part: impl std::fmt::Debug) -> String {
        let spell = |it: char| if it.is_uppercase() { format!("-{}", it.to_lowercase()) } else { it.into() };
        format!("{part:?}").chars().map(spell).collect::<String>().split_off(1)
    }

    #[test]
    fn every_built_in_recipe_can_be_written_in_a_file() {
        for recipe in built_in().iter().filter_map(BuiltIn::recipe) {
            let Recipe { build, typed, when, method, fallback } = recipe;
            let spelled = serde_json::json!({
                "build": kebab(build), "typed": typed, "when": kebab(when), "method": kebab(method),
                "fallback": kebab(fallback),
            });
            assert_eq!(Parts::deserialize(spelled).unwrap().0, recipe);
        }
    }

    /// Each value that some built-in strategy has for a part.
    fn used<T: PartialEq>(part: fn(Recipe) -> T) -> Vec<T> {
        built_in().iter().filter_map(BuiltIn::recipe).map(part).fold(Vec::new(), |mut seen, value| {
            if !seen.contains(&value) {
                seen.push(value);
            }
            seen
        })
    }

    #[test]
    fn all_parts_that_fit_deliver_a_changed_value() {
        let deploy = |mode| {
            let metadata = serde_json::json!({"name": "app", "namespace": "default"});
            Event::Deploy(vec![
                tree!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"mode": mode}}),
            ])
        };
        let history = History { events: vec![deploy("old"), deploy("new")], ..History::default() };
        for build in used(|it| it.build) {
            for when in used(|it| it.when) {
                for (method, typed) in used(|it| it.method).into_iter().flat_map(|it| [(it, false), (it, true)]) {
                    let spelled = Spelled { build, typed, when, method, fallback: Fallback::Never };
                    let Ok(Parts(recipe)) = spelled.try_into() else { continue };
                    let codes = replay(&history, &mut *recipe.build(), &Options::default()).codes();
                    assert!(codes.is_disjoint(&[Code::Rejected, Code::MissedUpdate].into()), "{recipe:?}: {codes:?}");
                }
            }
        }
    }
}
