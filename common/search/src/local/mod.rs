//! Searches that improve an assignment and prove nothing.

mod annealing;
mod climb;
mod neighbourhoods;
mod recombine;

pub use annealing::Annealer;
pub use climb::Climber;
pub use neighbourhoods::{Neighbourhoods, Scoring};
pub use recombine::recombine;

/// Less than this is rounding, not a gain.
const GAIN: aogrid_model::Cost = 1e-8;
