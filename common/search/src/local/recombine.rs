//! The best of two assignments, part by part.

use aogrid_inference::Network;
use aogrid_model::{Cost, State, VarId};

fn find(leaders: &mut [VarId], mut var: VarId) -> VarId {
    while leaders[var] != var {
        leaders[var] = leaders[leaders[var]];
        var = leaders[var];
    }
    var
}

/// Takes into `best` each connected region where `other` differs and is no worse.
/// No table touches two such regions, so each is decided alone.
pub fn recombine(network: &Network, best: &mut [State], other: &[State]) {
    let differs = |var: &&VarId| best[**var] != other[**var];
    let mut leaders: Vec<_> = (0..network.variables()).collect();
    let mut touched = Vec::new();
    for table in &network.tables {
        let mut differing = table.scope.iter().filter(differs);
        let Some(&first) = differing.next() else { continue };
        for &var in differing {
            let leader = find(&mut leaders, var);
            leaders[leader] = find(&mut leaders, first);
        }
        touched.push((first, table.view()));
    }
    let mut costs: Vec<[Cost; 2]> = vec![[0.0; 2]; network.variables()];
    for (side, assignment) in [&*best, other].into_iter().enumerate() {
        for (var, unary) in network.unary.iter().enumerate() {
            costs[find(&mut leaders, var)][side] += unary[assignment[var] as usize];
        }
        for (var, table) in &touched {
            costs[find(&mut leaders, *var)][side] += table.cost(&network.domains, assignment);
        }
    }
    for (var, state) in best.iter_mut().enumerate() {
        let [own, theirs] = costs[find(&mut leaders, var)];
        if theirs <= own {
            *state = other[var];
        }
    }
}
