//! Dead-end elimination, by Goldstein's criterion: a state goes if another state of its variable
//! is at least as good whatever the neighbours do. Every state of a summed variable counts.

use aogrid_model::Cost;

use crate::table::lesser;
use crate::{Meter, Network, TIE, Table, Ticks, argmin};

/// Lowers `worst`, for each state, to the least that it costs in the table beyond `rival`.
fn add_worst_case(table: &Table, stride: usize, rival: usize, worst: &mut [Cost]) {
    // Where both costs are infinite the difference is NaN, which `lesser` passes over.
    for block in table.costs.chunks_exact(stride * worst.len()) {
        if stride == 1 {
            let rival = block[rival];
            worst.iter_mut().zip(block).for_each(|(w, cost)| *w = lesser(cost - rival, *w));
        } else {
            let rivals = &block[rival * stride..][..stride];
            for (w, run) in worst.iter_mut().zip(block.chunks_exact(stride)) {
                *w = run.iter().zip(rivals).fold(*w, |w, (cost, rival)| lesser(cost - rival, w));
            }
        }
    }
}

/// Gives an infinite cost to the states that a variable's most promising state dominates.
/// Returns how many there were.
pub fn delete_dead_ends(network: &mut Network, meter: &mut Meter) -> usize {
    let mut deleted = 0;
    let (mut margins, mut worst) = (Vec::new(), Vec::new());
    for (var, ids) in network.incidence().into_iter().enumerate() {
        if network.summed[var] {
            continue;
        }
        let unary = &mut network.unary[var];
        let rival = argmin(unary);
        margins.clear();
        margins.extend(unary.iter().map(|cost| cost - unary[rival]));
        for id in ids {
            let table = &network.tables[id];
            worst.clear();
            worst.resize(unary.len(), Cost::INFINITY);
            add_worst_case(table, table.stride(var, &network.domains), rival, &mut worst);
            margins.iter_mut().zip(&worst).for_each(|(margin, worst)| *margin += worst);
            meter.spend(20 + table.costs.len() as Ticks / 2);
        }
        for (state, (cost, &margin)) in unary.iter_mut().zip(&margins).enumerate() {
            if state != rival && cost.is_finite() && margin >= -TIE {
                *cost = Cost::INFINITY;
                deleted += 1;
            }
        }
    }
    deleted
}
