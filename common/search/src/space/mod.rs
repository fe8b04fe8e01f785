//! The search space: each node's children, costs and cache key under a mini-bucket heuristic.
//!
//! Searches work in *excess*, the cost of a subproblem beyond its heuristic value. Choosing a state
//! adds an excess of zero or more, which needs only the tables of that variable's bucket, and every
//! unexplored subproblem starts at zero. Where no bucket below is split, it stays zero, so such
//! subtrees are never searched.
//!
//! The excess of a sum is what it costs beyond the messages that leave it.

mod build;
mod whole;

use std::ops::Range;
use std::sync::Arc;

use aogrid_inference::minibucket::{MiniBuckets, Partition};
use aogrid_inference::{Ticks, least};
use aogrid_model::{Cost, State, VarId};

use crate::cache::Key;
use crate::{Ordered, Sums};

/// A node's key and table indices are all linear in its context, so they are computed side by
/// side, one per SIMD lane.
const LANES: usize = 8;
const KEY_LANES: usize = 4;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
pub(crate) struct Lanes([u32; LANES]);

#[inline(always)]
fn index(indices: &[Lanes], lane: usize) -> usize {
    indices[lane / LANES].0[lane % LANES] as usize
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A maximised variable.
    Choice,
    /// The highest variable of a sum.
    Sum,
    /// The root, or another variable of a sum. It costs nothing.
    Blank,
}

pub(crate) struct Node {
    kind: Kind,
    pub parent: VarId,
    pub domain: usize,
    /// Where its states start in a list of all states.
    pub first_state: usize,
    /// Its part of [`Space::open_children`].
    children: Range<usize>,
    /// Its part of [`Space::chunks`].
    chunks: Range<usize>,
    /// Its part of [`Space::starts`]: the tables of its bucket, then the messages that it sends.
    starts: Range<usize>,
    tables: usize,
    /// How many of the tables, from the first, are the network's own.
    arcs: usize,
    unary: usize,
    /// Zero if the context fits no key.
    key_lanes: usize,
    /// Whether some other path can reach the same context.
    pub merges: bool,
    /// Whether the heuristic is exact for the whole subtree.
    pub exact: bool,
    pub ticks: Ticks,
}

/// An AND/OR graph under one heuristic. Threads share it.
pub struct Space {
    pub ordered: Arc<Ordered>,
    pub buckets: MiniBuckets,
    pub(crate) nodes: Vec<Node>,
    open_children: Vec<VarId>,
    /// For each group of lanes, its part of `row_vars` and `rows`.
    chunks: Vec<Range<usize>>,
    row_vars: Vec<u32>,
    /// What one more of the row's variable adds to each lane.
    rows: Vec<Lanes>,
    /// Where each table starts among the costs of `buckets`.
    starts: Vec<usize>,
    widest_node: usize,
    sums: Option<Sums>,
}

impl Space {
    /// Whether some sum counts only as its heuristic value, for want of [`Self::set_sums`]. Bounds
    /// found in such a space hold, but its solutions may cost more than they seem to.
    pub fn is_relaxed(&self) -> bool {
        self.sums.is_none() && self.nodes.iter().any(|node| node.kind == Kind::Sum && !node.exact)
    }

    /// What was cached of the space until now no longer holds.
    pub fn set_sums(&mut self, sums: Sums) {
        self.sums = Some(sums);
    }

    pub fn partition(&self) -> &Partition {
        &self.buckets.partition
    }

    /// The same for two spaces of one network just if their heuristics are the same.
    pub fn fingerprint(&self) -> u64 {
        self.buckets.fingerprint() ^ u64::from(self.sums.is_some())
    }

    /// The heuristic value of the root.
    pub fn bound(&self) -> Cost {
        self.buckets.bound()
    }

    /// Whether the heuristic is exact at and below `var`.
    pub fn is_exact(&self, var: VarId) -> bool {
        self.nodes[var].exact
    }

    /// The children that need search, the smallest first.
    #[inline(always)]
    pub(crate) fn open_children(&self, var: VarId) -> &[VarId] {
        &self.open_children[self.nodes[var].children.clone()]
    }

    pub(crate) fn states(&self) -> usize {
        self.ordered.network.states() + 1
    }

    pub(crate) fn scratch(&self) -> Vec<Lanes> {
        vec![Lanes::default(); self.widest_node]
    }

    /// Finds where the node at `var` lies in its tables, and returns its key if it has one.
    #[inline(always)]
    pub(crate) fn locate(
        &self,
        var: VarId,
        assignment: &[State],
        indices: &mut [Lanes],
    ) -> Option<Key> {
        let node = &self.nodes[var];
        for (chunk, index) in self.chunks[node.chunks.clone()].iter().zip(&mut *indices) {
            let mut sum = [0u32; LANES];
            for (&other, row) in self.row_vars[chunk.clone()].iter().zip(&self.rows[chunk.clone()])
            {
                let state = assignment[other as usize];
                sum = std::array::from_fn(|lane| {
                    sum[lane].wrapping_add(row.0[lane].wrapping_mul(state))
                });
            }
            *index = Lanes(sum);
        }
        key(node, var, indices)
    }

    /// Writes the excess that each state of a located node adds. Its heuristic value is finite.
    /// Returns the work beyond the node's own ticks, which only a sum takes.
    #[inline(always)]
    pub(crate) fn excesses(
        &self,
        var: VarId,
        assignment: &[State],
        indices: &[Lanes],
        out: &mut [Cost],
    ) -> Ticks {
        let node = &self.nodes[var];
        match node.domain {
            1 if node.kind == Kind::Blank => out[0] = 0.0,
            1 if node.kind == Kind::Sum => {
                let ticks;
                (out[0], ticks) = self.sum_excess(var, assignment, indices);
                return ticks;
            }
            2 => out[..2].copy_from_slice(&self.small_excesses::<2>(node, indices)),
            3 => out[..3].copy_from_slice(&self.small_excesses::<3>(node, indices)),
            4 => out[..4].copy_from_slice(&self.small_excesses::<4>(node, indices)),
            domain => self.sum_bucket(node, indices, &mut out[..domain]),
        }
        0
    }

    #[inline(never)]
    fn sum_excess(&self, var: VarId, assignment: &[State], indices: &[Lanes]) -> (Cost, Ticks) {
        let (node, sent) = (&self.nodes[var], self.sent(&self.nodes[var], indices));
        if sent == Cost::INFINITY {
            return (sent, 0);
        }
        let sums = self.sums.as_ref().filter(|_| !node.exact);
        let cost = sums.and_then(|sums| sums.cost(var, key(node, var, indices), assignment));
        cost.map_or((0.0, 0), |(cost, ticks)| ((cost - sent).max(0.0), ticks))
    }

    #[inline(always)]
    fn small_excesses<const N: usize>(&self, node: &Node, indices: &[Lanes]) -> [Cost; N] {
        let mut sums = [0.0; N];
        self.sum_bucket(node, indices, &mut sums);
        sums
    }

    #[inline(always)]
    fn sum_tables(&self, node: &Node, count: usize, indices: &[Lanes], out: &mut [Cost]) {
        let (costs, domain) = (self.buckets.costs(), out.len());
        let tables = &self.starts[node.starts.start..][..count];
        out.copy_from_slice(&costs[node.unary..][..domain]);
        for (lane, start) in (node.key_lanes..).zip(tables) {
            let row = &costs[start + index(indices, lane)..][..domain];
            out.iter_mut().zip(row).for_each(|(sum, cost)| *sum += cost);
        }
    }

    /// Writes the arc cost of each state of a located node, whose first state adds this `excess`.
    /// The root's counts as zero.
    #[inline(always)]
    pub(crate) fn arc_costs(&self, var: VarId, indices: &[Lanes], excess: Cost, out: &mut [Cost]) {
        let node = &self.nodes[var];
        match node.kind {
            Kind::Choice => self.sum_tables(node, node.arcs, indices, out),
            Kind::Sum => out[0] = self.sent(node, indices) + excess,
            Kind::Blank => out[0] = 0.0,
        }
    }

    /// The messages that a located node looks up, in all.
    #[inline(always)]
    fn sent(&self, node: &Node, indices: &[Lanes]) -> Cost {
        let messages = &self.starts[node.starts.clone()][node.tables..];
        let lanes = (node.key_lanes + node.tables..).zip(messages);
        lanes.fold(0.0, |sum, (lane, start)| {
            sum + self.buckets.costs()[start + index(indices, lane)]
        })
    }

    #[inline(always)]
    fn sum_bucket(&self, node: &Node, indices: &[Lanes], out: &mut [Cost]) {
        self.sum_tables(node, node.tables, indices, out);
        let sent =
            if node.starts.len() == node.tables { least(out) } else { self.sent(node, indices) };
        if sent == Cost::INFINITY {
            return out.fill(Cost::INFINITY);
        }
        out.iter_mut().for_each(|sum| *sum -= sent);
    }
}

/// The mini-buckets whose messages leave the subtree of `var`.
fn leaving<'a>(
    ordered: &Ordered,
    partition: &'a Partition,
    var: VarId,
) -> impl Iterator<Item = usize> + use<'a> {
    let sent = partition.bucket(ordered.subtree(var).start).start..partition.bucket(var).end;
    sent.filter(move |&id| partition.minis[id].scope.get(1).is_none_or(|&to| to > var))
}

#[inline(always)]
fn key(node: &Node, var: VarId, indices: &[Lanes]) -> Option<Key> {
    let word = |lane: usize| if lane < node.key_lanes { u64::from(indices[0].0[lane]) } else { 0 };
    (node.key_lanes > 0).then(|| [(word(0) + var as u64) | word(1) << 32, word(2) | word(3) << 32])
}
