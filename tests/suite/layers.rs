//! Imports run one way between the top-level modules of a crate.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The directories of the crates that are held to it.
const CRATES: &[&str] = &["crates/apiserver", "crates/simulator"];

/// The modules that each top-level module imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

#[test]
fn no_modules_import_each_other_in_a_circle() {
    for directory in CRATES {
        let imports = imports_of_crate(&Path::new(env!("CARGO_MANIFEST_DIR")).join(directory).join("src"));
        assert!(!imports.is_empty(), "{directory} has no modules");
        let circles: Vec<_> = imports.keys().filter_map(|module| circle_through(module, &imports)).collect();
        assert!(circles.is_empty(), "in {directory}:\n{}", circles.join("\n"));
    }
}

#[test]
fn a_circle_is_found_through_re_exports_and_paths() {
    let sources = [
        ("lib.rs", "mod a;\nmod b;\nmod c;\npub use b::{One, inner::Two};"),
        ("a.rs", "use crate::{\n    Two,\n};\n// crate::c::run"),
        ("b/inner.rs", "fn f() { super::super::c::run(); super::a() }"),
        ("c/mod.rs", "use crate::{a::{b, f}};"),
    ];
    let mut imports = imports_of(&sources.map(|(path, text)| (path.into(), text.into())).into());
    assert_eq!(circle_through("a", &imports).as_deref(), Some("a -> b -> c -> a"));
    imports.remove("c");
    assert_eq!(circle_through("a", &imports), None);
}

fn imports_of_crate(src: &Path) -> Imports {
    let mut sources = BTreeMap::new();
    let mut pending = vec![src.to_owned()];
    while let Some(path) = pending.pop() {
        if path.is_dir() {
            pending.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(path.strip_prefix(src).unwrap().to_owned(), fs::read_to_string(&path).unwrap());
        }
    }
    imports_of(&sources)
}

fn imports_of(sources: &BTreeMap<PathBuf, String>) -> Imports {
    let top_module = |path: &Path| path.with_extension("").iter().next().unwrap().to_string_lossy().into_owned();
    let modules: BTreeSet<String> = sources.keys().map(|path| top_module(path)).collect();

    // A name that lib.rs re-exports stands for the module that it comes from.
    let root = without_comments(&sources[Path::new("lib.rs")]);
    let mut origins: BTreeMap<&str, &str> = modules.iter().map(|module| (module.as_str(), module.as_str())).collect();
    for statement in root.split(';') {
        let Some((_, used)) = statement.split_once("use ") else { continue };
        let mut names = used.split(|symbol| !is_in_name(symbol)).filter(|name| !matches!(*name, "" | "self" | "crate"));
        let Some(module) = names.next().filter(|first| modules.contains(*first)) else { continue };
        for name in names {
            origins.entry(name).or_insert(module);
        }
    }

    let mut imports = Imports::new();
    for (path, text) in sources {
        let module = top_module(path);
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let text = without_comments(text);
        for way_to_root in ["crate::".to_owned(), "super::".repeat(depth)] {
            for name in text.split(&way_to_root).skip(1).flat_map(first_segments) {
                if let Some(origin) = origins.get(name).filter(|origin| **origin != module) {
                    imports.entry(module.clone()).or_default().insert((*origin).to_owned());
                }
            }
        }
    }
    imports
}

fn without_comments(text: &str) -> String {
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n")
}

fn is_in_name(symbol: char) -> bool {
    symbol.is_alphanumeric() || symbol == '_'
}

/// `a` for text that starts with `a::b`, and `a` and `d` for `{a::{b, c}, d}`.
fn first_segments<'a>(text: &'a str) -> Vec<&'a str> {
    let first_name = |path: &'a str| path.trim_start().split(|symbol| !is_in_name(symbol)).next().unwrap_or_default();
    if !text.starts_with('{') {
        return vec![first_name(text)];
    }
    let mut names = Vec::new();
    let mut depth = 0;
    for (index, symbol) in text.char_indices() {
        match symbol {
            '{' => depth += 1,
            '}' if depth == 1 => break,
            '}' => depth -= 1,
            _ => {}
        }
        if depth == 1 && matches!(symbol, '{' | ',') {
            names.push(first_name(&text[index + 1..]));
        }
    }
    names
}

/// The shortest way from `start` back to itself, as `a -> b -> a`.
fn circle_through(start: &str, imports: &Imports) -> Option<String> {
    let mut seen = BTreeSet::new();
    let mut ways = std::collections::VecDeque::from([(start, start.to_owned())]);
    while let Some((module, way)) = ways.pop_front() {
        for next in imports.get(module).into_iter().flatten() {
            let longer = format!("{way} -> {next}");
            if next == start {
                return Some(longer);
            }
            if seen.insert(next) {
                ways.push_back((next, longer));
            }
        }
    }
    None
}
