//! Completions, the man page and the command reference.

use crate::sandbox::Sandbox;

const SHELLS: [&str; 5] = ["bash", "elvish", "fish", "powershell", "zsh"];

/// Each command that `--help` leads to and that has no subcommands, with its long flags.
fn commands(sandbox: &Sandbox, parent: &str) -> Vec<(String, Vec<String>)> {
    let help = sandbox.sim(&format!("{parent} --help")).stdout;
    let Some((_, listed)) = help.split_once("\nCommands:\n") else {
        let entries = help.lines().filter_map(|line| line.strip_prefix("      --"));
        return vec![(
            parent.trim().into(),
            entries.map(|entry| entry.split([' ', '[']).next().unwrap().into()).collect(),
        )];
    };
    let names = listed.lines().map_while(|line| line.strip_prefix("  ")?.split(' ').next());
    names
        .filter(|name| !["", "help"].contains(name))
        .flat_map(|name| commands(sandbox, &format!("{parent} {name}")))
        .collect()
}

fn section<'a>(page: &'a str, marker: &str, title: &str) -> &'a str {
    page.split(marker).find(|section| section.starts_with(title)).unwrap_or_else(|| panic!("no section {title}"))
}

/// Elsewhere there is no `sim run`.
#[cfg(unix)]
#[test]
fn the_reference_is_current() {
    let reference = Sandbox::with("").sim("man --markdown").stdout;
    assert!(reference == include_str!("../../docs/reference.md"), "docs/reference.md is stale: run `just snapshots`");
}

#[test]
fn every_command_and_flag_is_in_every_document() {
    let sandbox = Sandbox::with("");
    let commands = commands(&sandbox, "");
    assert!(commands.iter().any(|(name, flags)| name == "replay" && flags.contains(&"strategy".into())));

    let (man, reference) = (sandbox.sim("man").stdout.replace("\\-", "-"), sandbox.sim("man --markdown").stdout);
    assert_eq!(man.matches("\n.TH ").count(), 1);
    let scripts = SHELLS.map(|shell| sandbox.sim(&format!("completions {shell}")).stdout);
    for (name, flags) in commands {
        let man = section(&man, "\n.SH ", &format!("\"SIM {}\"", name.to_uppercase()));
        let reference = section(&reference, "\n## ", &format!("`sim {name}`"));
        for flag in flags {
            assert!([man, reference].iter().all(|text| text.contains(&format!("--{flag}"))), "{name} --{flag}");
            assert!(scripts.iter().all(|script| script.contains(&flag)), "{name} --{flag}");
        }
    }
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    Sandbox::with("").sim("completions csh").assert_refused(&SHELLS.join(", "));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::with("");
    for arguments in ["completions bash", "completions fish", "man", "man --markdown", "--help"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = sandbox.command(arguments).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()), "{arguments}");
    }
}
