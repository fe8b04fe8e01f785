//! Estimates of sums and marginals, with their error bounds.

mod conflict;
pub mod formulas;
pub mod ijgp;
pub mod importance;
mod interval;
mod normal;
mod oracle;
mod sat_solver;
mod tally;
pub mod valuation;

pub use conflict::Explainer;
pub use interval::Interval;
pub use tally::Tally;
