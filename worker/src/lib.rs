//! Runs subproblems on a pool of threads, for a master in this process or across the network.

mod resources;

pub use resources::{Resources, peak_memory_bytes};
