//! Mean field: a certain underestimate of a sum, in a few passes whatever the width.
//!
//! For any distribution, the expected cost less the entropy is at least the cost of the sum. This
//! takes the variables to be independent, and gives each in turn its best distribution.

use aogrid_inference::sums::Mixture;
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State, VarId};

/// These are made whatever the allowance.
const LEAST_SWEEPS: usize = 3;
const MOST_SWEEPS: usize = 30;
/// The sweeps end once no probability moves by more than this.
const SETTLED: f64 = 1e-3;

/// A cost that the sum over all variables does not exceed, and that is no more than that of
/// `start`. `None` if the meter is stopped.
pub fn mean_field(network: &Network, start: &[State], meter: &mut Meter) -> Option<Cost> {
    let certain = |(&state, &domain)| Mixture::certain(state, domain);
    let mut shares: Vec<_> = start.iter().zip(&network.domains).map(certain).collect();
    let (incidence, mut costs) = (network.incidence(), Vec::new());
    for sweep in 1..=MOST_SWEEPS {
        let mut movement: f64 = 0.0;
        for (var, tables) in incidence.iter().enumerate() {
            costs.clone_from(&network.unary[var]);
            for table in tables.iter().map(|&id| &network.tables[id]) {
                meter.spend(20 + 3 * table.costs.len() as Ticks);
                for (state, cost) in costs.iter_mut().enumerate() {
                    *cost += expected(&table.costs, &table.scope, &shares, Some((var, state)));
                }
            }
            if meter.stopped() {
                return None;
            } else if costs.iter().any(|cost| cost.is_finite()) {
                let best = Mixture::normalised(&costs);
                let moves = best.iter().zip(&shares[var]).map(|(new, old)| (new - old).abs());
                (movement, shares[var]) = (moves.fold(movement, f64::max), best);
            }
        }
        if movement < SETTLED || sweep >= LEAST_SWEEPS && meter.exhausted() {
            break;
        }
    }
    let own = |var: VarId| expected(&network.unary[var], &[var], &shares, None);
    let shared = network.tables.iter().map(|it| expected(&it.costs, &it.scope, &shares, None));
    let energy: Cost = (0..network.variables()).map(own).chain(shared).sum();
    let possible = shares.iter().flatten().filter(|&&share| share > 0.0);
    Some(network.constant + energy + possible.map(|share| share * share.ln()).sum::<f64>())
}

/// The mean of a table, perhaps given one variable's state. A zero with any chance makes it infinite.
fn expected(
    costs: &[Cost],
    scope: &[VarId],
    shares: &[Vec<f64>],
    given: Option<(VarId, usize)>,
) -> Cost {
    let Some((&slowest, rest)) = scope.split_last() else { return costs[0] };
    let size = costs.len() / shares[slowest].len();
    let at = |state: usize| match rest {
        [] => costs[state],
        _ => expected(&costs[state * size..][..size], rest, shares, given),
    };
    match given {
        Some((var, state)) if var == slowest => at(state),
        _ => {
            let possible = shares[slowest].iter().enumerate().filter(|&(_, &share)| share > 0.0);
            possible.map(|(state, share)| share * at(state)).sum()
        }
    }
}

#[cfg(test)]
mod tests {
    use aogrid_model::generate;
    use aogrid_model::testing::{query_costs, random_problem};

    use super::*;

    #[test]
    fn it_lies_between_the_sum_and_the_term_that_it_starts_from() {
        let mut finite = 0;
        for seed in 0..1000 {
            let ((model, evidence), rng) =
                (random_problem(seed), &mut fastrand::Rng::with_seed(seed));
            let network = Network::from_model(&model, &evidence);
            let start: Vec<_> = model.domains.iter().map(|&size| rng.u32(..size as u32)).collect();
            let bound = mean_field(&network, &start, &mut Meter::of(Ticks::MAX)).unwrap();
            let sum = query_costs(&model, &evidence, &[]).first().map_or(Cost::INFINITY, |it| it.1);
            assert!(sum <= bound + 1e-9 && bound <= network.cost(&start) + 1e-9, "seed {seed}");
            finite += usize::from(bound.is_finite());
        }
        assert!(finite > 200, "{finite}");
    }

    #[test]
    fn it_is_exact_for_independent_variables() {
        let mut model = generate::grid(3, 1.0, 1);
        model.factors.retain(|factor| factor.scope.len() == 1);
        let bound = mean_field(&Network::from_model(&model, &[]), &[0; 9], &mut Meter::of(0));
        assert!((bound.unwrap() - query_costs(&model, &Vec::new(), &[])[0].1).abs() < 1e-9);
    }
}
