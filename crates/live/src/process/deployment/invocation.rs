//! What sort of program the command runs, as far as its words tell.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// They install what the inputs hold, and are never the operator.
const DEPLOY_TOOLS: [&str; 15] = [
    "ansible",
    "ansible-playbook",
    "argocd",
    "flux",
    "helm",
    "helmfile",
    "kapp",
    "kubectl",
    "kustomize",
    "oc",
    "pulumi",
    "skaffold",
    "terraform",
    "tilt",
    "tofu",
];

/// Their own names say nothing of what they run.
const INTERPRETERS: [&str; 20] = [
    "bash", "bun", "dash", "deno", "dotnet", "env", "java", "just", "make", "nice", "node", "npm", "npx", "perl",
    "python", "ruby", "sh", "timeout", "uv", "zsh",
];

/// With `run`, they start the project in the current folder.
const RUNNERS: [&str; 3] = ["cargo", "go", "kopf"];

#[derive(Default)]
pub(super) struct Invocation {
    /// The base name of the program, or of an interpreter's script.
    pub(super) name: Option<String>,
    /// Whether it may be taken for an operator that has another name. A script may as well be one that deploys.
    pub(super) may_have_another_name: bool,
    pub(super) is_deploy_tool: bool,
}

impl Invocation {
    pub(super) fn of(words: &[OsString]) -> Self {
        let Some((program, arguments)) = words.split_first() else { return Self::default() };
        let is_runner = is_among(&RUNNERS, program);
        let is_interpreter = is_among(&INTERPRETERS, program);
        let starts_deploy_tool = is_interpreter && arguments.iter().any(|word| is_among(&DEPLOY_TOOLS, word));
        if starts_deploy_tool || is_among(&DEPLOY_TOOLS, program) {
            return Self { is_deploy_tool: true, ..Self::default() };
        }
        if is_runner || is_interpreter {
            // Later files are the script's own arguments.
            let script = arguments.iter().find(|word| Path::new(word).is_file());
            return Self {
                name: script.map(base_name),
                may_have_another_name: is_runner && arguments.first().is_some_and(|word| word == "run"),
                is_deploy_tool: false,
            };
        }
        Self { name: Some(base_name(program)), may_have_another_name: !is_script(program), is_deploy_tool: false }
    }
}

pub(super) fn base_name(word: impl AsRef<OsStr>) -> String {
    Path::new(&word).file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// A version does not count, as in python3.13 and helm3.
fn is_among(programs: &[&str], word: &OsStr) -> bool {
    programs.contains(&base_name(word).trim_end_matches(|symbol: char| symbol.is_ascii_digit() || symbol == '.'))
}

fn is_script(program: &OsStr) -> bool {
    let mut places = vec![Path::new(program).to_owned()];
    if !program.as_encoded_bytes().contains(&b'/') {
        let path = std::env::var_os("PATH").unwrap_or_default();
        places = std::env::split_paths(&path).map(|folder| folder.join(program)).collect();
    }
    let Some(file) = places.into_iter().find(|place| place.is_file()) else { return false };
    let mut start = [0; 2];
    File::open(file).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}
