//! Local search on an ordering: eliminate one heavy region of the pseudo tree in another order.
//!
//! What hangs below the region acts on it as cliques, and nothing above it depends on its inner
//! order, so a gain in the region is a gain overall.

use std::collections::BinaryHeap;

use aogrid_model::VarId;
use fastrand::Rng;

use super::min_fill::MinFill;
use super::pseudo_tree::log2_sum;
use super::{Graph, PseudoTree};
use crate::{Meter, Ticks};

const TRIES_PER_REGION: usize = 3;

/// A connected set of tree nodes around a large bucket, and the highest of them.
fn heavy_region(tree: &PseudoTree, rng: &mut Rng) -> (Vec<VarId>, VarId) {
    let root = tree.root();
    let spread = 1.0 + 12.0 * rng.f64();
    let size = (tree.width() as f64 * (0.5 + 3.0 * rng.f64() * rng.f64())) as usize + 4;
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

/// A whole order that differs in one region and is no worse, if one is found.
pub fn reorder_region(
    graph: &Graph,
    tree: &PseudoTree,
    rng: &mut Rng,
    meter: &mut Meter,
) -> Option<Vec<VarId>> {
    const OUTSIDE: usize = usize::MAX;
    let (region, top) = heavy_region(tree, rng);
    let members = [&region[..], tree.context(top)?].concat();
    let mut local = vec![OUTSIDE; tree.root()];
    members.iter().enumerate().for_each(|(place, &var)| local[var] = place);
    let in_region = |var: VarId| local[var] < region.len();

    let mut cliques = vec![(region.len()..members.len()).collect::<Vec<_>>()];
    let mut edges = Vec::new();
    for &var in &region {
        let inside = graph.neighbours(var).filter(|&other| local[other] != OUTSIDE);
        edges.extend(inside.map(|other| [local[var], local[other]]));
        for &child in tree.children(var).iter().filter(|&&child| !in_region(child)) {
            cliques.push(tree.context(child)?.iter().map(|&other| local[other]).collect());
        }
    }
    let pairs: usize = cliques.iter().map(|clique| clique.len().pow(2)).sum();
    meter.spend((5 * tree.root() + 2 * pairs + 20 * edges.len() + 200 * members.len()) as Ticks);
    let part = Graph::from_cliques(
        members.iter().map(|&var| graph.domains[var]).collect(),
        members.iter().map(|&var| graph.summed[var]).collect(),
        cliques.iter().map(|clique| &clique[..]).chain(edges.iter().map(|edge| &edge[..])),
    );

    let limit = log2_sum(region.iter().map(|&var| tree.log2_bucket(var)));
    let mut min_fill = MinFill::new(&part, region.len(), meter);
    let inner = (0..TRIES_PER_REGION).find_map(|_| min_fill.order_within(limit, rng, meter))?;
    let mut order = Vec::with_capacity(tree.root());
    for &var in tree.order() {
        if var == top {
            order.extend(inner.iter().map(|&place| region[place]));
        } else if !in_region(var) {
            order.push(var);
        }
    }
    Some(order)
}
