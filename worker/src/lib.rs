//! Runs subproblems on a pool of threads, for a master in this process or across the network.

pub mod connection;
mod departure;
mod membership;
mod pool;
mod resources;

pub use pool::Pool;
pub use resources::{Resources, peak_memory_bytes};
