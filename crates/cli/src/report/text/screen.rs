//! Fitting a report to a screen. The verdict and the worst cause always stay, and the other causes go from the least up.

use reconcile_sim_report::wording::{counted, some_of};

use crate::report::Page;

const MOST_NAMED: usize = 3;

/// A report's parts, from top to bottom.
#[derive(Default)]
pub(super) struct Screen {
    /// With `--verbose`, nothing is left out.
    pub(super) is_verbose: bool,
    pub(super) verdict: Page,
    pub(super) overview: Page,
    /// Each in a few words and in full, the worst first.
    pub(super) causes: Vec<(String, Page)>,
    pub(super) caveats: Page,
    /// What stands for `caveats` if the report does not fit, where they can be told more briefly.
    pub(super) brief_caveats: Option<Page>,
    pub(super) hint: Page,
}

impl Screen {
    /// How many items of a list to show.
    pub(super) fn most(&self, by_default: usize) -> usize {
        if self.is_verbose { usize::MAX } else { by_default }
    }

    pub(super) fn finish(self, most_lines: usize) -> String {
        let whole = self.with(self.causes.len(), &self.caveats);
        if whole.lines() <= self.most(most_lines) {
            return whole.finish();
        }
        let caveats = self.brief_caveats.as_ref().unwrap_or(&self.caveats);
        // No cause takes less than a line.
        let counts = (2..=self.causes.len().min(most_lines)).rev();
        let fitting = counts.map(|count| self.with(count, caveats)).find(|page| page.lines() <= most_lines);
        fitting.unwrap_or_else(|| self.with(self.causes.len().min(1), caveats)).finish()
    }

    fn with(&self, count: usize, caveats: &Page) -> Page {
        let mut page = self.verdict.clone();
        page.append(&self.overview);
        let (told, rest) = self.causes.split_at(count);
        told.iter().for_each(|(_, cause)| page.append(cause));
        let mut more = Page::default();
        if !rest.is_empty() {
            let names = some_of(&rest.iter().map(|(name, _)| name).collect::<Vec<_>>(), MOST_NAMED);
            more.paragraph(&format!("--verbose shows {}: {names}.", counted(rest.len(), "more cause")));
        }
        [&more, caveats, &self.hint].into_iter().for_each(|part| page.append(part));
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(is_verbose: bool, most_lines: usize) -> String {
        let page = |text: &str| {
            let mut page = Page::default();
            page.paragraph(text);
            page
        };
        let causes = ["a", "b", "c", "d"].map(|name| (name.to_owned(), page(&name.to_uppercase()))).into();
        let screen = Screen { is_verbose, verdict: page("FAILED"), causes, ..Screen::default() };
        screen.finish(most_lines).replace("\n\n", " / ")
    }

    #[test]
    fn the_least_causes_go_first_and_are_named() {
        assert_eq!(text(false, 9), "FAILED / A / B / C / D\n");
        assert_eq!(text(false, 8), "FAILED / A / B / --verbose shows 2 more causes: c, d.\n");
        assert_eq!(text(false, 1), "FAILED / A / --verbose shows 3 more causes: b, c, d.\n");
        assert_eq!(text(true, 1), text(false, 9));
    }
}
