//! Makes a sequence of requests smaller, for as long as it still shows the same difference.

use reconcile_sim_tree::Value;

/// Each attempt costs a few requests to the real server.
const MOST_ATTEMPTS: usize = 200;

pub(super) fn shrink(steps: &[Value], still_differs: impl Fn(&[Value]) -> bool) -> Vec<Value> {
    let mut smallest = Value::list(steps);
    let mut attempts = MOST_ATTEMPTS;
    let mut accept = |candidate: &Value| {
        attempts.checked_sub(1).inspect(|left| attempts = *left).is_some() && still_differs(candidate.items())
    };
    drop_parts(&mut smallest, &[], &mut accept);
    // Breadth first, so that a large part goes in one attempt. A part goes from every body at once, as they are alike.
    let mut queue = std::collections::VecDeque::from([vec![Part::Each, Part::Key("body".into())]]);
    while let Some(path) = queue.pop_front() {
        drop_parts(&mut smallest, &path, &mut accept);
        queue.extend(parts_at(&smallest, &path).into_iter().map(|part| [&path[..], &[part]].concat()));
    }
    smallest.items().to_vec()
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Each,
    Key(reconcile_sim_tree::Text),
    Item(usize),
}

fn drop_parts(document: &mut Value, path: &[Part], accept: &mut impl FnMut(&Value) -> bool) {
    for part in parts_at(document, path).into_iter().rev() {
        let mut candidate = document.clone();
        visit(&mut candidate, path, &mut |holder| match &part {
            Part::Key(key) => drop(holder.remove(key)),
            Part::Item(index) if *index < holder.items().len() => drop(holder.make_list().remove(*index)),
            _ => {}
        });
        if accept(&candidate) {
            *document = candidate;
        }
    }
}

fn parts_at(document: &Value, path: &[Part]) -> std::collections::BTreeSet<Part> {
    let mut parts = std::collections::BTreeSet::new();
    visit(&mut document.clone(), path, &mut |holder| {
        let keys = holder
            .entries()
            .iter()
            .map(|(key, _)| key)
            .filter(|key| !matches!(key.as_str(), "apiVersion" | "kind" | "name"));
        parts.extend(keys.cloned().map(Part::Key).chain((0..holder.items().len()).map(Part::Item)));
    });
    parts
}

fn visit(value: &mut Value, path: &[Part], act: &mut impl FnMut(&mut Value)) {
    let Some((part, rest)) = path.split_first() else { return act(value) };
    match part {
        Part::Each => value.items_mut().iter_mut().for_each(|item| visit(item, rest, act)),
        Part::Key(key) => value.get_mut(key).into_iter().for_each(|inner| visit(inner, rest, act)),
        Part::Item(index) => value.items_mut().get_mut(*index).into_iter().for_each(|item| visit(item, rest, act)),
    }
}
