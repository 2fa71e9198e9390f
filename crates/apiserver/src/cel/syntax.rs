//! An expression's tree.

use reconcile_sim_tree::Text;

use super::Val;

pub(super) struct Program {
    pub(super) root: Expr,
    /// How many expressions it has.
    pub(super) count: usize,
    pub(super) uses_old_self: bool,
}

pub(super) struct Expr {
    /// Its place in the tables of the type check.
    pub(super) id: usize,
    pub(super) kind: Kind,
}

pub(super) enum Kind {
    Literal(Val),
    Name(Text),
    List(Vec<Entry>),
    Map(Vec<(Expr, Entry)>),
    /// `Type{field: value}`, which only mutating policies use.
    Message(Text, Vec<(Text, Entry)>),
    Select(Box<Expr>, Text, Presence),
    Has(Box<Expr>, Text),
    Call(Call),
    /// `||` if one true term decides it, and `&&` if a false one does.
    Logic(bool, Vec<Expr>),
    Conditional(Box<[Expr; 3]>),
    Macro(Box<Macro>),
}

/// A function, or an operator under its symbol. An index is `[]` or `[?]`.
pub(super) struct Call {
    pub(super) name: Text,
    /// Whether the first operand stood before a dot.
    pub(super) is_method: bool,
    pub(super) operands: Vec<Expr>,
}

/// A method that binds names.
pub(super) struct Macro {
    pub(super) form: Form,
    pub(super) target: Expr,
    /// An item or a key; or else an index and an item, or a key and a value.
    pub(super) names: Vec<Text>,
    pub(super) filter: Option<Expr>,
    pub(super) body: Expr,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    All,
    Exists,
    ExistsOne,
    /// `map`, `filter` and `transformList`.
    ToList,
    ToMap,
    ToEntries,
    SortBy,
    OptMap,
    OptFlatMap,
    Bind,
}

pub(super) type Entry = (Presence, Expr);

/// Whether a question mark allows a value to be absent.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    Required,
    Optional,
}

impl Expr {
    pub(super) fn literal(&self) -> Option<&Val> {
        if let Kind::Literal(value) = &self.kind { Some(value) } else { None }
    }

    /// Such as `a.b.c`, if it is only names.
    pub(super) fn qualified_name(&self) -> Option<String> {
        match &self.kind {
            Kind::Name(name) => Some(name.to_string()),
            Kind::Select(of, name, Presence::Required) => Some(format!("{}.{name}", of.qualified_name()?)),
            _ => None,
        }
    }

    pub(super) fn children(&self) -> Vec<&Self> {
        match &self.kind {
            Kind::Literal(_) | Kind::Name(_) => Vec::new(),
            Kind::List(items) => items.iter().map(|(_, item)| item).collect(),
            Kind::Map(entries) => entries.iter().flat_map(|(key, (_, value))| [key, value]).collect(),
            Kind::Message(_, fields) => fields.iter().map(|(_, (_, value))| value).collect(),
            Kind::Select(of, ..) | Kind::Has(of, _) => vec![of],
            Kind::Call(Call { operands, .. }) | Kind::Logic(_, operands) => operands.iter().collect(),
            Kind::Conditional(parts) => parts.iter().collect(),
            Kind::Macro(it) => [&it.target, &it.body].into_iter().chain(&it.filter).collect(),
        }
    }
}
