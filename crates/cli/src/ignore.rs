//! The findings that a user has chosen to live with.

use std::str::FromStr;

use reconcile_sim_replay::names;
use reconcile_sim_simulator::{Code, Finding};

/// `CODE[:KIND[/NAME]]`.
#[derive(Clone)]
pub(crate) struct Ignore {
    code: Code,
    kind: Option<String>,
    name: Option<String>,
}

impl Ignore {
    pub(crate) fn covers(&self, finding: &Finding) -> bool {
        self.code == finding.code
            && self.kind.as_ref().is_none_or(|kind| kind.eq_ignore_ascii_case(&finding.object.kind))
            && self.name.as_ref().is_none_or(|name| *name == finding.object.name)
    }
}

impl FromStr for Ignore {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (code, object) = split_off(text, ':');
        let (kind, name) = object.map(|object| split_off(object, '/')).unzip();
        let name = name.flatten();
        if kind == Some("") || name == Some("") {
            return Err("expected CODE, CODE:KIND or CODE:KIND/NAME".into());
        }
        Ok(Self { code: names::code(code)?, kind: kind.map(Into::into), name: name.map(Into::into) })
    }
}

fn split_off(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(head, tail)| (head, Some(tail)))
}
