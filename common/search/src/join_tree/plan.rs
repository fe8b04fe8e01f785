//! Choosing the join tree with the tightest bound that the limits allow.
//!
//! Trees of the same width differ much in their bounds, and so do the roots of one tree. So several
//! narrow trees are tried, each at all its roots. The best is then widened by [`Shape::promoted`].

use aogrid_inference::kernel::{Kernel, sum_ticks_for, ticks_for};
use aogrid_inference::ordering::{self, Graph};
use aogrid_inference::{Meter, Network, Ticks, table_size};
use aogrid_model::Cost;
use fastrand::Rng;

use super::messages::Messages;
use super::shape::Shape;
use super::tree::{FRESH_ENTRY_TICKS, JoinTree};

/// The kernel indexes a table with 32 bits.
const LARGEST_CLUSTER: usize = 1 << 30;
/// Passes over a tree that it takes to bound it at every root.
const PASSES_PER_TRIAL: f64 = 5.0;
const MOST_TRIALS: usize = 8;
/// A search holds this many sets of messages, with room for its stack to double.
const MESSAGE_SETS_PER_SEARCH: f64 = 6.0;
const WIDEST_TABLES_PER_SEARCH: f64 = 6.0;

/// What a join tree may take.
#[derive(Clone, Copy)]
pub struct Limits {
    /// For the pass that builds it. Choosing it takes about as much again.
    pub ticks: Ticks,
    /// For the tree and its searches.
    pub bytes: u64,
    /// How many searches use it at once.
    pub searches: usize,
}

/// What a shape takes, from its scopes alone.
#[derive(Clone, Copy, Default)]
struct Size {
    ticks: f64,
    messages: f64,
    largest: f64,
}

impl Size {
    fn of(shape: &Shape, network: &Network) -> Self {
        let mut size = Self::default();
        for (cluster, scope) in shape.scopes.iter().enumerate() {
            let entries = table_size(scope, &network.domains) as f64;
            let message = table_size(&shape.separator(cluster), &network.domains) as f64;
            size.ticks += ticks_for(entries, 4) + sum_ticks_for(entries);
            size.ticks += FRESH_ENTRY_TICKS as f64 * message;
            size.messages += message;
            size.largest = size.largest.max(entries);
        }
        size
    }

    /// A search slices the promoted variables out, so its messages are those of the `narrow` tree.
    fn fits(self, narrow: Self, network: &Network, limits: Limits) -> bool {
        let search =
            MESSAGE_SETS_PER_SEARCH * narrow.messages + WIDEST_TABLES_PER_SEARCH * self.largest;
        let costs =
            self.messages + limits.searches as f64 * search + 3.0 * network.entries() as f64;
        self.ticks <= limits.ticks as f64
            && self.largest <= LARGEST_CLUSTER as f64
            && costs * size_of::<Cost>() as f64 <= limits.bytes as f64
    }
}

impl JoinTree {
    /// `None` if no join tree is found within the limits, or if the meter is stopped. The meter's
    /// allowance plays no part.
    pub fn new(
        network: &Network,
        limits: Limits,
        kernel: &mut Kernel,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Self> {
        let narrow = narrow_shape(network, limits, kernel, rng, meter)?;
        let size = Size::of(&narrow, network);
        let shape = widened(&narrow, size, network, limits, meter);
        let trail_entries = 2.0 * (size.messages + Size::of(&shape, network).largest);
        Self::build(network, &shape, trail_entries as usize, kernel, meter)
    }
}

fn narrow_shape(
    network: &Network,
    limits: Limits,
    kernel: &mut Kernel,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Shape> {
    let (graph, start) = (Graph::of(network).unconstrained(), meter.spent());
    let is_mixed = network.has_sums() && network.summed.contains(&false);
    let mut best: Option<(Cost, Shape)> = None;
    for _ in 0..MOST_TRIALS {
        let tree =
            meter.within(limits.ticks / 8, |meter| ordering::search(&graph, None, rng, meter));
        let affordable = tree.log2_entries().exp2() <= (limits.ticks as f64).min(1e15);
        let has_contexts = (0..tree.root()).all(|var| tree.context(var).is_some());
        let shape = (affordable && has_contexts).then(|| Shape::of(&tree).merged(&network.domains));
        let sized = shape.map(|shape| (Size::of(&shape, network), shape));
        let Some((size, shape)) = sized.filter(|(size, _)| size.fits(*size, network, limits))
        else {
            break;
        };
        let left = limits.ticks.saturating_sub(meter.spent() - start);
        if !is_mixed || PASSES_PER_TRIAL * size.ticks > left as f64 {
            return Some(best.map_or(shape, |(_, best)| best));
        }
        let trial = JoinTree::build(network, &shape, usize::MAX, kernel, meter)?;
        let mut messages = Messages::new(&trial);
        let at_root = |cluster| messages.marginals(cluster, &mut Vec::new(), meter);
        let bounds: Vec<_> = (0..shape.scopes.len()).map(at_root).collect::<Option<_>>()?;
        let bound = bounds.iter().copied().fold(Cost::NEG_INFINITY, Cost::max);
        if best.as_ref().is_none_or(|(known, _)| bound > *known) {
            best = Some((bound, shape.rerooted(&bounds).merged(&network.domains)));
        }
    }
    best.map(|(_, shape)| shape)
}

/// The widest promotion that fits.
fn widened(
    narrow: &Shape,
    size: Size,
    network: &Network,
    limits: Limits,
    meter: &mut Meter,
) -> Shape {
    let (mut best, mut fitting, mut too_wide) = (narrow.clone(), 0, LARGEST_CLUSTER.bit_width());
    while too_wide - fitting > 1 {
        let log2_entries = (fitting + too_wide) / 2;
        let shape = narrow.promoted(network, 1 << log2_entries).merged(&network.domains);
        meter.spend(1000 * narrow.scopes.len() as Ticks);
        if Size::of(&shape, network).fits(size, network, limits) {
            (best, fitting) = (shape, log2_entries);
        } else {
            too_wide = log2_entries;
        }
    }
    best
}
