//! Elimination orderings and the pseudo trees that they induce.
//!
//! They are *constrained*: no maximised variable is eliminated while it has a summed neighbour.

mod anneal;
mod contexts;
mod min_degree;
mod min_fill;
mod pseudo_tree;
mod refine;

pub use pseudo_tree::PseudoTree;

use aogrid_model::VarId;
use fastrand::Rng;

use crate::{Meter, Network, Ticks};
use min_fill::MinFill;

/// What the first try may spend whatever the allowance: a poor ordering costs far more.
const FIRST_TRY_TICKS: Ticks = 40_000_000;
/// Beyond this, several runs do better than one.
const LONGEST_ANNEALING: Ticks = 150_000_000;

/// The primal graph: two variables are neighbours if a table has both.
#[derive(Clone)]
pub struct Graph {
    domains: Vec<usize>,
    summed: Vec<bool>,
    neighbours: Vec<Vec<u32>>,
}

impl Graph {
    pub fn of(network: &Network) -> Self {
        let cliques = network.tables.iter().map(|table| &table.scope[..]);
        Self::from_cliques(network.domains.clone(), network.summed.clone(), cliques)
    }

    /// The same graph, with any order allowed.
    pub fn unconstrained(self) -> Self {
        Self { summed: vec![false; self.domains.len()], ..self }
    }

    /// The graph on these variables, numbered in this order.
    pub(crate) fn induced(&self, kept: &[VarId]) -> Self {
        let mut renamed = vec![None; self.domains.len()];
        kept.iter().zip(0..).for_each(|(&old, new)| renamed[old] = Some(new));
        let neighbours = |&var: &VarId| self.neighbours(var).filter_map(|v| renamed[v]).collect();
        Self {
            domains: kept.iter().map(|&var| self.domains[var]).collect(),
            summed: kept.iter().map(|&var| self.summed[var]).collect(),
            neighbours: kept.iter().map(neighbours).collect(),
        }
    }

    /// Whether the constraint rules out any order.
    fn is_mixed(&self) -> bool {
        self.summed.array_windows().any(|[a, b]| a != b)
    }

    pub(crate) fn domain(&self, var: VarId) -> usize {
        self.domains[var]
    }

    pub(crate) fn from_cliques<'a>(
        domains: Vec<usize>,
        summed: Vec<bool>,
        cliques: impl Iterator<Item = &'a [VarId]>,
    ) -> Self {
        let mut neighbours = vec![Vec::new(); domains.len()];
        for clique in cliques {
            for &var in clique {
                neighbours[var].extend(clique.iter().map(|&other| other as u32));
            }
        }
        let mut seen_by = vec![usize::MAX; domains.len()];
        for (var, list) in neighbours.iter_mut().enumerate() {
            seen_by[var] = var;
            list.retain(|&other| std::mem::replace(&mut seen_by[other as usize], var) != var);
        }
        Self { domains, summed, neighbours }
    }

    pub fn neighbours(&self, var: VarId) -> impl Iterator<Item = VarId> + '_ {
        self.neighbours[var].iter().map(|&other| other as VarId)
    }
}

/// Searches for an ordering with small tables until the allowance is spent, or until eliminating
/// along the best one would be less work than the search so far. It is at least as good as `known`.
pub fn search(
    graph: &Graph,
    known: Option<PseudoTree>,
    rng: &mut Rng,
    meter: &mut Meter,
) -> PseudoTree {
    let known = match known {
        Some(tree) if meter.exhausted() => return tree,
        known => known,
    };
    let (start, allowance) = (meter.spent(), meter.left());
    // What is worth spending yet, up to this share of the allowance.
    let left = |best: &PseudoTree, share: f64, meter: &Meter| {
        let worth = (best.log2_entries().exp2() / 4.0).min(share * allowance as f64) as Ticks;
        if meter.stopped() { 0 } else { worth.saturating_sub(meter.spent() - start) }
    };
    let keep_better = |best: &mut PseudoTree, order: Vec<VarId>, meter: &mut Meter| {
        let tree = PseudoTree::new(graph, &order, meter);
        if tree.is_better_than(best) {
            *best = tree;
        }
    };
    let mut min_fill = MinFill::new(graph, graph.domains.len(), meter);
    let mut best = known.unwrap_or_else(|| {
        let allowance = meter.left().max(FIRST_TRY_TICKS);
        let order = meter.within(allowance, |meter| min_fill.complete_order(rng, meter));
        PseudoTree::new(graph, &order, meter)
    });
    let can_anneal = |best: &PseudoTree| best.has_all_contexts() && !graph.is_mixed();
    while left(&best, if can_anneal(&best) { 0.1 } else { 0.33 }, meter) > 0 {
        if let Some(order) = min_fill.order_within(best.log2_entries(), rng, meter) {
            keep_better(&mut best, order, meter);
        }
    }
    if graph.is_mixed() && left(&best, 0.8, meter) > 0 {
        // The sums alone can be annealed, which matters where they are wide.
        let (summed, rest): (Vec<_>, Vec<_>) =
            best.order().iter().partition(|&&var| graph.summed[var]);
        let sums = graph.induced(&summed);
        let known = PseudoTree::new(&sums, &(0..summed.len()).collect::<Vec<_>>(), meter);
        let tree =
            meter.within(left(&best, 0.8, meter), |meter| search(&sums, Some(known), rng, meter));
        keep_better(
            &mut best,
            tree.order().iter().map(|&var| summed[var]).chain(rest).collect(),
            meter,
        );
    }
    while can_anneal(&best) {
        let ticks = left(&best, 0.87, meter).min(LONGEST_ANNEALING);
        match meter.within(ticks, |meter| refine::anneal_region(graph, &best, rng, meter)) {
            Some(order) => keep_better(&mut best, order, meter),
            None => break,
        }
    }
    while best.has_all_contexts() && left(&best, 1.0, meter) > 0 {
        if let Some(order) = refine::reorder_region(graph, &best, rng, meter) {
            best = PseudoTree::new(graph, &order, meter);
        }
    }
    best
}
