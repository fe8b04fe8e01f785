//! The parents and contexts of an elimination order, without forming its fill.
//!
//! Variables are named by their places in the order, and the root comes last. A variable is in the
//! contexts along the paths that lead up to it from its earlier neighbours. So sizes are sums over
//! subtrees (Gilbert, Ng and Peyton), and take about linear time however wide the order is.

use aogrid_model::VarId;

use super::Graph;

const NONE: usize = usize::MAX;

pub struct Ranked<'a> {
    graph: &'a Graph,
    order: &'a [VarId],
    ranks: Vec<usize>,
    pub parents: Vec<usize>,
}

/// The variables of a context, and the log2 of their joint states.
#[derive(Clone, Copy, Default)]
pub struct Size {
    pub variables: isize,
    pub log2: f64,
}

impl Size {
    fn add(&mut self, variables: isize, log2: f64) {
        (self.variables, self.log2) = (self.variables + variables, self.log2 + log2);
    }
}

/// The end of the chain of links from `at`, which it shortens on the way.
fn top(links: &mut [usize], mut at: usize) -> usize {
    while links[at] != at {
        links[at] = links[links[at]];
        at = links[at];
    }
    at
}

impl<'a> Ranked<'a> {
    pub fn new(graph: &'a Graph, order: &'a [VarId]) -> Self {
        let root = order.len();
        let mut ranks = vec![0; root];
        order.iter().enumerate().for_each(|(rank, &var)| ranks[var] = rank);
        let mut ranked = Self { graph, order, ranks, parents: Vec::new() };
        let (mut parents, mut links) = (vec![root; root + 1], Vec::from_iter(0..root));
        for rank in 0..root {
            for earlier in ranked.neighbours(rank).filter(|&other| other < rank) {
                let top = top(&mut links, earlier);
                if top != rank {
                    (parents[top], links[top]) = (rank, rank);
                }
            }
        }
        ranked.parents = parents;
        ranked
    }

    fn neighbours(&self, rank: usize) -> impl Iterator<Item = usize> {
        self.graph.neighbours(self.order[rank]).map(|other| self.ranks[other])
    }

    fn postorder(&self) -> Vec<usize> {
        let root = self.order.len();
        let mut sizes = vec![1; root + 1];
        (0..root).for_each(|rank| sizes[self.parents[rank]] += sizes[rank]);
        // Where the part of each subtree that is yet to be filled ends.
        let (mut ends, mut postorder) = (vec![root; root + 1], vec![0; root]);
        for rank in (0..root).rev() {
            ends[rank] = ends[self.parents[rank]] - 1;
            ends[self.parents[rank]] -= sizes[rank];
            postorder[ends[rank]] = rank;
        }
        postorder
    }

    pub fn sizes(&self, log2_domains: &[f64]) -> Vec<Size> {
        let root = self.order.len();
        let mut sizes = vec![Size::default(); root + 1];
        let (mut links, mut latest) = (Vec::from_iter(0..=root), vec![NONE; root]);
        for rank in self.postorder() {
            for later in self.neighbours(rank).filter(|&other| other > rank) {
                // This path ends where it meets the one before.
                let end = match std::mem::replace(&mut latest[later], rank) {
                    NONE => later,
                    before => top(&mut links, before),
                };
                sizes[rank].add(1, log2_domains[later]);
                sizes[end].add(-1, -log2_domains[later]);
            }
            let Size { variables, log2 } = sizes[rank];
            sizes[self.parents[rank]].add(variables, log2);
            links[rank] = self.parents[rank];
        }
        sizes
    }

    /// The contexts that have at most `longest` variables, nearest first. Unlike the rest, these
    /// are indexed by the variables' own numbers, and hold them.
    pub fn contexts(&self, sizes: &[Size], longest: usize) -> Vec<Option<Vec<VarId>>> {
        let root = self.order.len();
        let mut contexts = vec![None; root + 1];
        contexts[root] = Some(Vec::new());
        // The lowest variable at or above each whose context is kept.
        let mut kept = vec![root; root + 1];
        for rank in (0..root).rev() {
            let length = sizes[rank].variables as usize;
            kept[rank] = if length <= longest { rank } else { kept[self.parents[rank]] };
            contexts[self.order[rank]] = (length <= longest).then(|| Vec::with_capacity(length));
        }
        let mut latest = vec![NONE; root];
        for (rank, &var) in self.order.iter().enumerate() {
            for earlier in self.neighbours(rank) {
                let mut at = kept[earlier];
                while at < rank && std::mem::replace(&mut latest[at], rank) != rank {
                    contexts[self.order[at]].iter_mut().for_each(|context| context.push(var));
                    at = kept[self.parents[at]];
                }
            }
        }
        contexts
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn contexts_are_the_later_neighbours_in_the_filled_graph() {
        for seed in 0..300 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let count = rng.usize(1..40);
            let domains: Vec<_> = (0..count).map(|_| rng.usize(1..6)).collect();
            let pairs: Vec<_> =
                (0..rng.usize(..3 * count)).map(|_| [0; 2].map(|_| rng.usize(..count))).collect();
            let cliques = pairs.iter().map(|pair| &pair[..]);
            let graph = Graph::from_cliques(domains.clone(), vec![false; count], cliques);
            let mut order = Vec::from_iter(0..count);
            rng.shuffle(&mut order);
            let log2s: Vec<_> = order.iter().map(|&var| (domains[var] as f64).log2()).collect();
            let ranked = Ranked::new(&graph, &order);
            let sizes = ranked.sizes(&log2s);
            let contexts = ranked.contexts(&sizes, 5);

            let mut filled: Vec<BTreeSet<_>> =
                (0..count).map(|rank| ranked.neighbours(rank).collect()).collect();
            for rank in 0..count {
                let later: Vec<_> = filled[rank].range(rank + 1..).copied().collect();
                later.iter().for_each(|&other| filled[other].extend(&later));
                assert_eq!(ranked.parents[rank], later.first().copied().unwrap_or(count));
                assert_eq!(sizes[rank].variables as usize, later.len());
                let log2: f64 = later.iter().map(|&other| log2s[other]).sum();
                assert!((sizes[rank].log2 - log2).abs() < 1e-9);
                let named = later.iter().map(|&other| order[other]).collect();
                assert_eq!(contexts[order[rank]], (later.len() <= 5).then_some(named));
            }
        }
    }
}
