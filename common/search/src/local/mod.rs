//! Searches that improve an assignment and prove nothing.

mod annealing;
mod neighbourhoods;
mod recombine;

pub use annealing::Annealer;
pub use neighbourhoods::Neighbourhoods;
pub use recombine::recombine;
