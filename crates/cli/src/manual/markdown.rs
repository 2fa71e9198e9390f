//! The command reference, `docs/reference.md`.

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

use super::{full_name, program, subcommands};

const INTRODUCTION: &str = "# Command reference

`just snapshots` generates this page from the program. [Command line](cli.md) explains the reports and exit statuses.
";

pub(crate) fn page() -> String {
    let program = program();
    let mut commands = subcommands(&program);
    commands.retain(|command| !command.is_subcommand_required_set());
    let index: String = commands.iter().copied().map(index_row).collect();
    let sections: String = commands.iter().copied().map(section).collect();
    format!("{INTRODUCTION}\n| Command | Job |\n|---|---|\n{index}{sections}")
}

fn index_row(command: &Command) -> String {
    let name = full_name(command);
    format!("| [`{name}`](#{}) | {} |\n", name.replace(' ', "-"), cell(&prose(command.get_about())))
}

fn section(command: &Command) -> String {
    let about = prose(command.get_long_about().or(command.get_about()));
    let usage = command.clone().render_usage().to_string();
    let usage: Vec<_> = usage.trim_start_matches("Usage:").lines().map(str::trim).collect();
    let mut text = format!("\n## `{}`\n\n{about}\n\n```text\n{}\n```\n", full_name(command), usage.join("\n"));

    let is_help = |argument: &Arg| matches!(argument.get_action(), ArgAction::Help);
    let mut arguments: Vec<_> = command.get_arguments().filter(|it| !it.is_hide_set() && !is_help(it)).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    if !arguments.is_empty() {
        text += "\n| Argument | Default | Meaning |\n|---|---|---|\n";
        text.extend(arguments.into_iter().map(argument_row));
    }
    if let Some(notes) = command.get_after_long_help().or(command.get_after_help()) {
        text += &format!("\n```text\n{}\n```\n", notes.to_string().trim_end());
    }
    text
}

fn argument_row(argument: &Arg) -> String {
    let help = prose(argument.get_long_help().or(argument.get_help()));
    // A default that is no fixed value is spelled out at the end of the help.
    let (help, default) = match help.strip_suffix(']').and_then(|help| help.rsplit_once(" [default: ")) {
        Some((help, default)) => (help, default.to_owned()),
        None => (help.as_str(), fixed_default(argument)),
    };
    let short = argument.get_short().filter(|_| argument.get_long().is_some());
    let short = short.map(|letter| format!("-{letter}, ")).unwrap_or_default();
    let [name, default, meaning] =
        [format!("`{short}{argument}`"), default, format!("{help}{}", choices(argument))].map(|text| cell(&text));
    format!("| {name} | {default} | {meaning} |\n")
}

fn fixed_default(argument: &Arg) -> String {
    let values = argument.get_default_values().iter().filter(|_| argument.get_action().takes_values());
    values.map(|value| format!("`{}`", value.display())).collect::<Vec<_>>().join(", ")
}

fn choices(argument: &Arg) -> String {
    let values = argument.get_possible_values();
    let names: Vec<_> = values.iter().filter(|it| !it.is_hide_set()).map(|it| format!("`{}`", it.get_name())).collect();
    if names.is_empty() { String::new() } else { format!(": {}", names.join(", ")) }
}

/// Help is Markdown only in its backticks, so a `<NAME>` outside them must not become a tag.
fn prose(help: Option<&StyledStr>) -> String {
    let help = help.map(ToString::to_string).unwrap_or_default();
    let escape = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.replace('<', "\\<").replace('*', "\\*"),
        _ => piece.to_owned(),
    };
    help.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

fn cell(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_stays_in_its_cell() {
        let argument = Arg::new("a").short('a').long("at").value_name("A|B").help("A <b>\n\nor `<c>` [default: x|y]");
        let mut command = Command::new("sim").arg(argument);
        command.build();
        let row = argument_row(command.get_arguments().next().unwrap());
        assert_eq!(row, "| `-a, --at <A\\|B>` | x\\|y | A \\<b> or `<c>` |\n");
    }
}
