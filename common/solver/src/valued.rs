//! An assignment, with what is known of its cost.

use aogrid_model::{Cost, State};
use aogrid_sampling::{Interval, Tally};
use serde::{Deserialize, Serialize};

/// An assignment of the original model, and certain bounds on its cost. The states of its summed
/// variables are only a hint. If there are none, the master scores it for itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Valued {
    pub states: Vec<State>,
    pub floor: Cost,
    pub cost: Cost,
    /// Whether the cost is exact, and from the original model.
    pub rescored: bool,
    /// Estimates of a sum that is too wide, with the cost that none of them can be below.
    pub samples: Option<(Tally, Cost)>,
}

impl Valued {
    /// With its exact cost in some epoch.
    pub fn at(states: Vec<State>, cost: Cost) -> Self {
        Self { states, floor: cost, cost, rescored: false, samples: None }
    }

    /// All that both say of one assignment, unless they contradict each other.
    pub fn updated_by(self, newer: Self) -> Result<Self, String> {
        let (floor, cost) = (self.floor.max(newer.floor), self.cost.min(newer.cost));
        if floor - cost > 1e-7 + 1e-11 * cost.abs() {
            return Err(format!(
                "an assignment was claimed at {}, but scores {}",
                self.cost, newer.cost
            ));
        }
        let samples = newer.samples.clone().or(self.samples);
        Ok(if newer.rescored { newer } else { Self { floor, cost, samples, ..newer } })
    }

    /// The best guess at its cost.
    pub fn estimate(&self) -> Cost {
        let sampled = self.samples.as_ref().map_or(self.cost, |(tally, _)| tally.mean());
        sampled.max(self.floor).min(self.cost)
    }

    /// Its cost is outside this with probability at most `risk`.
    pub fn interval(&self, risk: f64) -> Interval {
        let certain = Interval { least: self.floor, most: self.cost };
        let sampled = self.samples.as_ref().map(|(tally, bound)| tally.interval(*bound, risk));
        sampled.map_or(certain, |sampled| sampled.within(certain))
    }
}
