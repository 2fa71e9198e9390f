//! Label selectors, as objects hold them and as queries spell them.

use std::fmt;

use reconcile_sim_tree::{Text, Value};

use crate::Status;

/// Requirements that must all hold. With none, everything matches.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Selector(Vec<Requirement>);

#[derive(Debug, Clone, PartialEq, Eq)]
struct Requirement {
    key: Text,
    operator: Operator,
    values: Vec<Text>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Operator {
    Equals,
    In,
    NotIn,
    Exists,
    DoesNotExist,
    GreaterThan,
    LessThan,
}

impl Selector {
    /// Reads a query's `labelSelector` or `fieldSelector`, such as `app=web,tier notin (a,b),!canary`.
    pub fn parse(text: &str) -> Result<Self, Status> {
        let mut in_parentheses = false;
        let terms = text.split(|symbol| {
            in_parentheses = symbol == '(' || (in_parentheses && symbol != ')');
            symbol == ',' && !in_parentheses
        });
        let requirements = terms.filter(|_| !text.trim().is_empty()).map(|term| Requirement::parse(term.trim()));
        let requirements = requirements.collect::<Option<_>>();
        requirements.map(Self).ok_or_else(|| Status::bad_request(format!("unable to parse the selector {text:?}")))
    }

    /// Reads a `LabelSelector`, unless it has an unknown operator.
    pub fn of(selector: &Value) -> Option<Self> {
        let mut requirements = Self::of_labels(&selector["matchLabels"]).0;
        for expression in selector["matchExpressions"].items() {
            let operator = match expression["operator"].str() {
                "In" => Operator::In,
                "NotIn" => Operator::NotIn,
                "Exists" => Operator::Exists,
                "DoesNotExist" => Operator::DoesNotExist,
                _ => return None,
            };
            let mut values: Vec<Text> = expression["values"].items().iter().map(|value| value.str().into()).collect();
            values.sort();
            requirements.push(Requirement { key: expression["key"].str().into(), operator, values });
        }
        requirements.sort_by(|a, b| a.key.cmp(&b.key));
        Some(Self(requirements))
    }

    /// Selects what has all of these labels.
    pub fn of_labels(labels: &Value) -> Self {
        let equals = |(key, value): &(Text, Value)| Requirement {
            key: key.clone(),
            operator: Operator::Equals,
            values: vec![value.str().into()],
        };
        Self(labels.entries().iter().map(equals).collect())
    }

    /// The keys that it tests.
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|requirement| requirement.key.as_str())
    }

    /// Whether a map of labels meets every requirement.
    pub fn matches(&self, labels: &Value) -> bool {
        self.0.iter().all(|Requirement { key, operator, values }| {
            let label = labels[key.as_str()].as_str();
            let listed = label.is_some_and(|label| values.iter().any(|value| value == label));
            let numbers = || Some((label?.parse::<i64>().ok()?, values.first()?.parse::<i64>().ok()?));
            match operator {
                Operator::Equals | Operator::In => listed,
                Operator::NotIn => !listed,
                Operator::Exists => label.is_some(),
                Operator::DoesNotExist => label.is_none(),
                Operator::GreaterThan => numbers().is_some_and(|(label, bound)| label > bound),
                Operator::LessThan => numbers().is_some_and(|(label, bound)| label < bound),
            }
        })
    }
}

impl Requirement {
    fn parse(term: &str) -> Option<Self> {
        let is_word = |text: &str| !text.contains(|symbol: char| symbol.is_whitespace() || "!=<>(),".contains(symbol));
        let set = |keyword: &str| {
            let (start, values) = term.strip_suffix(')')?.split_once('(')?;
            Some((start.trim_end().strip_suffix(keyword)?.strip_suffix(' ')?, values))
        };
        let signs = [
            ("!=", Operator::NotIn),
            ("==", Operator::Equals),
            ("=", Operator::Equals),
            (">", Operator::GreaterThan),
            ("<", Operator::LessThan),
        ];
        let (operator, (key, values)) = (set("in").map(|parts| (Operator::In, parts)))
            .or_else(|| set("notin").map(|parts| (Operator::NotIn, parts)))
            .or_else(|| signs.into_iter().find_map(|(sign, operator)| Some((operator, term.split_once(sign)?))))
            .unwrap_or_else(|| {
                term.strip_prefix('!').map_or((Operator::Exists, (term, "")), |key| (Operator::DoesNotExist, (key, "")))
            });
        let (key, values) = (key.trim(), values.split(',').map(|value| Text::from(value.trim())).collect::<Vec<_>>());
        (!key.is_empty() && is_word(key) && values.iter().all(|value| is_word(value))).then(|| Self {
            key: key.into(),
            operator,
            values,
        })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let spell = |Requirement { key, operator, values }: &Requirement| match (operator, values.join(",")) {
            (Operator::Equals, value) => format!("{key}={value}"),
            (Operator::In, values) => format!("{key} in ({values})"),
            (Operator::NotIn, values) => format!("{key} notin ({values})"),
            (Operator::Exists, _) => key.to_string(),
            (Operator::DoesNotExist, _) => format!("!{key}"),
            (Operator::GreaterThan, bound) => format!("{key}>{bound}"),
            (Operator::LessThan, bound) => format!("{key}<{bound}"),
        };
        f.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use reconcile_sim_tree::tree;

    use super::*;

    #[test]
    fn queries() {
        let labels = tree!({"app": "web", "size": "3"});
        for (query, matches) in
            [("", true), ("app == web,size>2", true), ("app in (a, web),!x", true), ("app!=web", false), ("x", false)]
        {
            assert_eq!(Selector::parse(query).unwrap().matches(&labels), matches, "{query}");
        }
        for query in ["a b", "=x", "a in (", "a,,b", "a===b"] {
            assert_eq!(Selector::parse(query).unwrap_err().code, 400, "{query}");
        }
    }
}
