//! Each rule for judging real writers, and each excuse, on writes that the fake server answers.

mod losses;
mod repeats;
mod writes;
