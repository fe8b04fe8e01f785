//! Relaxing the sums of a network to tables, so that whatever bounds MAP bounds marginal MAP too.

use aogrid_model::{Cost, VarId};
use fastrand::Rng;

use super::{Cap, MiniBuckets, Partition, Source};
use crate::kernel::Kernel;
use crate::ordering::{self, Graph, PseudoTree};
use crate::{Meter, Network, Table};

/// Cost shifting reads a table once for each of its variables, pass after pass.
const LARGEST_MINI_BUCKET: usize = 256;
const TYPICAL_MINI_BUCKET: usize = 1024;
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
    let partition =
        Partition::new(&network, Cap { entries: LARGEST_MINI_BUCKET, ..Cap::NONE }, meter);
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

/// A wide sum makes a clique of the maximised variables around it, and so leaves their order open.
/// This takes it from the far sparser graph that mini-buckets see. No bucket of the tree grows.
pub fn order_cliques(
    network: &Network,
    tree: PseudoTree,
    rng: &mut Rng,
    meter: &mut Meter,
) -> PseudoTree {
    let mut order = tree.order().to_vec();
    order.sort_by_key(|&var| !network.summed[var]);
    let ordered = network.reordered(&order);
    let summed = ordered.summed.partition_point(|&summed| summed);
    meter.spend(2 * network.pass_ticks());
    let partition =
        Partition::new(&ordered, Cap { entries: TYPICAL_MINI_BUCKET, ..Cap::NONE }, meter);
    let sent =
        partition.minis.iter().filter(|mini| mini.scope[0] < summed).map(|mini| &mini.scope[1..]);
    let scopes = ordered.tables.iter().map(|table| &table.scope[..]).chain(sent);
    let kept = scopes.filter(|scope| scope.first().is_some_and(|&first| first >= summed));
    let graph = Graph::from_cliques(ordered.domains.clone(), vec![false; order.len()], kept);
    let mut ranks = vec![0; order.len()];
    let sparse = ordering::search(&graph, None, rng, meter).postorder();
    sparse.into_iter().enumerate().for_each(|(rank, var)| ranks[order[var]] = rank);

    // Each clique goes where its last variable went, after everything that hangs from it.
    let mut places: Vec<_> = vec![0; order.len()];
    order.iter().enumerate().for_each(|(place, &var)| places[var] = place);
    for &var in order[summed..].iter().rev() {
        let continues = |&&child: &&VarId| {
            let context = tree.log2_bucket(child) - (network.domains[child] as f64).log2();
            !network.summed[child] && context > tree.log2_bucket(var) - 1e-9
        };
        if let Some(&child) = tree.children(var).iter().rfind(continues) {
            places[child] = places[var];
        }
    }
    order.sort_by_key(|&var| (places[var], ranks[var]));
    PseudoTree::new(&Graph::of(network), &order, meter)
}
