//! Whole jobs, through the scheduler and real pools of threads.

mod agreement;
mod common;
mod faults;
mod m_best;
mod marginal_map;
mod simulated;
mod sums;
