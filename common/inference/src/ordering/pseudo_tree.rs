//! The pseudo tree of an elimination order, and each variable's context.

use std::collections::BTreeSet;

use aogrid_model::VarId;

use super::Graph;
use super::contexts::Ranked;
use crate::{Meter, Network, Ticks};

/// Longer contexts are not kept: they fit no cache key, and could fill the memory.
const LONGEST_CONTEXT: usize = 160;

/// A tree in which every table's variables lie on one path from the root.
///
/// The root is an extra variable with one state, numbered last, that joins the components.
#[derive(Clone, Default)]
pub struct PseudoTree {
    order: Vec<VarId>,
    parents: Vec<VarId>,
    /// The smallest subtree first.
    children: Vec<Vec<VarId>>,
    contexts: Vec<Option<Vec<VarId>>>,
    sizes: Vec<usize>,
    /// The size of each variable's bucket: its own domain and its context's.
    log2_buckets: Vec<f64>,
    log2_entries: f64,
    width: usize,
    height: usize,
}

/// log2 of the sum of the powers of two.
pub(super) fn log2_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = terms.clone().fold(0.0, f64::max);
    top + terms.map(|term| (term - top).exp2()).sum::<f64>().max(1.0).log2()
}

impl PseudoTree {
    /// The tree of a network whose variables are numbered in elimination order, except that the
    /// summed ones go first.
    pub fn of(network: &Network, meter: &mut Meter) -> Self {
        let mut order: Vec<_> = (0..network.variables()).collect();
        order.sort_by_key(|&var| !network.summed[var]);
        Self::new(&Graph::of(network), &order, meter)
    }

    /// The same for a network in postorder, with the maximised variables in one chain from which
    /// the sums hang. The buckets stay as they were.
    pub fn chain_of(network: &Network, meter: &mut Meter) -> Self {
        let (graph, root) = (Graph::of(network), network.variables());
        let mut tree = Self::new(&graph, &(0..root).collect::<Vec<_>>(), meter);
        let mut context = BTreeSet::new();
        let is_summed = |var: VarId| network.summed.get(var) == Some(&true);
        let mut waiting = Vec::new();
        for var in 0..=root {
            context.remove(&var);
            if var < root {
                context.extend(graph.neighbours(var).filter(|&other| other > var));
            }
            if !is_summed(var) {
                tree.contexts[var] =
                    (context.len() <= LONGEST_CONTEXT).then(|| context.iter().copied().collect());
                waiting.iter().for_each(|&child| tree.parents[child] = var);
                waiting.sort_by_key(|&child| tree.sizes[child]);
                (tree.children[var], tree.sizes[var]) = (std::mem::take(&mut waiting), var + 1);
            }
            if !is_summed(var) || !is_summed(tree.parents[var]) {
                waiting.push(var);
            }
        }
        tree.height = root;
        tree
    }

    pub fn new(graph: &Graph, order: &[VarId], meter: &mut Meter) -> Self {
        let root = order.len();
        let log2_domains: Vec<_> = graph.domains.iter().map(|&size| (size as f64).log2()).collect();
        let log2_by_rank: Vec<_> = order.iter().map(|&var| log2_domains[var]).collect();
        let ranked = Ranked::new(graph, order);
        let context_sizes = ranked.sizes(&log2_by_rank);
        let mut tree = Self {
            order: order.to_vec(),
            parents: vec![root; root + 1],
            children: vec![Vec::new(); root + 1],
            contexts: ranked.contexts(&context_sizes, LONGEST_CONTEXT),
            sizes: vec![1; root + 1],
            log2_buckets: vec![0.0; root + 1],
            ..Self::default()
        };
        let mut heights = vec![0; root + 1];
        for (rank, &var) in order.iter().enumerate() {
            let parent = order.get(ranked.parents[rank]).copied().unwrap_or(root);
            let length = context_sizes[rank].variables as usize;
            meter.spend(120 + 5 * length.min(LONGEST_CONTEXT) as Ticks);
            tree.parents[var] = parent;
            tree.children[parent].push(var);
            tree.sizes[parent] += tree.sizes[var];
            heights[parent] = heights[parent].max(heights[var] + 1);
            tree.width = tree.width.max(length);
            // The sums over subtrees cancel, so they are less exact than adding up a context.
            let exact = tree.context(var).map(|all| all.iter().map(|&v| log2_domains[v]).sum());
            tree.log2_buckets[var] = log2_domains[var] + exact.unwrap_or(context_sizes[rank].log2);
        }
        tree.children.iter_mut().for_each(|list| list.sort_by_key(|&child| tree.sizes[child]));
        tree.height = heights[root];
        tree.log2_entries = log2_sum(tree.log2_buckets[..root].iter().copied());
        tree
    }

    pub fn root(&self) -> VarId {
        self.order.len()
    }

    /// The variables in the order that the tree was built from.
    pub fn order(&self) -> &[VarId] {
        &self.order
    }

    /// An order with the same tree, in which every subtree is contiguous.
    pub fn postorder(&self) -> Vec<VarId> {
        let mut order = Vec::with_capacity(self.root());
        let mut stack = self.children[self.root()].clone();
        while let Some(var) = stack.pop() {
            order.push(var);
            stack.extend(&self.children[var]);
        }
        order.reverse();
        order
    }

    /// The root is its own parent.
    #[inline]
    pub fn parent(&self, var: VarId) -> VarId {
        self.parents[var]
    }

    pub fn children(&self, var: VarId) -> &[VarId] {
        &self.children[var]
    }

    /// The ancestors that the subtree of `var` depends on, nearest first, unless they are too many.
    pub fn context(&self, var: VarId) -> Option<&[VarId]> {
        self.contexts[var].as_deref()
    }

    pub(super) fn has_all_contexts(&self) -> bool {
        self.width <= LONGEST_CONTEXT
    }

    /// The number of variables at and below `var`.
    pub fn subtree_size(&self, var: VarId) -> usize {
        self.sizes[var]
    }

    pub fn log2_bucket(&self, var: VarId) -> f64 {
        self.log2_buckets[var]
    }

    /// The size of all buckets together, which is the work of exact elimination.
    pub fn log2_entries(&self) -> f64 {
        self.log2_entries
    }

    /// The size of all the messages that exact elimination stores.
    pub fn log2_message_entries(&self, domains: &[usize]) -> f64 {
        log2_sum(domains.iter().zip(&self.log2_buckets).map(|(&d, size)| size - (d as f64).log2()))
    }

    /// The induced width.
    pub fn width(&self) -> usize {
        self.width
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub(super) fn is_better_than(&self, other: &Self) -> bool {
        let gain = other.log2_entries - self.log2_entries;
        gain > 1e-9 || (gain > -1e-9 && self.height < other.height)
    }
}
