//! A session with a real program: the server, and the controllers that a cluster would run beside it.

pub mod controllers;
