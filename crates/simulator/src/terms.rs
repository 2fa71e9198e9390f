//! The reader's words for whoever is judged, and for the events.

use reconcile_sim_tree::Text;

use crate::OPERATOR;

/// A deploy tool. Its user can change manifests and flags, but not its code, and so needs other fixes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Tool {
    Helm,
    Kubectl,
    Flux,
    ArgoCd,
}

impl Tool {
    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Self::Helm => "Helm",
            Self::Kubectl => "kubectl",
            Self::Flux => "Flux",
            Self::ArgoCd => "Argo CD",
        }
    }

    /// Whether it goes on reconciling, and does not run once.
    pub(crate) fn is_continuous(self) -> bool {
        matches!(self, Self::Flux | Self::ArgoCd)
    }
}

/// What causes and fixes are worded with. The default is for an operator.
#[derive(Debug, Clone)]
pub struct Terms {
    /// The tool, if it is one.
    pub tool: Option<Tool>,
    /// Its field manager.
    pub manager: Text,
    /// The name of the release that each event deploys. Empty if the events are not releases.
    pub releases: Vec<String>,
}

impl Default for Terms {
    fn default() -> Self {
        Self { tool: None, manager: OPERATOR.into(), releases: Vec::new() }
    }
}

impl Terms {
    pub(crate) fn writer(&self) -> &'static str {
        match self.tool {
            Some(tool) => tool.name(),
            None if self.releases.is_empty() => "the operator",
            None => "the strategy",
        }
    }

    /// ` in event 3`. Releases have no numbers that a reader knows, and so get nothing.
    pub(crate) fn in_event(&self, event: usize) -> String {
        if self.releases.is_empty() { format!(" in event {event}") } else { String::new() }
    }

    /// A fix that changes the writer's code is none for a tool.
    pub(crate) fn in_code(&self, fix: &'static str) -> &'static str {
        if self.tool.is_some() { "" } else { fix }
    }
}
