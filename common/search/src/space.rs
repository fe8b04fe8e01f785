//! The search space: each node's children, costs and cache key under a mini-bucket heuristic.
//!
//! Searches work in *excess*, the cost of a subproblem beyond its heuristic value. Choosing a state
//! adds an excess of zero or more, which needs only the tables of that variable's bucket, and every
//! unexplored subproblem starts at zero. Where no bucket below is split, it stays zero, so such
//! subtrees are never searched.
//!
//! The excess of a sum is what it costs beyond the messages that leave it.

use std::ops::Range;
use std::sync::Arc;

use aogrid_inference::minibucket::{MiniBuckets, Partition, Source};
use aogrid_inference::{Meter, Ticks, View, argmin, least};
use aogrid_model::{Cost, State, VarId};

use crate::cache::Key;
use crate::{Finding, Ordered, Sums};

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

/// A lane's weight for one variable.
type Term = (usize, VarId, u32);

impl Space {
    pub fn new(ordered: Arc<Ordered>, buckets: MiniBuckets, meter: &mut Meter) -> Self {
        let mut space = Self {
            ordered: ordered.clone(),
            buckets,
            nodes: Vec::new(),
            open_children: Vec::new(),
            chunks: Vec::new(),
            row_vars: Vec::new(),
            rows: Vec::new(),
            starts: Vec::new(),
            widest_node: 1,
            sums: None,
        };
        let mut terms = Vec::new();
        let mut row_of = vec![usize::MAX; ordered.network.variables()];
        for var in 0..=ordered.network.variables() {
            space.add_node(&ordered, var, &mut terms, &mut row_of);
            meter.spend(100 + 8 * terms.len() as Ticks);
        }
        space
    }

    /// About how much memory a space on this partition takes, at its peak while being built.
    pub fn bytes_for(ordered: &Ordered, partition: &Partition) -> u64 {
        let largest = partition.minis.iter().map(|mini| mini.entries).max().unwrap_or(0);
        let passing = if partition.is_exact() { 0 } else { 2 * largest };
        let rows: usize = partition.minis.iter().map(|mini| 16 + 4 * mini.scope.len()).sum();
        let costs = ordered.network.entries() + partition.stored + passing;
        (costs * size_of::<Cost>() + rows * size_of::<Lanes>()) as u64
    }

    fn add_node(
        &mut self,
        ordered: &Ordered,
        var: VarId,
        terms: &mut Vec<Term>,
        row_of: &mut [usize],
    ) {
        let (network, tree, partition) =
            (&ordered.network, ordered.tree(), &self.buckets.partition);
        let is_root = var == tree.root();
        let kind = match is_root || ordered.is_summed(var) {
            false => Kind::Choice,
            true if ordered.is_sum(var) => Kind::Sum,
            true => Kind::Blank,
        };
        let exact = (is_root || partition.bucket(var).len() == 1)
            && tree.children(var).iter().all(|&child| self.nodes[child].exact);
        let first_child = self.open_children.len();
        self.open_children.extend(ordered.children(var).iter().filter(|&&c| !self.nodes[c].exact));

        terms.clear();
        let is_searched = !exact && (kind != Kind::Blank || is_root);
        let key_lanes = if is_searched { key_terms(ordered, var, terms) } else { 0 };
        let bucket = if kind == Kind::Choice { partition.bucket(var) } else { 0..0 };
        let inputs = partition.minis[bucket.clone()].iter().flat_map(|mini| &mini.inputs).copied();
        let arcs = inputs.clone().filter(|source| matches!(source, Source::Table(_)));
        let inputs =
            arcs.clone().chain(inputs.filter(|source| matches!(source, Source::Message(_))));
        let arcs = arcs.count();
        let tables = inputs.clone().count();
        // A bucket that is whole sends its own minimum, which needs no look-up.
        let sent = bucket.clone().filter(|_| bucket.len() > 1);
        let leaving = (kind == Kind::Sum).then(|| leaving(ordered, partition, var));
        let sent = sent.chain(leaving.into_iter().flatten()).map(Source::Message);
        let first_start = self.starts.len();
        for (lane, source) in (key_lanes..).zip(inputs.chain(sent)) {
            self.starts.push(self.buckets.place(source).start);
            let mut stride = 1;
            for &other in partition.scope(network, source) {
                if other != var {
                    terms.push((lane, other, stride as u32));
                }
                stride *= network.domains[other];
            }
        }

        let (first_chunk, first_row) = (self.chunks.len(), self.rows.len());
        let lookups = self.starts.len() - first_start;
        let mut terms = terms.iter().peekable();
        for chunk in 0..(key_lanes + lookups).div_ceil(LANES) {
            let first = self.rows.len();
            while let Some(&(lane, other, weight)) = terms.next_if(|term| term.0 / LANES == chunk) {
                if !(first..self.rows.len()).contains(&row_of[other]) {
                    row_of[other] = self.rows.len();
                    self.rows.push(Lanes::default());
                    self.row_vars.push(other as u32);
                }
                self.rows[row_of[other]].0[lane % LANES] = weight;
            }
            self.chunks.push(first..self.rows.len());
        }
        self.widest_node = self.widest_node.max(self.chunks.len() - first_chunk);

        let domain = ordered.domain(var);
        let context_len = |var| tree.context(var).map_or(0, <[_]>::len);
        self.nodes.push(Node {
            kind,
            parent: tree.parent(var),
            domain,
            first_state: self.nodes.last().map_or(0, |last| last.first_state + last.domain),
            children: first_child..self.open_children.len(),
            chunks: first_chunk..self.chunks.len(),
            starts: first_start..self.starts.len(),
            tables,
            arcs,
            unary: if is_root { 0 } else { self.buckets.place(Source::Unary(var)).start },
            key_lanes,
            merges: context_len(var) <= context_len(tree.parent(var)),
            exact,
            ticks: (if kind == Kind::Blank { 8 } else { 28 }
                + (self.rows.len() - first_row) / 2
                + lookups * (3 + domain / 4)
                + domain) as Ticks,
        });
    }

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

    /// The heuristic value of the node at `var`: the messages that leave its subtree.
    /// This is slow, and turns costs into excess only at the edge of a search.
    pub(crate) fn heuristic(&self, var: VarId, assignment: &[State]) -> Cost {
        let (network, partition) = (&self.ordered.network, self.partition());
        if var == network.variables() {
            return self.bound();
        }
        let sent = leaving(&self.ordered, partition, var).map(|id| self.view(Source::Message(id)));
        sent.map(|view| view.cost(&network.domains, assignment)).sum()
    }

    /// The cost of the sums among these variables.
    pub fn sums_of(&self, vars: Range<VarId>, assignment: &[State]) -> Cost {
        let mut indices = self.scratch();
        let cost = |var| {
            self.locate(var, assignment, &mut indices);
            self.sent(&self.nodes[var], &indices) + self.sum_excess(var, assignment, &indices).0
        };
        vars.filter(|&var| self.nodes[var].kind == Kind::Sum).map(cost).sum()
    }

    /// The cost of the arcs of these variables, and of their sums.
    pub fn cost_of(&self, vars: Range<VarId>, assignment: &[State]) -> Cost {
        self.ordered.arc_costs(vars.clone(), assignment) + self.sums_of(vars, assignment)
    }

    /// Fills in what the sums below a finding's solution cost.
    pub fn price(&self, finding: &mut Finding) {
        if let Some(states) = finding.solution.as_ref().filter(|_| self.ordered.network.has_sums())
        {
            let subtree = self.ordered.subtree(finding.node.var);
            let mut assignment = self.ordered.assignment_at(&finding.node);
            assignment[subtree.clone()].copy_from_slice(states);
            finding.sums = self.sums_of(subtree, &assignment);
        }
    }

    /// For each variable, and then the root, a cost that none of its arcs is below.
    pub(crate) fn least_arc_costs(&self) -> Vec<Cost> {
        let (network, partition) = (&self.ordered.network, self.partition());
        let floor = |source| least(self.view(source).costs);
        let own = |var: VarId| match self.nodes[var].kind {
            Kind::Choice => {
                let inputs = partition.minis[partition.bucket(var)].iter().flat_map(|m| &m.inputs);
                let arcs = inputs.copied().filter(|source| !matches!(source, Source::Message(_)));
                arcs.map(floor).sum()
            }
            Kind::Sum => {
                leaving(&self.ordered, partition, var).map(Source::Message).map(floor).sum()
            }
            Kind::Blank => 0.0,
        };
        (0..network.variables()).map(own).chain([network.constant]).collect()
    }

    /// What the heuristic alone says about a node: a bound, and a solution where it is exact.
    /// That solution is left in `assignment`.
    pub fn finding(&self, var: VarId, assignment: &mut [State]) -> Finding {
        let lower = self.heuristic(var, assignment);
        let solution = (self.is_exact(var) && lower.is_finite()).then(|| {
            self.assign_greedily(var, assignment);
            assignment[self.ordered.subtree(var)].to_vec()
        });
        Finding { solution, ..Finding::at_least(self.ordered.node(var, assignment), lower) }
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

    /// Gives the summed variables the states that the heuristic finds likeliest.
    pub fn complete(&self, assignment: &mut [State]) {
        let (network, partition) = (&self.ordered.network, self.partition());
        for var in (0..network.variables()).rev().filter(|&var| network.summed[var]) {
            let inputs =
                partition.minis[partition.bucket(var)].iter().flat_map(|mini| &mini.inputs);
            let cost = |state: usize| -> Cost {
                assignment[var] = state as State;
                let entry = |&source: &Source| self.view(source).cost(&network.domains, assignment);
                inputs.clone().map(entry).sum()
            };
            let costs: Vec<_> = (0..network.domains[var]).map(cost).collect();
            assignment[var] = argmin(&costs) as State;
        }
    }

    fn view(&self, source: Source) -> View<'_> {
        self.buckets.view(&self.ordered.network, source)
    }

    /// Gives every variable of a subtree the state that the heuristic prefers.
    pub(crate) fn assign_greedily(&self, top: VarId, assignment: &mut [State]) {
        let (mut indices, mut excesses) = (self.scratch(), Vec::new());
        for var in self.ordered.subtree(top).rev() {
            excesses.resize(self.nodes[var].domain, 0.0);
            self.locate(var, assignment, &mut indices);
            self.excesses(var, assignment, &indices, &mut excesses);
            assignment[var] = argmin(&excesses) as State;
        }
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

/// Packs the context of `var` exactly, in mixed radix, with room for `var` itself in the first
/// lane. Returns the number of lanes, or zero if it does not fit.
fn key_terms(ordered: &Ordered, var: VarId, terms: &mut Vec<Term>) -> usize {
    let Some(context) = ordered.tree().context(var) else { return 0 };
    let (mut lane, mut weight) = (0, ordered.network.variables() as u64 + 1);
    for &other in context {
        let domain = ordered.domain(other) as u64;
        if weight * domain > u64::from(u32::MAX) {
            (lane, weight) = (lane + 1, 1);
        }
        terms.push((lane, other, weight as u32));
        weight *= domain;
    }
    if lane >= KEY_LANES {
        terms.clear();
        return 0;
    }
    lane + 1
}
