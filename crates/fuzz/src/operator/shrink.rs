//! Making a real operator's history smaller. Each try starts processes, so parts go in halves, and the tries are few.

use std::collections::{BTreeSet, VecDeque};

use reconcile_sim_apiserver::Target;
use reconcile_sim_simulator::{Event, Finding};
use reconcile_sim_tree::{Text, Value};

/// Events are always shrunk to the end. Fields get this many tries.
const MOST_TRIES_FOR_FIELDS: usize = 24;

const SHORTEST_CLUE: usize = 4;

/// A field of one input, by the keys that lead to it.
pub(super) type Keys = (Target, Vec<Text>);

/// Something to try the history without.
#[derive(Clone)]
enum Cut {
    /// By their places in the first history.
    Events(Vec<usize>),
    /// They are given their values among the inputs, in every event.
    Fields(Vec<Keys>),
}

/// What a finding says of the parts of a history that it most likely comes from.
pub(super) struct Clues {
    /// The kind of its object.
    kind: Text,
    /// The last keys of its fields and their values, in lower case.
    words: Vec<String>,
}

impl Clues {
    pub(super) fn of(finding: &Finding) -> Self {
        let mut words = Vec::new();
        for field in &finding.fields {
            let keys = field.path.iter().rev().filter_map(|step| step.field()).take(2);
            words.extend(keys.map(str::to_lowercase));
            words.extend(field.value.as_ref().and_then(Value::as_str).map(str::to_lowercase));
        }
        words.retain(|word| is_telling(word));
        Self { kind: finding.object.kind.clone(), words }
    }

    /// A message tends to name the field that it is about.
    pub(super) fn in_text(text: &str) -> Self {
        let words = text.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
        Self { kind: Text::default(), words: words.filter(|word| is_telling(word)).collect() }
    }
}

pub(super) struct Shrinker<'a> {
    inputs: &'a [Value],
    clues: Clues,
    /// Each with its place in the first history.
    events: Vec<(usize, Event)>,
    cuts: VecDeque<Cut>,
    /// The cut that was last proposed, and what it leaves.
    trial: Option<(Cut, Vec<(usize, Event)>)>,
    tries_for_fields: Option<usize>,
    /// The histories that are known not to fail, of which the first is the empty one.
    passing: Vec<Vec<Event>>,
}

impl<'a> Shrinker<'a> {
    pub(super) fn new(events: &[Event], inputs: &'a [Value], clues: Clues) -> Self {
        let is_for_other_kind = |event: &Event| match event {
            Event::Write(request, _) => request.target.kind != clues.kind,
            Event::Fault(_, target, _) => target.kind != clues.kind,
            _ => false,
        };
        // What is aimed at other kinds most likely has no part in it.
        let (unrelated, rest) = (0..events.len()).partition(|index| is_for_other_kind(&events[*index]));
        let cuts = [Cut::Events(unrelated), Cut::Events(rest)].into();
        Self {
            inputs,
            clues,
            events: events.iter().cloned().enumerate().collect(),
            cuts,
            trial: None,
            tries_for_fields: None,
            passing: vec![Vec::new()],
        }
    }

    /// The history, with these fields as they are among the inputs.
    pub(super) fn without_fields(&self, fields: Vec<Keys>) -> Vec<Event> {
        self.without(&Cut::Fields(fields)).into_iter().map(|(_, event)| event).collect()
    }

    /// The next smaller history to try.
    pub(super) fn propose(&mut self) -> Option<Vec<Event>> {
        loop {
            let cut = self.next_cut()?;
            let smaller = self.without(&cut);
            if smaller == self.events {
                continue;
            }
            let events: Vec<_> = smaller.iter().map(|(_, event)| event.clone()).collect();
            if self.passing.contains(&events) {
                self.split(cut);
                continue;
            }
            if let Some(tries) = &mut self.tries_for_fields {
                *tries += 1;
            }
            self.trial = Some((cut, smaller));
            return Some(events);
        }
    }

    /// Whether the history that was last proposed still fails.
    pub(super) fn answer(&mut self, fails: bool) {
        let Some((cut, smaller)) = self.trial.take() else { return };
        if fails {
            self.events = smaller;
        } else {
            self.passing.push(smaller.into_iter().map(|(_, event)| event).collect());
            self.split(cut);
        }
    }

    /// Queues the parts of a cut that took too much.
    fn split(&mut self, cut: Cut) {
        match cut {
            Cut::Events(places) => self.cuts.extend(halves(&places).map(Cut::Events)),
            Cut::Fields(fields) => match fields.as_slice() {
                [field] => self.cuts.extend(halves(&self.changed_under(field)).map(Cut::Fields)),
                _ => self.cuts.extend(halves(&fields).map(Cut::Fields)),
            },
        }
    }

    pub(super) fn finish(self) -> Vec<Event> {
        self.events.into_iter().map(|(_, event)| event).collect()
    }

    fn next_cut(&mut self) -> Option<Cut> {
        if self.cuts.is_empty() && self.tries_for_fields.is_none() {
            self.tries_for_fields = Some(0);
            let targets: BTreeSet<_> = self.manifests().map(Target::of).collect();
            let fields: Vec<_> =
                targets.into_iter().flat_map(|target| self.changed_under(&(target, Vec::new()))).collect();
            let (related, unrelated): (Vec<_>, Vec<_>) = fields.into_iter().partition(|field| self.has_clue(field));
            self.cuts.extend([Cut::Fields(unrelated), Cut::Fields(related)]);
        }
        if self.tries_for_fields >= Some(MOST_TRIES_FOR_FIELDS) { None } else { self.cuts.pop_front() }
    }

    fn has_clue(&self, (target, keys): &Keys) -> bool {
        let mut text = keys.last().map(ToString::to_string).unwrap_or_default();
        for manifest in self.manifests().filter(|manifest| Target::of(manifest) == *target) {
            text += &value_at(manifest, keys).to_string();
        }
        let text = text.to_lowercase();
        self.clues.words.iter().any(|word| text.contains(word))
    }

    fn without(&self, cut: &Cut) -> Vec<(usize, Event)> {
        let mut events = self.events.clone();
        match cut {
            Cut::Events(places) => events.retain(|(place, _)| !places.contains(place)),
            Cut::Fields(fields) => {
                for (_, event) in &mut events {
                    let Event::Deploy(manifests) = event else { continue };
                    manifests.iter_mut().for_each(|manifest| self.restore(manifest, fields));
                }
                self.drop_repeated_manifests(&mut events);
            }
        }
        events
    }

    fn restore(&self, manifest: &mut Value, fields: &[Keys]) {
        let target = Target::of(manifest);
        for (_, keys) in fields.iter().filter(|(of, _)| *of == target) {
            let Some((last, parents)) = keys.split_last() else { continue };
            let original = value_at(self.input(&target), keys);
            let Some(parent) = parents.iter().try_fold(&mut *manifest, |value, key| value.get_mut(key)) else {
                continue;
            };
            if original.is_set() {
                parent.insert(last, original);
            } else {
                parent.remove(last);
            }
        }
    }

    /// Those that are the same as the last of their object, and the events that are then empty.
    fn drop_repeated_manifests(&self, events: &mut Vec<(usize, Event)>) {
        let mut latest = self.inputs.to_vec();
        for (_, event) in events.iter_mut() {
            let Event::Deploy(manifests) = event else { continue };
            manifests
                .retain(|manifest| latest.iter().rfind(|it| Target::of(it) == Target::of(manifest)) != Some(manifest));
            latest.extend(manifests.iter().cloned());
        }
        events.retain(|(_, event)| !matches!(event, Event::Deploy(manifests) if manifests.is_empty()));
    }

    /// The keys of a map in which some event differs from the input. Where there is only one, those under that.
    fn changed_under(&self, (target, keys): &Keys) -> Vec<Keys> {
        let input = self.input(target);
        let original = value_at(input, keys);
        let mut changed = BTreeSet::new();
        for manifest in self.manifests().filter(|manifest| input.is_set() && Target::of(manifest) == *target) {
            let version = value_at(manifest, keys);
            let all_keys = version.entries().iter().chain(original.entries()).map(|(key, _)| key);
            changed.extend(
                all_keys.filter(|key| version.is_map() && version[key.as_str()] != original[key.as_str()]).cloned(),
            );
        }
        let fields: Vec<_> =
            changed.into_iter().map(|key| (target.clone(), [keys.as_slice(), &[key]].concat())).collect();
        match fields.as_slice() {
            [only] => Some(self.changed_under(only)).filter(|inner| !inner.is_empty()).unwrap_or(fields),
            _ => fields,
        }
    }

    fn manifests(&self) -> impl Iterator<Item = &Value> {
        self.events
            .iter()
            .flat_map(|(_, event)| if let Event::Deploy(manifests) = event { manifests.as_slice() } else { &[] })
    }

    /// Null for an object that is not among the inputs.
    fn input(&self, target: &Target) -> &'a Value {
        self.inputs.iter().find(|input| Target::of(input) == *target).unwrap_or_default()
    }
}

fn is_telling(word: &str) -> bool {
    word.len() >= SHORTEST_CLUE && !matches!(word, "spec" | "metadata")
}

fn value_at<'a>(object: &'a Value, keys: &[Text]) -> &'a Value {
    keys.iter().fold(object, |value, key| &value[key.as_str()])
}

/// None, if there is only one item.
fn halves<T: Clone>(items: &[T]) -> impl Iterator<Item = Vec<T>> + use<T> {
    let (first, second) = items.split_at(items.len() / 2);
    let halves = if first.is_empty() { Vec::new() } else { vec![first.to_vec(), second.to_vec()] };
    halves.into_iter()
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use super::*;

    fn site(spec: &Value) -> Value {
        tree!({"apiVersion": "example.com/v1", "kind": "Site", "metadata": {"name": "a"}, "spec": spec})
    }

    #[test]
    fn only_the_events_and_fields_that_matter_are_left() {
        let inputs = [site(&tree!({"image": "a"}))];
        let set = tree!({"image": "b", "replicas": 2, "selector": {"disk": "ssd", "zone": "a"}, "tls": true});
        let removed = tree!({"image": "b", "replicas": 3, "selector": {"zone": "a"}, "tls": true});
        let events =
            [Event::Redeploy, Event::Deploy(vec![site(&set)]), Event::Redeploy, Event::Deploy(vec![site(&removed)])];
        let fails = |events: &[Event]| {
            let has_key = |event: &Event| matches!(event, Event::Deploy(it) if it[0].at("spec.selector.disk").is_set());
            let last_deploy = events.iter().rfind(|event| matches!(event, Event::Deploy(_)));
            events.iter().any(has_key) && !last_deploy.is_some_and(has_key)
        };
        let mut shrinker = Shrinker::new(&events, &inputs, Clues { kind: "Deployment".into(), words: Vec::new() });
        while let Some(smaller) = shrinker.propose() {
            shrinker.answer(fails(&smaller));
        }
        let versions = [tree!({"image": "a", "selector": {"disk": "ssd"}}), tree!({"image": "a", "selector": {}})];
        assert_eq!(shrinker.finish(), versions.map(|spec| Event::Deploy(vec![site(&spec)])));
    }
}
