//! Reading each release from the user's files, or from git.

use std::fs;
use std::path::{Path, PathBuf};

use reconcile_sim_replay::{Contents, Subfolders};

use crate::base::Base;
use crate::{Error, Plan, ToolChoice};

pub(crate) struct Release {
    /// Its path, or the revision.
    pub(crate) name: String,
    pub(crate) content: Content,
}

pub(crate) enum Content {
    /// There may be none.
    Manifests(Contents),
    Chart(Chart),
    /// An earlier release that cannot be read, and why.
    Broken(String),
}

pub(crate) struct Chart {
    /// A folder, or a packed chart.
    pub(crate) path: PathBuf,
    /// Each values file, with its content. A pipe can be read only once.
    pub(crate) values: Vec<(PathBuf, Vec<u8>)>,
    /// For a chart from git, the same chart in the work tree.
    pub(crate) work_tree: Option<PathBuf>,
}

impl Release {
    pub(crate) fn is_empty(&self) -> bool {
        matches!(&self.content, Content::Manifests(contents) if contents.manifests.is_empty())
    }

    pub(crate) fn chart(&self) -> Option<&Chart> {
        if let Content::Chart(chart) = &self.content { Some(chart) } else { None }
    }
}

pub(crate) fn read_all(plan: &Plan, base: Option<&Base>) -> Result<Vec<Release>, Error> {
    let values = plan.values.iter().map(|path| read_values(path)).collect::<Result<Vec<_>, _>>()?;
    let mut releases = Vec::new();
    if let (Some(base), [path]) = (base, plan.releases.as_slice()) {
        releases.push(read_base(base, path, &values, plan.tool)?);
    }
    for (index, path) in plan.releases.iter().enumerate() {
        let was_removed = base.is_some() && !path.exists() && !releases.iter().all(Release::is_empty);
        let content = match read(path, &values, plan.tool) {
            _ if was_removed => Content::Manifests(Contents::default()),
            Err(Error::Input(why)) if path.exists() && index + 1 < plan.releases.len() => {
                Content::Broken(why.to_string())
            }
            content => content?,
        };
        let name = if path == "-" { "<stdin>".into() } else { path.display().to_string() };
        releases.push(Release { name, content });
    }
    if releases.iter().all(Release::is_empty) {
        let names: Vec<_> = releases.iter().map(|release| release.name.as_str()).collect();
        return Err(Error::Setup(format!("there is no object in {}", names.join(" or "))));
    }
    if releases.iter().all(|release| release.chart().is_none()) && !(plan.values.is_empty() && plan.set.is_empty()) {
        return Err(Error::Setup("--values and --set are for a chart, and no release is one".into()));
    }
    Ok(releases)
}

/// A values file that git has is taken as it was then, since a change to it is part of the upgrade.
fn read_base(base: &Base, path: &Path, values: &[(PathBuf, Vec<u8>)], tool: ToolChoice) -> Result<Release, Error> {
    let name = base.revision.clone();
    let Some(exported) = base.export(path)? else {
        return Ok(Release { name, content: Content::Manifests(Contents::default()) });
    };
    let mut old_values = Vec::new();
    for file in values {
        old_values.push(base.export(&file.0)?.map_or_else(|| Ok(file.clone()), |old| read_values(&old))?);
    }
    let content = match read(&exported, &old_values, tool) {
        Ok(Content::Chart(chart)) => Content::Chart(Chart { work_tree: Some(path.into()), ..chart }),
        Err(Error::Input(why)) => Content::Broken(why.to_string()),
        content => content?,
    };
    Ok(Release { name, content })
}

fn read_values(path: &Path) -> Result<(PathBuf, Vec<u8>), Error> {
    Ok((path.into(), fs::read(path).map_err(Error::at(path))?))
}

fn read(path: &Path, values: &[(PathBuf, Vec<u8>)], tool: ToolChoice) -> Result<Content, Error> {
    let is_chart =
        path.join("Chart.yaml").is_file() || (path.is_file() && path.extension().is_some_and(|it| it == "tgz"));
    match tool {
        ToolChoice::Helm | ToolChoice::ArgoCd if is_chart => {
            Ok(Content::Chart(Chart { path: path.into(), values: values.into(), work_tree: None }))
        }
        _ if is_chart => Err(Error::Setup(format!(
            "{} is a chart, which {} does not render: use --tool helm, or give the output of `helm template`",
            path.display(),
            tool.tool().name()
        ))),
        // Where there is no kustomization, Flux writes one that lists every manifest.
        ToolChoice::Flux => Ok(Content::Manifests(Contents::read(path, Subfolders::Read)?)),
        _ => Ok(Content::Manifests(Contents::read(path, Subfolders::Skip)?)),
    }
}
