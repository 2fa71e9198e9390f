//! Tells a finding once, however many events and cases show it.

use super::inline::{code, prose};
use crate::report::grouped;
use crate::report::outline::{Item, Suite};
use crate::report::text::counted;

const MOST_FIELDS: usize = 5;

pub(super) struct Shared<'a> {
    suite: &'a Suite,
    /// Each case's name, and its items, which differ only in their moments and ids. Neither list is empty.
    cases: Vec<(&'a str, Vec<&'a Item>)>,
}

/// Either the findings that fail the command, or all else. The most serious come first, and notes last.
pub(super) fn among<'a>(suites: &'a [Suite], failing: bool) -> Vec<Shared<'a>> {
    let fault = |item: &'a Item| (&item.label, &item.object, &item.details);
    let mut shared = Vec::new();
    for suite in suites {
        let repeats = suite.cases.iter().flat_map(|case| {
            let fails = suite.failure.is_some() || case.failure.is_some();
            let items = case.items.iter().filter(|item| (fails && item.code.is_some()) == failing);
            grouped(items, |item| fault(item)).into_iter().map(|items| (case.name.as_str(), items))
        });
        let alike =
            grouped(repeats, |(_, items)| (fault(items[0]), items.iter().map(|&it| &it.moment).collect::<Vec<_>>()));
        shared.extend(alike.into_iter().map(|cases| Shared { suite, cases }));
    }
    shared.sort_by_key(|it| (it.first().code.is_none(), it.first().code));
    shared
}

impl Shared<'_> {
    fn first(&self) -> &Item {
        self.cases[0].1[0]
    }

    pub(super) fn block(&self, names_suite: bool) -> String {
        let Item { label, object, details, .. } = self.first();
        let moments: Vec<_> = self.cases[0].1.iter().map(|item| item.moment.as_str()).collect();
        let suite = if names_suite { format!(", on {}", code(&self.suite.name)) } else { String::new() };
        let cases = self.cases.iter().map(|(name, items)| {
            let ids: Vec<_> = items.iter().filter_map(|item| item.id.as_deref()).map(code).collect();
            if ids.is_empty() { code(name) } else { format!("{} ({})", code(name), ids.join(", ")) }
        });
        let (moments, cases) = (prose(&moments.join(" and ")), cases.collect::<Vec<_>>().join(", "));
        let mut lines = vec![format!("**{label}** in {}, {moments}{suite}, under {cases}", code(object))];

        let (shown, more) = details.split_at(details.len().min(MOST_FIELDS));
        for alike in shown.chunk_by(|a, b| a.fix == b.fix) {
            lines.extend(alike.iter().map(|detail| format!("- Cause: {}", prose(&detail.told()))));
            lines.push(format!("- Fix: {}", prose(&alike[0].fix)));
        }
        lines.extend((!more.is_empty()).then(|| format!("- And {}.", counted(more.len(), "more field"))));
        lines.join("\n") + "\n\n"
    }
}
