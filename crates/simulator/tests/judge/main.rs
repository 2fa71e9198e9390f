//! One test for each rule of the judge. Most show the finding first, and then the excuse that takes it away.

mod clobbered;
mod drift;
mod faults;
mod scenario;
mod settling;
