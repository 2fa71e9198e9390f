//! A document of `--openapi` and an object. The server that has those types takes or refuses the object.
#![no_main]

use std::sync::atomic::{AtomicUsize, Ordering};

use libfuzzer_sys::Corpus;
use parser_fuzz::{json, parts, write};
use reconcile_sim_apiserver::{Kubernetes, Server, Verb};

/// A version's types are never freed, and more would pass the limit on memory.
const MOST_VERSIONS: usize = 2500;
static VERSIONS: AtomicUsize = AtomicUsize::new(0);

libfuzzer_sys::fuzz_target!(|input: &str| -> Corpus {
    let Some([Some(document), Some(object)]) = parts(input).map(|texts| texts.map(json)) else { return Corpus::Reject };
    let Ok(kubernetes) = Kubernetes::default().with_openapi(&[document]) else { return Corpus::Keep };
    let mut server = Server::of(kubernetes);
    for verb in [Verb::Create, Verb::Apply, Verb::StrategicPatch] {
        write(&mut server, verb, &object, &object);
    }
    if VERSIONS.fetch_add(1, Ordering::Relaxed) == MOST_VERSIONS {
        eprintln!("stat::number_of_executed_units: {MOST_VERSIONS}");
        std::process::exit(0);
    }
    Corpus::Keep
});
