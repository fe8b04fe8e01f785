//! Approximate minimum degree (AMD). It never forms the fill, so it takes about linear time where
//! min-fill would take too long.

use aogrid_model::VarId;

use super::Graph;
use crate::{Meter, Ticks};

/// Orders the summed ones of these variables, and then the others.
pub fn order(graph: &Graph, variables: &[VarId], meter: &mut Meter) -> Vec<VarId> {
    let (summed, maximised): (Vec<_>, Vec<_>) =
        variables.iter().partition(|&&var| graph.summed[var]);
    let mut order = Vec::with_capacity(variables.len());
    for part in [summed, maximised].into_iter().filter(|part| !part.is_empty()) {
        let (mut starts, mut rows) = (vec![0], Vec::new());
        for (var, mut list) in (0..).zip(graph.induced(&part).neighbours) {
            // It expects a matrix with its diagonal.
            list.push(var);
            list.sort_unstable();
            rows.extend(list.into_iter().map(|other| other as isize));
            starts.push(rows.len() as isize);
        }
        meter.spend(100 * rows.len() as Ticks);
        let ordered = amd::order(part.len() as isize, &starts, &rows, &amd::Control::default());
        let (places, ..) = ordered.expect("the matrix is valid");
        order.extend(places.into_iter().map(|place| part[place as usize]));
    }
    order
}

#[cfg(test)]
mod tests {
    use aogrid_model::generate;

    use super::*;
    use crate::Network;
    use crate::ordering::{MinFill, PseudoTree};

    #[test]
    fn a_grid_stays_narrow_when_min_fill_runs_out() {
        let graph = Graph::of(&Network::from_model(&generate::grid(80, 1.0, 1), &[]));
        let (rng, meter) = (&mut fastrand::Rng::with_seed(1), &mut Meter::of(1_000_000));
        let order = MinFill::new(&graph, 6400, meter).complete_order(rng, meter);
        let mut sorted = order.clone();
        sorted.sort_unstable();
        assert!(sorted.into_iter().eq(0..6400));
        assert!(PseudoTree::new(&graph, &order, meter).width() < 160);
    }
}
