//! Choosing the variables to sample, so that the others can be summed exactly (a w-cutset).
//!
//! The cutset holds the ancestors of its members. The proposal then gives its probability without
//! summing over anything else.

use aogrid_inference::minibucket::Cap;
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::sums::{Limits, Narrowing, SumPlan};
use aogrid_inference::{Meter, Network};
use fastrand::Rng;

use super::Options;

/// Leaves only the variables outside the cutset summed, and plans their sum. Those that the tree
/// does not have are in the cutset. `None` if the meter is stopped.
pub fn plan_below_cutset(
    network: &mut Network,
    tree: &PseudoTree,
    mut cap: Cap,
    options: Options,
    meter: &mut Meter,
) -> Option<SumPlan> {
    let limits = Limits { conditions: false, marginals: options.marginals, ..Limits::NONE };
    while !meter.stopped() {
        let is_cut = top_cutset(tree, &network.domains, cap);
        network.summed.fill(false);
        network.summed.iter_mut().zip(is_cut).for_each(|(summed, is_cut)| *summed = !is_cut);
        let narrowing = Narrowing::in_order(network, meter);
        cap.entries = cap.entries.min(narrowing.log2_largest_bucket().exp2() as usize) / 2;
        let plan = SumPlan::along(network, narrowing, limits, &mut Rng::with_seed(0), meter);
        if let Some(plan) = plan.filter(|plan| plan.bytes() <= options.bytes / 4) {
            return Some(plan);
        }
    }
    None
}

/// For each variable of a tree that is numbered in elimination order, whether it is in the least
/// such cutset that brings every other bucket within the cap.
fn top_cutset(tree: &PseudoTree, domains: &[usize], cap: Cap) -> Vec<bool> {
    let mut is_cut = vec![false; tree.root() + 1];
    for var in 0..tree.root() {
        let (mut entries, mut variables) = (1usize, 0);
        let overflows = |member: &usize| {
            (entries, variables) = (entries.saturating_mul(domains[*member]), variables + 1);
            entries > cap.entries || variables > cap.variables
        };
        let first_too_many = match tree.context(var) {
            Some(context) => [var].into_iter().chain(context.iter().copied()).find(overflows),
            None => Some(var),
        };
        first_too_many.into_iter().for_each(|member| is_cut[member] = true);
        is_cut[tree.parent(var)] |= is_cut[var];
    }
    is_cut.pop();
    is_cut
}
