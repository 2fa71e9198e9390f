//! One man page for all subcommands, so that it can be piped to `man -l -`.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{full_name, program, subcommands};

type Section = fn(&Man, &mut dyn Write) -> io::Result<()>;

pub(crate) fn page() -> String {
    let program = program();
    let opening =
        [Man::render_title, Man::render_name_section, Man::render_synopsis_section, Man::render_options_section];
    let mut page = preamble() + &sections(&program, &opening);
    for command in subcommands(&program) {
        page += &Roff::new().control("SH", [full_name(command).to_uppercase().as_str()]).to_roff();
        let mut parts =
            vec![Man::render_synopsis_section, Man::render_description_section, Man::render_options_section];
        if command.get_after_long_help().or(command.get_after_help()).is_some() {
            parts.push(Man::render_extra_section);
        }
        for line in sections(command, &parts).lines() {
            page += &line.strip_prefix(".SH ").map_or_else(|| format!("{line}\n"), |title| format!(".SS {title}\n"));
        }
    }
    if let Some(notes) = program.get_after_help() {
        page += &Roff::new().control("SH", ["NOTES"]).text([roman(notes.to_string())]).to_roff();
    }
    page
}

/// The definitions that each rendered section starts with, and that a page needs once.
fn preamble() -> String {
    Roff::new().render()
}

fn sections(command: &Command, sections: &[Section]) -> String {
    let man = Man::new(command.clone());
    let mut text = Vec::new();
    sections.iter().try_for_each(|render| render(&man, &mut text)).expect("writing to memory cannot fail");
    String::from_utf8_lossy(&text).replace(&preamble(), "")
}
