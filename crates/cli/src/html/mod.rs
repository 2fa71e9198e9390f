//! The page that `sim report` writes: one file that holds its style, its script and the journal's data.

mod data;
mod pool;

use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
pub(crate) use data::Data;
use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};
use sha2::{Digest, Sha256};

const STYLES: &[&str] = &[
    include_str!("assets/base.css"),
    include_str!("assets/home.css"),
    include_str!("assets/matrix.css"),
    include_str!("assets/run.css"),
];

/// Each comes after those that it imports. Joined, they share one scope, so no two may declare the same name.
const MODULES: &[&str] = &[
    include_str!("assets/dom.js"),
    include_str!("assets/journal.js"),
    include_str!("assets/codes.js"),
    include_str!("assets/route.js"),
    include_str!("assets/yaml.js"),
    include_str!("assets/steps.js"),
    include_str!("assets/inputs.js"),
    include_str!("assets/matrix.js"),
    include_str!("assets/cards.js"),
    include_str!("assets/overview.js"),
    include_str!("assets/lanes.js"),
    include_str!("assets/timeline.js"),
    include_str!("assets/detail.js"),
    include_str!("assets/causes.js"),
    include_str!("assets/home.js"),
    include_str!("assets/run.js"),
    include_str!("assets/main.js"),
];

/// Writes the page. Its policy lets it load nothing, run only its own script, and turn no text into markup.
pub(crate) fn write(data: &Data, out: &mut impl Write) -> io::Result<()> {
    let [style, script] = [STYLES, MODULES].map(joined);
    let [style_hash, script_hash] = [&style, &script].map(|text| BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = format!(
        "default-src 'none'; style-src 'sha256-{style_hash}'; script-src 'sha256-{script_hash}'; img-src data:; \
         base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
    );
    write!(
        out,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>sim report</title>
<link rel="icon" href="data:,">
<style>{style}</style>
<body>
<noscript>This report needs JavaScript. <code>sim log</code> reads the same journal in a terminal.</noscript>
<script type="application/json" id="journal">"#
    )?;
    data.serialize(&mut Serializer::with_formatter(&mut *out, InsideScript))?;
    writeln!(out, "</script>\n<script type=\"module\">{script}</script>\n</html>")
}

/// One text without the imports, which a lone file could not follow.
fn joined(files: &[&str]) -> String {
    let lines = files.iter().flat_map(|file| file.lines()).filter(|line| !line.starts_with("import "));
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// JSON with no `<`, so that nothing in it can end the element that holds it.
struct InsideScript;

impl Formatter for InsideScript {
    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        out.write_all(fragment.replace('<', "\\u003c").as_bytes())
    }
}
