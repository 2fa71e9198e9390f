//! An object with managedFields. They read back from their own spelling, and the server can write on top of them.
#![no_main]

use parser_fuzz::{json, write};
use reconcile_sim_apiserver::{Object, Server, Verb};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some(sent) = json(text) else { return };
    let object = Object::from_value(sent.clone());
    let spelled = Object::from_value(object.to_value()).to_value();
    assert_eq!(Object::from_value(spelled.clone()).to_value(), spelled);

    let mut server = Server::new();
    write(&mut server, Verb::Create, &sent, &object.body);
    write(&mut server, Verb::Update, &sent, &sent);
    write(&mut server, Verb::Apply, &sent, &object.body);
});
