//! What runs when: the strategy, epochs, and the work that a worker is leased.

mod job;

pub use job::{Algorithm, FrontierPolicy, Job, Options};
