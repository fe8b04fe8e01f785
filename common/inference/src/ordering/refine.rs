//! Local search on an ordering: eliminate one heavy region of the pseudo tree in another order.
//!
//! What hangs below the region acts on it as cliques, and nothing above it depends on its inner
//! order, so a gain in the region is a gain overall.

use std::collections::BinaryHeap;

use aogrid_model::VarId;
use fastrand::Rng;

use super::anneal::{MOST_VARIABLES, MOVE_TICKS, anneal};
use super::min_fill::MinFill;
use super::pseudo_tree::log2_sum;
use super::{Graph, PseudoTree};
use crate::{Meter, Ticks};

const TRIES_PER_REGION: usize = 3;
/// An annealed region is small enough for about this many moves per variable.
const MOVES_PER_VARIABLE: Ticks = 100;

/// A connected set of tree nodes, as a problem of its own.
struct Region {
    /// Its variables in their present order, and then their context.
    members: Vec<VarId>,
    free: usize,
    /// By places among the members.
    cliques: Vec<Vec<VarId>>,
}

/// About `size` tree nodes around a large bucket, and the highest of them.
fn heavy_nodes(tree: &PseudoTree, size: usize, rng: &mut Rng) -> (Vec<VarId>, VarId) {
    let root = tree.root();
    let spread = 1.0 + 12.0 * rng.f64();
    let mut priority = |var| ((tree.log2_bucket(var) + spread * rng.f64()) * 256.0) as u64;
    let mut top = (0..root).max_by_key(|&var| priority(var)).expect("there are variables");
    let mut region = Vec::new();
    let mut border = BinaryHeap::from([(0, top, top)]);
    while let Some((_, var, from)) = border.pop().filter(|_| region.len() < size) {
        region.push(var);
        if var == top || var == tree.parent(top) {
            top = var;
            if tree.parent(var) != root {
                border.push((priority(tree.parent(var)), tree.parent(var), var));
            }
        }
        let below = tree.children(var).iter().filter(|&&child| child != from);
        border.extend(below.map(|&child| (priority(child), child, var)));
    }
    (region, top)
}

impl Region {
    fn new(
        graph: &Graph,
        tree: &PseudoTree,
        size: usize,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Self> {
        const OUTSIDE: usize = usize::MAX;
        let (mut members, top) = heavy_nodes(tree, size, rng);
        members.sort_by_key(|&var| tree.subtree_size(var));
        let free = members.len();
        members.extend(tree.context(top)?);
        let mut local = vec![OUTSIDE; tree.root()];
        members.iter().enumerate().for_each(|(place, &var)| local[var] = place);

        let mut cliques = vec![(free..members.len()).collect::<Vec<_>>()];
        for &var in &members[..free] {
            for &child in tree.children(var).iter().filter(|&&child| local[child] >= free) {
                cliques.push(tree.context(child)?.iter().map(|&other| local[other]).collect());
            }
            // Its later neighbours, in as few cliques as are quick to find.
            let first = cliques.len();
            for other in
                graph.neighbours(var).filter(|&v| local[v] != OUTSIDE && local[v] > local[var])
            {
                let joins = |clique: &&mut Vec<VarId>| {
                    clique[1..]
                        .iter()
                        .all(|&member| graph.neighbours(other).any(|v| v == members[member]))
                };
                match cliques[first..].iter_mut().rev().take(3).find(joins) {
                    Some(clique) => clique.push(local[other]),
                    None => cliques.push(vec![local[var], local[other]]),
                }
            }
        }
        let pairs: usize = cliques.iter().map(|clique| 20 + clique.len().pow(2)).sum();
        meter.spend((5 * tree.root() + 2 * pairs + 200 * members.len()) as Ticks);
        Some(Self { members, free, cliques })
    }

    fn domains(&self, graph: &Graph) -> Vec<usize> {
        self.members.iter().map(|&var| graph.domains[var]).collect()
    }

    /// The whole order, with the region in this one.
    fn splice(&self, tree: &PseudoTree, inner: &[usize]) -> Vec<VarId> {
        let mut is_free = vec![false; tree.root()];
        self.members[..self.free].iter().for_each(|&var| is_free[var] = true);
        let mut order = Vec::with_capacity(tree.root());
        for &var in tree.order() {
            if var == self.members[self.free - 1] {
                order.extend(inner.iter().map(|&place| self.members[place]));
            } else if !is_free[var] {
                order.push(var);
            }
        }
        order
    }
}

/// A whole order that differs in one small region and is no worse, if one is found.
pub fn reorder_region(
    graph: &Graph,
    tree: &PseudoTree,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Vec<VarId>> {
    let size = (tree.width() as f64 * (0.5 + 3.0 * rng.f64() * rng.f64())) as usize + 4;
    let region = Region::new(graph, tree, size, rng, meter)?;
    let summed = region.members.iter().map(|&var| graph.summed[var]).collect();
    let cliques = region.cliques.iter().map(|clique| &clique[..]);
    let part = Graph::from_cliques(region.domains(graph), summed, cliques);
    let limit = log2_sum(region.members[..region.free].iter().map(|&var| tree.log2_bucket(var)));
    let mut min_fill = MinFill::new(&part, region.free, meter);
    let inner = (0..TRIES_PER_REGION).find_map(|_| min_fill.order_within(limit, rng, meter))?;
    Some(region.splice(tree, &inner))
}

/// A whole order that differs in a region as large as the allowance permits. It may be worse,
/// and takes no account of summed variables.
pub fn anneal_region(
    graph: &Graph,
    tree: &PseudoTree,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Vec<VarId>> {
    let size = meter.left() / (MOVE_TICKS * MOVES_PER_VARIABLE);
    let size = (size as usize).min(MOST_VARIABLES - tree.width());
    let region =
        Region::new(graph, tree, Some(size).filter(|&size| size > tree.width())?, rng, meter)?;
    let cliques = region.cliques.iter().map(|clique| &clique[..]);
    let order: Vec<_> = (0..region.free).collect();
    let inner = anneal(&region.domains(graph), cliques, &order, rng, meter);
    Some(region.splice(tree, &inner))
}
