//! Relaxing the sums of a network to tables, so that whatever bounds MAP bounds marginal MAP too.

use aogrid_model::Cost;

use super::{Cap, MiniBuckets, Partition, Source};
use crate::kernel::Kernel;
use crate::{Meter, Network, Table};

/// Cost shifting reads a table once for each of its variables, pass after pass.
const LARGEST_MINI_BUCKET: usize = 256;
const MOST_TIGHTENINGS: usize = 20;

/// A network over the maximised variables, in their order, in which no assignment costs more than
/// it does here. The summed ones are eliminated in their order, within about `ticks`.
/// `None` if the meter is stopped.
pub fn relax(network: &Network, ticks: f64, cutoff: Cost, meter: &mut Meter) -> Option<Network> {
    let mut order: Vec<_> = (0..network.variables()).collect();
    order.sort_by_key(|&var| !network.summed[var]);
    let network = network.reordered(&order);
    let summed = network.summed.partition_point(|&summed| summed);
    meter.spend(2 * network.pass_ticks());
    let partition = Partition::new(
        &network,
        Cap { entries: crate::knob("RC", LARGEST_MINI_BUCKET as f64) as usize, ..Cap::NONE },
        meter,
    );
    let tightenings = partition.tightenings_within(ticks).min(MOST_TIGHTENINGS);
    let kernel = &mut Kernel::default();
    let buckets = MiniBuckets::new(&network, partition, tightenings, cutoff, kernel, meter)?;

    let minis = buckets.partition.minis.iter().enumerate();
    let leaving = minis.filter(|(_, mini)| {
        mini.scope[0] < summed && mini.scope.get(1).is_none_or(|&to| to >= summed)
    });
    let messages: Vec<_> = leaving
        .map(|(id, mini)| Table {
            scope: mini.scope[1..].to_vec(),
            costs: buckets.view(&network, Source::Message(id)).costs.to_vec(),
        })
        .collect();
    let own = network.tables.iter().filter(|table| table.scope[0] >= summed);
    let maximised: Vec<_> = (summed..network.variables()).collect();
    let mut relaxed = network.conditioned(&maximised, own.chain(&messages), &[]);
    relaxed.constant += network.constant;
    Some(relaxed)
}
