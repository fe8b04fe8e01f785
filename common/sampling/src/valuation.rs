//! The value of a sum: exact if the allowance permits, and otherwise between certain bounds.
//!
//! Weighted mini-buckets overestimate it, and samples from them estimate it. To underestimate it,
//! a cutset is fixed near the likeliest assignment and the rest is summed exactly. Each state of
//! the cutset that is tried adds to that. Mean field does better where the cutset is most of it.

use std::collections::{BinaryHeap, HashSet};

use aogrid_inference::kernel::{Elimination, Kernel, Sum};
use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::sums::{Limits, Narrowing, SumPlan};
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, State};
use aogrid_search::afresh::{self, Effort};
use aogrid_search::local::Annealer;
use aogrid_search::m_best::Ranked;
use fastrand::Rng;

use crate::importance::Proposal;
use crate::{Tally, mean_field};

/// Whatever the allowance, a sum is done exactly if it takes no more than this many passes.
const FREE_PASSES: Ticks = 40;
const PLANNED_TIGHTENINGS: f64 = 3.0;
/// The cutset is large enough for about this many of its states to be tried.
const PLANNED_SLICES: f64 = 6.0;

/// Enough for a narrow interval even at a tiny risk.
const BEAMS: Ticks = 200;

/// What [`value`] knows of a sum. If it is exact, the two bounds are equal.
pub struct Valuation {
    /// The cost is at least this,
    pub floor: Cost,
    /// and at most this.
    pub cost: Cost,
    /// A likely assignment, if the sum is not exact.
    pub likely: Option<Vec<State>>,
    /// And then estimates, with the cost that none of them can be below.
    pub samples: Option<(Tally, Cost)>,
}

/// Sums over every variable. `hint` is a likely assignment. `None` if the meter is stopped.
pub fn value(
    network: Network,
    hint: &[State],
    bytes: u64,
    kernel: &mut Kernel,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Valuation> {
    let ticks = meter.left().max(FREE_PASSES * network.pass_ticks());
    let mut trail = Trail::default();
    let network = simplify(network.with_all_summed(), Rules::Structure, &mut trail, meter);
    let exactly = |cost| Valuation { floor: cost, cost, likely: None, samples: None };
    if network.variables() == 0 {
        return Some(exactly(network.constant));
    }
    let narrowing = meter.within(ticks / 8, |meter| Narrowing::new(&network, rng, meter));
    let limits = Limits { ticks: ticks as f64, bytes, ..Limits::NONE };
    let plan = meter
        .within(ticks / 8, |meter| SumPlan::along(&network, narrowing.clone(), limits, rng, meter));
    if let Some(plan) = plan {
        return plan.evaluator()?.total(&plan, &network, &[], kernel, meter).map(exactly);
    }

    let known = trail.project(hint.iter().copied().map(Some).collect());
    let start: Vec<_> = known.into_iter().map(|state| state.unwrap_or(0)).collect();
    let likely = likeliest(&network, &start, (ticks / 8).min(4 * bytes), rng, meter)?;
    let ordered = network.reordered(&narrowing.order());
    let limits = Limits { ticks: ticks as f64 / 4.0, ..limits };
    let by_mean_field = meter.within(ticks / 32, |meter| mean_field(&network, &likely, meter))?;
    let cost = underestimate(network, narrowing, likely.clone(), limits, kernel, rng, meter)?;
    let cost = cost.min(by_mean_field);
    let buckets = overestimate(&ordered, cost, limits, kernel, meter)?;
    let proposal = Proposal::new(&ordered, &PseudoTree::of(&ordered, meter), &buckets, false);
    let width = proposal.widest(ticks / 4 / BEAMS, bytes / 2);
    let tally = meter.within(ticks / 4, |meter| proposal.sample(width, rng, meter))?;
    let (floor, likely) = (buckets.bound(), Some(trail.lift(likely)));
    Some(Valuation { floor: floor.min(cost), cost, likely, samples: Some((tally, floor)) })
}

/// A likely assignment of all variables, no worse than `start`. `None` if the meter is stopped.
pub fn likeliest(
    network: &Network,
    start: &[State],
    ticks: Ticks,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Vec<State>> {
    let polished = Annealer::new(network, start, meter).descend(meter).to_vec();
    let cutoff = network.cost(&polished);
    if ticks == 0 && cutoff.is_finite() {
        return Some(polished);
    }
    let effort = Effort { ordering: 0, heuristic: ticks / 2, search: ticks / 2 };
    let attempt = afresh::solve(network.clone().with_none_summed(), cutoff, effort, rng, meter)?;
    Some(attempt.solution.map_or(polished, |(_, states)| states))
}

fn overestimate(
    ordered: &Network,
    cutoff: Cost,
    limits: Limits,
    kernel: &mut Kernel,
    meter: &mut Meter,
) -> Option<MiniBuckets> {
    let affordable = |partition: &Partition| {
        let entries = 2 * (partition.stored + partition.shift_entries);
        partition.work(PLANNED_TIGHTENINGS) <= limits.ticks
            && (entries * size_of::<Cost>()) as u64 <= limits.bytes
    };
    let guess = (limits.ticks / (10 * ordered.variables()) as f64).max(2.0).log2() as u32;
    let partition = Partition::largest(ordered, Cap::NONE, guess, affordable, meter);
    let tightenings = partition.tightenings_within(limits.ticks).min(10);
    MiniBuckets::new(ordered, partition, tightenings, cutoff, kernel, meter)
}

/// Adds up states of a cutset, best first from `start`, by changing one variable at a time.
pub fn underestimate(
    mut network: Network,
    narrowing: Narrowing,
    start: Vec<State>,
    limits: Limits,
    kernel: &mut Kernel,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Cost> {
    let until = meter.spent() + limits.ticks as Ticks;
    let each = Limits { ticks: limits.ticks / PLANNED_SLICES, bytes: limits.bytes / 2, ..limits };
    let plan = SumPlan::narrowed(&mut network, narrowing, each, rng, meter)?;
    let cutset: Vec<_> = (0..network.variables()).filter(|&var| !network.summed[var]).collect();
    let most_states = (limits.bytes / 2) as usize / (100 + 2 * size_of_val(&start[..]));
    let mut evaluator = plan.evaluator()?;
    let mut sum = evaluator.total(&plan, &network, &start, kernel, meter)?;
    let (mut tried, mut open) = (HashSet::from([start.clone()]), BinaryHeap::new());
    open.push(Ranked(sum, start));
    while let Some(Ranked(_, centre)) = open.pop() {
        for &var in &cutset {
            for state in 0..network.domains[var] as State {
                if meter.spent() >= until || tried.len() > most_states {
                    return Some(sum);
                }
                let mut changed = centre.clone();
                changed[var] = state;
                meter.spend(100 + changed.len() as Ticks);
                if tried.insert(changed.clone()) {
                    let cost = evaluator.total(&plan, &network, &changed, kernel, meter)?;
                    meter.spend(network.pass_ticks() / 8);
                    sum = Sum::PLAIN.merge(sum, cost);
                    open.extend(cost.is_finite().then_some(Ranked(cost, changed)));
                }
            }
        }
    }
    Some(sum)
}
