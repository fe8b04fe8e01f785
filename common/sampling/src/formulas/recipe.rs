//! The ways to divide a sum between sampling and counting. All are unbiased, but which has the
//! least variance for its work depends on the network, so several are tried.

use aogrid_inference::minibucket::Cap;
use aogrid_inference::{Network, Ticks};
use aogrid_search::counting::{clause_bytes, constrainedness, hard_clause_bytes};

use super::scheme::COPIES;
use super::weighted::{MOST_FORMULAS_PER_TABLE, weights_of};
use super::{Options, SCHEMES_AT_ONCE};

const SWEEPS: usize = 10;
const FLATTENED: f64 = 0.7;
const COUNTER_TICKS: Ticks = 1_000_000;
/// The allowance must pay for this many of the largest bucket that a sample eliminates.
const ELIMINATIONS: Ticks = 100_000;
const LEAST_ELIMINATED_ENTRIES: usize = 1 << 10;

/// One way to sample.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// Whether formulas that span several assignments are drawn before any variable.
    pub samples_formulas: bool,
    /// Of IJGP. The more there are, the likelier it is to settle on one mode of several.
    pub sweeps: usize,
    /// The power that the proposal is raised to. Below one it is flatter.
    pub sharpness: f64,
    /// The largest bucket that is eliminated for each sample.
    pub eliminated: Cap,
    /// What the exact counter may spend on a sample, if it is to be tried.
    pub counter_ticks: Option<Ticks>,
}

pub(super) fn suits_counter(network: &Network) -> bool {
    constrainedness(network) >= 0.5
}

impl Recipe {
    /// Those that are worth a pilot, the likeliest to win first.
    pub(super) fn candidates(network: &Network, options: Options, allowance: Ticks) -> Vec<Self> {
        let cap = options.cap;
        let affordable = ((allowance / ELIMINATIONS) as usize).max(LEAST_ELIMINATED_ENTRIES);
        let plain = Self {
            samples_formulas: false,
            sweeps: SWEEPS,
            sharpness: 1.0,
            eliminated: Cap { entries: cap.entries.min(affordable), ..cap },
            counter_ticks: None,
        };
        let has_room = |bytes: u64| SCHEMES_AT_ONCE * COPIES * bytes <= options.clause_bytes;
        let (hard, all) = (hard_clause_bytes(network), clause_bytes(network));
        if !has_room(hard) {
            return vec![plain];
        }
        let flattened = Self { sharpness: FLATTENED, ..plain };
        let mut recipes = vec![plain, Self { sweeps: 1, ..flattened }, flattened];
        let counted = Self { counter_ticks: Some(COUNTER_TICKS), ..flattened };
        if suits_counter(network) && has_room(hard + all) {
            recipes.insert(0, counted);
        }
        if has_room(MOST_FORMULAS_PER_TABLE as u64 * (hard + all))
            && network.tables.iter().any(|table| weights_of(table).is_some())
        {
            recipes.push(Self { samples_formulas: true, sharpness: 1.0, ..counted });
        }
        recipes
    }
}
