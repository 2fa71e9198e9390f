//! `--ignore`.

use std::fmt;
use std::str::FromStr;

use reconcile_sim_apiserver::Target;
use reconcile_sim_replay::names;
use reconcile_sim_simulator::Code;
use reconcile_sim_tree::Step;

/// `CODE[:KIND[/NAME]][@PATH]`.
#[derive(Clone)]
pub struct Ignore {
    /// None for `*`.
    code: Option<Code>,
    kind: Option<String>,
    name: Option<String>,
    path: String,
}

impl Ignore {
    /// Whether the rule leaves out this field of a finding.
    pub fn covers(&self, code: Code, object: &Target, path: &[Step]) -> bool {
        self.code.is_none_or(|own| own == code)
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&object.kind))
            && self.name.as_ref().is_none_or(|name| *name == object.name)
            && is_at_or_under(path, &self.path)
    }
}

/// The path is matched step by step, since a key may hold dots. `[*]` stands for any item.
fn is_at_or_under(path: &[Step], pattern: &str) -> bool {
    let Some((step, rest)) = path.split_first().filter(|_| !pattern.is_empty()) else { return pattern.is_empty() };
    let any_item = pattern.strip_prefix("[*]").filter(|_| step.field().is_none());
    any_item.or_else(|| pattern.strip_prefix(&step.to_string())).is_some_and(|pattern| is_at_or_under(rest, pattern))
}

impl FromStr for Ignore {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // A role's name may hold an `@`, but a path always starts with a dot.
        let (text, path) = text.find("@.").map_or((text, ""), |at| (&text[..at], &text[at + 1..]));
        let (code, object) = split_off(text, ':');
        let (kind, name) = object.map(|object| split_off(object, '/')).unzip();
        let name = name.flatten();
        if kind.is_some_and(|kind| kind.is_empty() || kind.contains('@')) || name == Some("") || code.contains('@') {
            return Err(
                "expected CODE, CODE:KIND or CODE:KIND/NAME, and then perhaps a path such as @.spec.replicas".into()
            );
        }
        let code = (code != "*").then(|| names::code(code)).transpose()?;
        Ok(Self { code, kind: kind.map(Into::into), name: name.map(Into::into), path: path.into() })
    }
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.code.map_or("*", Code::name))?;
        let path = Some(&self.path).filter(|path| !path.is_empty());
        for (separator, part) in [(':', self.kind.as_ref()), ('/', self.name.as_ref()), ('@', path)] {
            if let Some(part) = part {
                write!(f, "{separator}{part}")?;
            }
        }
        Ok(())
    }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_prints_as_it_was_typed() {
        for rule in ["*", "fight:Role", "fight:Role/a@b@.rules[*]", "churn@.data"] {
            assert_eq!(rule.parse::<Ignore>().unwrap().to_string(), rule);
        }
    }

    #[test]
    fn a_path_covers_what_is_under_it() {
        let path = [Step::Field("ports".into()), Step::Index(0), Step::Field("a.b".into())];
        let covers = |rule: &str| rule.parse::<Ignore>().unwrap().covers(Code::Fight, &Target::default(), &path);
        assert!(["fight", "*@.ports", "fight@.ports[0]", "fight@.ports[*].a.b"].into_iter().all(covers));
        assert!(
            !["clobbered@.ports", "fight@.port", "fight@.ports[*].a", "fight@.ports[0].a.b.c"].into_iter().any(covers)
        );
    }
}
