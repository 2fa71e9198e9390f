//! `sim import`.

use std::path::PathBuf;

use jiff::Timestamp;
use reconcile_sim_apiserver::{Kubernetes, Target};
use reconcile_sim_journal::Selector;
use reconcile_sim_replay::import::{Import, LogIndex};
use reconcile_sim_replay::names;
use reconcile_sim_replay::recording::Filter;
use reconcile_sim_tree::Text;

use crate::error::Error;
use crate::reading::{OBJECT, spell_object, spell_selector};
use crate::{Outcome, options, terminal};

const MOST_LISTED: usize = 20;

/// Turn an audit log, a watch stream or a manifest's git history into a trace, on standard output
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Audit logs or watch streams, where `-` is standard input; or manifest files and folders in a git repository
    #[arg(value_name = "FILE", required = true)]
    paths: Vec<PathBuf>,

    /// Deploy each commit that changed the files; implied if they are all folders or YAML files
    #[arg(long, conflicts_with_all = ["operator", "object", "crd", "since", "until"])]
    git: bool,

    /// The writer to treat as the operator: its name as `sim audit` gives it, or the last part of that
    #[arg(long, value_name = "WRITER")]
    operator: Option<String>,

    /// An object to import; a kind alone means all of it that the operator wrote to (repeatable)
    #[arg(long, value_name = OBJECT)]
    object: Vec<Selector>,

    /// A file with CRDs that the log does not show (repeatable)
    #[arg(long, value_name = "FILE")]
    crd: Vec<PathBuf>,

    /// Read only the writes from this time on, such as 2026-01-31T09:00:00Z
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    since: Option<Timestamp>,

    /// Read only the writes before this time
    #[arg(long, value_name = "TIME", value_parser = options::time)]
    until: Option<Timestamp>,
    /// The Kubernetes version that the trace is for: 1.33 to 1.37, or `latest`
    #[arg(long, env = "SIM_KUBERNETES", hide_env_values = true, value_name = "VERSION", default_value_t, value_parser = names::kubernetes)]
    kubernetes: Kubernetes,
}

impl Arguments {
    fn means_git(&self) -> bool {
        let is_manifest =
            |path: &PathBuf| path.is_dir() || path.extension().is_some_and(|end| end == "yaml" || end == "yml");
        let has_log_flag = self.operator.is_some() || !self.object.is_empty() || !self.crd.is_empty();
        self.git || (!has_log_flag && self.since.or(self.until).is_none() && self.paths.iter().all(is_manifest))
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<Outcome, Error> {
    let import = if arguments.means_git() {
        Import::from_git(arguments.kubernetes, &arguments.paths)?
    } else {
        from_log(arguments)?
    };
    import.caveats.iter().for_each(terminal::warning);
    terminal::print(&import.text)?;
    Ok(Outcome::Passed)
}

fn from_log(
    Arguments { paths, operator, object: selectors, crd, since, until, kubernetes, .. }: &Arguments,
) -> Result<Import, Error> {
    let recording = super::audit::read(paths, &Filter { since: *since, until: *until, ..Filter::default() })?;
    let log_index = LogIndex::of(recording.records(), |target| selectors.iter().any(|it| selects(it, target)))?;
    let operator = choose_operator(&log_index, operator.as_deref(), selectors)?;
    let objects = choose_objects(&log_index, operator, selectors)?;
    Ok(Import::from_log(*kubernetes, recording.name(), &log_index, operator, &objects, crd)?)
}

fn choose_operator<'a>(log_index: &'a LogIndex, given: Option<&str>, selectors: &[Selector]) -> Result<&'a str, Error> {
    let writers = || log_index.writers.keys().map(Text::as_str);
    let is_meant = |writer: &&str| [writer.rsplit([':', '/']).next(), writer.split('/').next()].contains(&given);
    let exact = writers().find(|writer| Some(*writer) == given);
    let meant: Vec<_> = exact.map_or_else(|| writers().filter(is_meant).collect(), |writer| vec![writer]);
    let problem = match (given, meant.as_slice()) {
        (_, [only]) => return Ok(only),
        (None, _) => "say which writer is the operator, with --operator".into(),
        (Some(given), []) => format!("the log has no writer {given:?}, or it wrote only to a status"),
        (Some(given), _) => format!("{given:?} could be several writers"),
    };
    let is_selected = |target: &Target| selectors.iter().any(|it| selects(it, target));
    let mut written = log_index.writers.values().flat_map(|objects| objects.values());
    let can_narrow = meant.is_empty() && written.any(|(target, _)| is_selected(target));
    let is_chosen = |target: &Target| !can_narrow || is_selected(target);
    let candidates =
        log_index.writers.iter().filter(|(writer, _)| meant.is_empty() || meant.contains(&writer.as_str()));
    let counted = candidates.map(|(writer, objects)| {
        (writer.to_string(), objects.values().filter(|(target, _)| is_chosen(target)).map(|(_, count)| count).sum())
    });
    Err(choose_among(&problem, counted))
}

fn choose_objects(log_index: &LogIndex, operator: &str, selectors: &[Selector]) -> Result<Vec<Target>, Error> {
    let own = &log_index.writers[operator];
    let among_own =
        |problem: &str| choose_among(problem, own.values().map(|(target, count)| (spell_object(target), *count)));
    let mut objects = Vec::new();
    for selector in selectors {
        let given = spell_selector(selector);
        let mut found: Vec<_> = log_index.objects().filter(|target| selects(selector, target)).collect();
        if selector.name.is_none() {
            found.retain(|target| own.contains_key(&target.id()));
        } else if found.len() > 1 {
            let found: Vec<_> = found.into_iter().map(spell_object).collect();
            return Err(Error::NotFound(format!("{given} could be several objects: {}", found.join(", "))));
        }
        if found.is_empty() {
            return Err(among_own(&format!("the log has no write of {operator} to {given}")));
        }
        objects.extend(found.into_iter().cloned());
    }
    objects.sort();
    objects.dedup();
    match objects.iter().any(|target| own.contains_key(&target.id())) {
        true => Ok(objects),
        false if objects.is_empty() => Err(among_own("say which objects matter, with --object")),
        false => Err(among_own(&format!("{operator} wrote to none of these objects"))),
    }
}

fn selects(Selector { kind, group, namespace, name }: &Selector, target: &Target) -> bool {
    let parts = [(group, target.group()), (namespace, &target.namespace), (name, &target.name)];
    kind.eq_ignore_ascii_case(&target.kind)
        && parts.iter().all(|(given, part)| given.as_ref().is_none_or(|it| it == part))
}

fn choose_among(problem: &str, candidates: impl Iterator<Item = (String, usize)>) -> Error {
    let mut candidates: Vec<_> = candidates.filter(|(_, writes)| *writes > 0).collect();
    candidates.sort_by_key(|(_, writes)| std::cmp::Reverse(*writes));
    let mut listed: Vec<_> =
        candidates.iter().take(MOST_LISTED).map(|(name, writes)| format!("{name} ({writes})")).collect();
    listed.extend((candidates.len() > MOST_LISTED).then(|| format!("and {} more", candidates.len() - MOST_LISTED)));
    Error::NotFound(match listed.is_empty() {
        true => format!("{problem}; the log names no writer, as in a watch without --show-managed-fields"),
        false => format!("{problem}; the candidates, with their writes, are {}", listed.join(", ")),
    })
}
