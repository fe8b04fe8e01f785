//! Working in an elimination order, and answering in the caller's.

use aogrid_inference::sums::Narrowing;
use aogrid_inference::{Meter, Network};
use aogrid_model::VarId;
use fastrand::Rng;

/// A good elimination order, which is no worse than that of the variables' numbers.
pub fn find_order(network: &Network, meter: &mut Meter) -> Vec<VarId> {
    let all_summed = network.clone().with_all_summed();
    let search = |meter: &mut Meter| Narrowing::new(&all_summed, &mut Rng::with_seed(0), meter);
    meter.within(meter.left() / 8, search).order()
}

/// Puts marginals back in the caller's order, and drops those of any added variables.
pub fn restore_order(marginals: Vec<Vec<f64>>, originals: &[VarId]) -> Vec<Vec<f64>> {
    let mut restored = vec![Vec::new(); originals.len().min(marginals.len())];
    originals.iter().zip(marginals).for_each(|(&var, marginal)| restored[var] = marginal);
    restored
}
