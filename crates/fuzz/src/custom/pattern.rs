//! Strings that meet a schema's pattern and lengths.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use fastrand::Rng;
use reconcile_sim_tree::Value;
use regex::Regex;
use regex_syntax::hir::{Class, Hir, HirKind};

const TRIES: usize = 20;
const LONGEST: usize = 256;

/// A CRD repeats a few patterns many times, and compiling one costs more than making a whole version.
static COMPILED: Mutex<BTreeMap<String, Option<Regex>>> = Mutex::new(BTreeMap::new());

/// The first candidate that the schema allows, or else a string made from its pattern. The server has the last word.
pub(super) fn fitted(schema: &Value, mut candidates: Vec<String>, variant: usize) -> String {
    let length = |key: &str| schema[key].as_int().and_then(|length| usize::try_from(length).ok());
    let (shortest, longest) = (length("minLength").unwrap_or(1), length("maxLength").unwrap_or(usize::MAX));
    let pattern = schema["pattern"].str();
    let fits = |text: &String| (shortest..=longest).contains(&text.chars().count()) && is_match(pattern, text);
    if let Some(index) = candidates.iter().position(fits) {
        return candidates.swap_remove(index);
    }
    let mut rng = Rng::with_seed(variant as u64);
    if let Ok(hir) = regex_syntax::parse(if pattern.is_empty() { "[a-z]+" } else { pattern }) {
        for attempt in 0..TRIES {
            let repeats = if attempt % 2 == 0 { 1 + attempt / 4 } else { shortest.clamp(1, LONGEST) };
            let mut text = String::new();
            generate(&hir, repeats, &mut rng, &mut text);
            if fits(&text) {
                return text;
            }
        }
    }
    candidates.into_iter().next().unwrap_or_default()
}

fn is_match(pattern: &str, text: &str) -> bool {
    if pattern.is_empty() {
        return true;
    }
    let mut compiled = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let regex = compiled.entry(pattern.to_owned()).or_insert_with(|| Regex::new(pattern).ok());
    regex.as_ref().is_none_or(|regex| regex.is_match(text))
}

fn generate(hir: &Hir, repeats: usize, rng: &mut Rng, text: &mut String) {
    match hir.kind() {
        HirKind::Empty | HirKind::Look(_) | HirKind::Class(Class::Bytes(_)) => {}
        HirKind::Literal(literal) => text.push_str(&String::from_utf8_lossy(&literal.0)),
        HirKind::Class(Class::Unicode(class)) => {
            let is_member = |c: &char| class.iter().any(|range| (range.start()..=range.end()).contains(c));
            for preferred in ['a'..='z', '1'..='9', '!'..='~', ' '..=' '] {
                let members: Vec<char> = preferred.filter(is_member).collect();
                if let Some(member) = rng.choice(members) {
                    text.push(member);
                    return;
                }
            }
            text.extend(class.iter().next().map(regex_syntax::hir::ClassUnicodeRange::start));
        }
        HirKind::Repetition(repetition) => {
            let most = repetition.max.map_or(repeats, |most| repeats.min(most as usize));
            let count = if repetition.max == Some(1) { rng.usize(..=1) } else { most };
            for _ in 0..count.max(repetition.min as usize).min(LONGEST) {
                if text.len() < LONGEST {
                    generate(&repetition.sub, repeats, rng, text);
                }
            }
        }
        HirKind::Capture(capture) => generate(&capture.sub, repeats, rng, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| generate(part, repeats, rng, text)),
        HirKind::Alternation(options) => generate(&options[rng.usize(..options.len())], repeats, rng, text),
    }
}
