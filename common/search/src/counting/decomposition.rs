//! Guidance for branching from a tree decomposition, as in sharpSAT-TD (Korhonen and Järvisalo).
//!
//! Variables near the centre of the tree come first, so that the formula falls apart early. The
//! narrower the tree, the more that outweighs the counts of clauses and conflicts.

use aogrid_inference::ordering::{self, Graph, PseudoTree};
use aogrid_inference::{Meter, Network, Table, Ticks};
use fastrand::Rng;

use crate::sat::Cnf;

/// A longer clause joins its variables in a chain, since a clique would be slow to order.
const LONGEST_CLIQUE: usize = 64;
const ORDERING_TICKS: Ticks = 2_000_000;
/// In clauses, as are all scores.
const TREE_WEIGHT: f32 = 100.0;
/// At this much for each bag, the rest of the score only breaks ties.
const LARGEST_STEP: f32 = 1e4;

pub fn decompose(cnf: &Cnf, meter: &mut Meter) -> PseudoTree {
    let mut skeleton = Network::over(vec![2; cnf.variables()]);
    for clause in &cnf.clauses {
        let width = if clause.len() > LONGEST_CLIQUE { 2 } else { clause.len().max(1) };
        skeleton.tables.extend(clause.windows(width).map(|lits| Table {
            scope: lits.iter().map(|lit| lit.var()).collect(),
            costs: Vec::new(),
        }));
    }
    meter.spend(30 * cnf.size() as Ticks);
    // Its own meter cannot be stopped, so that every worker finds the same tree.
    let mut own = Meter::of(ORDERING_TICKS);
    let tree = ordering::search(&Graph::of(&skeleton), None, &mut Rng::with_seed(0), &mut own);
    meter.spend(own.spent());
    tree
}

/// What each variable adds to its score for its place in the tree.
pub fn bonuses(tree: &PseudoTree) -> Vec<f32> {
    let depths = depths(tree);
    let deepest = depths.iter().copied().max().unwrap_or(0).max(1) as f32;
    let narrowness = depths.len() as f32 / tree.width().max(1) as f32;
    let step = (TREE_WEIGHT * narrowness.exp() / depths.len() as f32 / deepest).min(LARGEST_STEP);
    depths.into_iter().map(|depth| -step * depth as f32).collect()
}

/// For each variable, how many bags from the centre it first appears.
fn depths(tree: &PseudoTree) -> Vec<usize> {
    let root = tree.root();
    let mut depths = vec![usize::MAX; root];
    let mut is_taken = vec![false; root + 1];
    is_taken[root] = true;
    // Halving a part again widens the contexts, but spares a long thin one quadratic work.
    let longest_unhalved = 64usize << tree.width().min(32);
    let mut parts: Vec<_> = tree.children(root).iter().map(|&top| (top, 0, true)).collect();
    while let Some((entry, depth, halves)) = parts.pop() {
        let (node, size) = if halves { centroid(tree, entry, &is_taken) } else { (entry, 0) };
        is_taken[node] = true;
        let mut is_new = false;
        for &var in tree.context(node).unwrap_or_default().iter().chain([&node]) {
            is_new |= depths[var] == usize::MAX;
            depths[var] = depths[var].min(depth);
        }
        let rest = neighbours(tree, node).filter(|&other| !is_taken[other]);
        parts.extend(rest.map(|next| (next, depth + usize::from(is_new), size > longest_unhalved)));
    }
    depths
}

fn neighbours(tree: &PseudoTree, node: usize) -> impl Iterator<Item = usize> {
    tree.children(node).iter().copied().chain([tree.parent(node)])
}

/// The centre and the size of the part of the tree around `entry` that is not taken.
fn centroid(tree: &PseudoTree, entry: usize, is_taken: &[bool]) -> (usize, usize) {
    // Each node with the place of the one that it was reached from.
    let (mut reached, mut at) = (vec![(entry, 0)], 0);
    while let Some(&(node, from)) = reached.get(at) {
        let back = reached[from].0;
        let onward = neighbours(tree, node).filter(|&other| other != back && !is_taken[other]);
        reached.extend(onward.map(|other| (other, at)));
        at += 1;
    }
    let mut sizes = vec![1; reached.len()];
    loop {
        at -= 1;
        if 2 * sizes[at] > reached.len() {
            return (reached[at].0, reached.len());
        }
        sizes[reached[at].1] += sizes[at];
    }
}
