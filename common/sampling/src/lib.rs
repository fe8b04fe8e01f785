//! Estimates of sums and marginals, with their error bounds.

pub mod importance;
mod interval;
mod tally;
pub mod valuation;

pub use interval::Interval;
pub use tally::Tally;
