//! Runs subproblems on a pool of threads, for a master in this process or across the network.

pub mod connection;
mod departure;
mod desk;
mod membership;
mod pool;
mod resources;

pub use desk::Desk;
pub use pool::Pool;
pub use resources::{Resources, peak_memory_bytes};
