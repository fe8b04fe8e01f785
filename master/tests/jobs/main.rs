//! Whole jobs, through the scheduler and real pools of threads.

mod agreement;
mod cases;
mod common;
mod costs;
mod faults;
mod m_best;
mod marginal_map;
mod simulated;
mod sums;
