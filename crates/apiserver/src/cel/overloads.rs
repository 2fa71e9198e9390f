//! The signatures of the operators and functions, from `overloads.txt`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::Type;

#[derive(Clone)]
pub(super) struct Overload {
    pub(super) is_method: bool,
    /// A method's target comes first.
    pub(super) operands: Vec<Type>,
    pub(super) result: Type,
    /// The minor version of Kubernetes that brought it, or 0.
    pub(super) since: u32,
}

pub(super) fn named(name: &str) -> impl Iterator<Item = &'static Overload> + use<> {
    static ALL: LazyLock<BTreeMap<&str, Vec<Overload>>> = LazyLock::new(read);
    ALL.get(name).into_iter().flatten()
}

fn read() -> BTreeMap<&'static str, Vec<Overload>> {
    let mut all = BTreeMap::<_, Vec<_>>::new();
    for line in include_str!("overloads.txt").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<_> = line.split(' ').collect();
        let after = |word: &str| words.windows(2).find(|pair| pair[0] == word).map(|pair| pair[1]);
        let is_method = words[1].starts_with('.');
        let (operands, result) = (types(words[1].trim_start_matches(['.', '-'])), Type::read(&mut { words[2] }));
        for choice in types(after("for").unwrap_or("dyn")) {
            let overload = Overload {
                is_method,
                operands: operands.iter().map(|operand| chosen(operand, &choice)).collect(),
                result: chosen(&result, &choice),
                since: after("since").and_then(|minor| minor.parse().ok()).unwrap_or(0),
            };
            words[0].split(',').for_each(|name| all.entry(name).or_default().push(overload.clone()));
        }
    }
    all
}

fn types(mut text: &str) -> Vec<Type> {
    let mut types = Vec::new();
    while !text.is_empty() {
        types.push(Type::read(&mut text));
        text = text.trim_start_matches(',');
    }
    types
}

fn chosen(ty: &Type, choice: &Type) -> Type {
    match ty {
        Type::Named(name, _) if name == "T" => choice.clone(),
        Type::Named(name, parameters) => {
            Type::Named(name.clone(), parameters.iter().map(|it| chosen(it, choice)).collect())
        }
        _ => ty.clone(),
    }
}
