//! Types, and whether one may stand where another is wanted.
//!
//! Upstream:
//! - `github.com/google/cel-go/checker`: `internalIsAssignable`, `mostGeneral`, `substitute`

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use reconcile_sim_tree::Text;

#[derive(Debug, Clone)]
pub(crate) enum Type {
    Dyn,
    /// One that is yet to be inferred.
    Variable(usize),
    /// Such as `int`, or `list` with one parameter.
    Named(Text, Vec<Type>),
    /// Two are the same only if they come from one place of a schema.
    Object(Arc<BTreeMap<String, Type>>),
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Dyn, Self::Dyn) => true,
            (Self::Variable(a), Self::Variable(b)) => a == b,
            (Self::Named(a, ours), Self::Named(b, theirs)) => a == b && ours == theirs,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b),
            _ => false,
        }
    }
}

impl Type {
    pub(crate) fn named(name: &str) -> Self {
        Self::Named(name.into(), Vec::new())
    }

    pub(crate) fn list(item: Self) -> Self {
        Self::Named("list".into(), vec![item])
    }

    pub(super) fn map(key: Self, value: Self) -> Self {
        Self::Named("map".into(), vec![key, value])
    }

    pub(crate) fn optional(held: Self) -> Self {
        Self::Named("optional_type".into(), vec![held])
    }

    /// Reads such as `map<string,list<A>>` or `{name:string}`, where `A` and `B` are variables.
    pub(super) fn read(text: &mut &str) -> Self {
        let eat = |text: &mut &str, symbol| text.strip_prefix(symbol).map(|rest| *text = rest).is_some();
        let word = |text: &mut &str| {
            let (word, rest) = text.split_at(text.find(['<', '>', ',', ':', '}']).unwrap_or(text.len()));
            *text = rest;
            word.to_owned()
        };
        if eat(text, '{') {
            let mut fields = BTreeMap::new();
            while !eat(text, '}') {
                let name = word(text);
                eat(text, ':');
                fields.insert(name, Self::read(text));
                eat(text, ',');
            }
            return Self::Object(fields.into());
        }
        let (name, mut parameters) = (word(text), Vec::new());
        let is_generic = eat(text, '<');
        while is_generic && !eat(text, '>') {
            parameters.push(Self::read(text));
            eat(text, ',');
        }
        match name.as_str() {
            "dyn" => Self::Dyn,
            "A" => Self::Variable(0),
            "B" => Self::Variable(1),
            "opt" => Self::Named("optional_type".into(), parameters),
            _ => Self::Named(name.into(), parameters),
        }
    }

    /// Empty unless it is [named](Self::Named).
    pub(crate) fn name(&self) -> &str {
        if let Self::Named(name, _) = self { name } else { "" }
    }

    pub(super) fn parameters(&self) -> &[Self] {
        if let Self::Named(_, parameters) = self { parameters } else { &[] }
    }

    /// What it holds, if it is an optional.
    pub(super) fn held(&self) -> Option<&Self> {
        self.parameters().first().filter(|_| self.name() == "optional_type")
    }

    pub(super) fn is_open(&self) -> bool {
        matches!(self, Self::Dyn | Self::Variable(_))
    }

    /// With each variable replaced.
    pub(super) fn substituted(&self, replace: &impl Fn(usize) -> Self) -> Self {
        match self {
            Self::Variable(number) => replace(*number),
            Self::Named(name, parameters) => {
                Self::Named(name.clone(), parameters.iter().map(|it| it.substituted(replace)).collect())
            }
            _ => self.clone(),
        }
    }

    pub(super) fn size(&self) -> usize {
        1 + self.parameters().iter().map(Self::size).sum::<usize>()
    }

    fn may_be_null(&self) -> bool {
        !matches!(self.name(), "bool" | "bytes" | "double" | "int" | "list" | "map" | "string" | "type" | "uint")
    }

    fn is_as_general_as(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.is_open() || other.is_open() => self.is_open(),
            (Self::Named(a, ours), Self::Named(b, theirs)) => {
                a == b && ours.iter().zip(theirs).all(|(ours, theirs)| ours.is_as_general_as(theirs))
            }
            _ => self == other,
        }
    }

    pub(super) fn most_general(&self, other: &Self) -> Self {
        if self.is_as_general_as(other) { self } else { other }.clone()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Dyn | Self::Variable(_) => f.write_str("dyn"),
            Self::Object(_) => f.write_str("object"),
            Self::Named(name, parameters) if parameters.is_empty() => f.write_str(name),
            Self::Named(name, parameters) => write!(f, "{name}({})", listed(parameters)),
        }
    }
}

pub(super) fn listed(types: &[Type]) -> String {
    types.iter().map(Type::to_string).collect::<Vec<_>>().join(", ")
}

/// What each variable has been inferred to be.
#[derive(Default)]
pub(super) struct Inference {
    bound: Vec<Option<Type>>,
    /// What the match at hand has overwritten.
    undo: Vec<(usize, Option<Type>)>,
}

impl Inference {
    pub(super) fn variable(&mut self) -> Type {
        self.bound.push(None);
        Type::Variable(self.bound.len() - 1)
    }

    pub(super) fn resolve(&self, ty: &Type) -> Type {
        ty.substituted(&|number| self.bound[number].as_ref().map_or(Type::Variable(number), |it| self.resolve(it)))
    }

    /// Whether each type fits the one that is wanted of it. Nothing is inferred unless all do.
    pub(super) fn all_fit(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        self.undo.clear();
        let fits = self.each_fits(given, wanted);
        while let Some((number, earlier)) = self.undo.pop().filter(|_| !fits) {
            self.bound[number] = earlier;
        }
        fits
    }

    fn each_fits(&mut self, given: &[Type], wanted: &[Type]) -> bool {
        given.len() == wanted.len() && given.iter().zip(wanted).all(|(given, wanted)| self.fits(given, wanted))
    }

    fn fits(&mut self, given: &Type, wanted: &Type) -> bool {
        match (given, wanted) {
            _ if given == wanted => true,
            (other, Type::Variable(number)) | (Type::Variable(number), other) => self.bind(*number, other),
            (Type::Dyn, _) | (_, Type::Dyn) => true,
            _ if given.name() == "null" || wanted.name() == "null" => given.may_be_null() && wanted.may_be_null(),
            (Type::Named(a, ours), Type::Named(b, theirs)) => a == b && self.each_fits(ours, theirs),
            _ => false,
        }
    }

    fn bind(&mut self, number: usize, ty: &Type) -> bool {
        let earlier = self.bound[number].clone();
        let wider = match &earlier {
            Some(earlier) if !self.fits(ty, earlier) => return false,
            Some(earlier) => ty.most_general(earlier),
            None => ty.clone(),
        };
        if self.mentions(&wider, number) {
            return earlier.is_some() || self.resolve(ty) == Type::Variable(number);
        }
        self.undo.push((number, self.bound[number].replace(wider)));
        true
    }

    fn mentions(&self, ty: &Type, number: usize) -> bool {
        match ty {
            Type::Variable(own) => {
                *own == number || self.bound[*own].as_ref().is_some_and(|it| self.mentions(it, number))
            }
            _ => ty.parameters().iter().any(|it| self.mentions(it, number)),
        }
    }
}
