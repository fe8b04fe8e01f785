//! Weighted RBFAOO: passes on w·h, with w from 64 and w ← √w, and a last exact pass.
//!
//! With arc costs shifted to be non-negative, a pass finds a solution within w times the optimum,
//! which gives a bound too. Weighted values are no bounds, so each pass has a cache of its own.

use aogrid_inference::kernel::Threads;
use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State, VarId};

use super::walker::{Settings, Terrain, Walker, walk};
use super::{Rbfaoo, default_overestimation};
use crate::{Cache, Finding, NodeSearch, Subproblem};

const FIRST_WEIGHT: f64 = 64.0;
/// Below this, a weighted pass is as hard as the exact one.
const LAST_WEIGHT: f64 = 1.01;

/// A pass's cache grows with the nodes so far, so that easy passes stay cheap.
const CACHE_BYTES_PER_NODE: u64 = 32;

/// One pass. It solves the top node, and then each node below it to learn its state.
struct Pass {
    weight: f64,
    cache: Cache,
    /// The variable whose state is being found.
    var: VarId,
}

/// An anytime [`NodeSearch`], whose passes weigh the heuristic less and less.
pub struct WeightedRbfaoo<'a> {
    subproblem: Subproblem<'a>,
    overestimation: Option<Cost>,
    least_arcs: Vec<Cost>,
    /// Their sum over the subtree.
    shift: Cost,
    walker: Walker,
    /// The most that a pass's cache grows to.
    cache_bytes: u64,
    pass: Option<Pass>,
    exact: Option<Rbfaoo<'a>>,
    lower: Cost,
    best: Option<(Cost, Vec<State>)>,
}

impl<'a> WeightedRbfaoo<'a> {
    pub fn new(subproblem: Subproblem<'a>, overestimation: Option<Cost>, cache_bytes: u64) -> Self {
        let Subproblem { space, top, base, .. } = subproblem;
        let least_arcs = space.least_arc_costs();
        let mut search = Self {
            shift: least_arcs[space.ordered.subtree(top)].iter().sum(),
            least_arcs,
            walker: Walker::new(space, subproblem.assignment.clone()),
            cache_bytes,
            pass: None,
            exact: None,
            lower: base,
            best: None,
            overestimation,
            subproblem,
        };
        search.begin_pass(if search.subproblem.limit > 0.0 { FIRST_WEIGHT } else { 1.0 });
        search
    }

    fn begin_pass(&mut self, weight: f64) {
        self.pass = None;
        if weight < LAST_WEIGHT {
            self.exact = Some(Rbfaoo::new(self.subproblem.clone(), self.overestimation, None));
        } else {
            self.pass = Some(Pass { weight, cache: Cache::default(), var: self.subproblem.top });
            self.walker.start(self.subproblem.top, Cost::INFINITY);
        }
    }

    /// Goes on from a node that the walker has finished.
    fn advance(&mut self, solved: bool, excess: Cost, meter: &mut Meter) {
        let Some(mut pass) = self.pass.take() else { return };
        let Subproblem { space, top, base, .. } = self.subproblem;
        let subtree = space.ordered.subtree(top);
        if pass.var == top {
            let weighted_cost = pass.weight * (base - self.shift) + excess;
            self.lower = self.lower.max(self.shift + weighted_cost / pass.weight);
        }
        if solved && pass.var > subtree.start {
            pass.var -= 1;
            self.walker.start(pass.var, Cost::INFINITY);
            self.pass = Some(pass);
            return;
        }
        let cost = if solved {
            space.cost_of(subtree.clone(), &self.walker.assignment)
        } else {
            Cost::INFINITY
        };
        if cost < base + self.subproblem.limit {
            self.subproblem.tighten(cost);
            self.best = Some((cost, self.walker.assignment[subtree].to_vec()));
        }
        meter.spend(10 * space.ordered.network.tables.len() as Ticks);
        self.begin_pass(if solved { pass.weight.sqrt() } else { 1.0 });
    }
}

impl NodeSearch for WeightedRbfaoo<'_> {
    fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        let until = meter.spent().saturating_add(ticks);
        while let Some(Pass { weight, cache, .. }) =
            self.pass.as_mut().filter(|_| meter.spent() < until)
        {
            let wanted = (CACHE_BYTES_PER_NODE * (self.walker.nodes + 64)).min(self.cache_bytes);
            if wanted > 3 * cache.bytes() {
                cache.resize(wanted, &Threads::new(1));
                meter.spend(wanted / 4);
            }
            let settings = Settings {
                overestimation: *weight
                    * self
                        .overestimation
                        .unwrap_or_else(|| default_overestimation(&self.subproblem)),
                weight: *weight,
                crowd: None,
            };
            let terrain = Terrain {
                space: self.subproblem.space,
                cache,
                settings,
                least_arcs: &self.least_arcs,
            };
            meter.spend(walk(
                &mut self.walker,
                terrain,
                until.saturating_sub(meter.spent()).max(1),
            ));
            if let Some(value) = self.walker.result() {
                self.advance(value.solved, value.excess, meter);
            }
        }
        self.exact
            .iter_mut()
            .for_each(|exact| exact.run(until.saturating_sub(meter.spent()), meter));
    }

    fn tighten(&mut self, budget: Cost) {
        self.subproblem.tighten(budget);
        self.exact.iter_mut().for_each(|exact| exact.tighten(budget));
    }

    fn is_finished(&self) -> bool {
        self.exact.as_ref().is_some_and(Rbfaoo::is_finished)
    }

    fn bounds(&mut self) -> (Cost, Cost) {
        let (lower, upper) =
            self.exact.as_mut().map_or((self.lower, Cost::INFINITY), Rbfaoo::bounds);
        let upper = self.best.as_ref().map_or(upper, |(cost, _)| upper.min(*cost));
        (lower.max(self.lower).min(upper), upper)
    }

    fn solution(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        let (_, upper) = self.bounds();
        match &self.best {
            Some((cost, states)) if *cost <= upper => Some(states.clone()),
            _ => self.exact.as_mut()?.solution(meter),
        }
    }

    fn leave_trace(&mut self) {
        self.exact.iter_mut().for_each(Rbfaoo::leave_trace);
    }

    fn split(&mut self, meter: &mut Meter) -> Vec<Finding> {
        let (lower, _) = self.bounds();
        let solution = self.solution(meter);
        self.subproblem.split_by_cache(lower, solution, meter)
    }

    fn nodes(&self) -> u64 {
        self.walker.nodes + self.exact.as_ref().map_or(0, Rbfaoo::nodes)
    }
}
