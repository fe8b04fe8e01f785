//! Laying out each node's key and table look-ups, once for a heuristic.

use std::sync::Arc;

use aogrid_inference::minibucket::{MiniBuckets, Partition, Source};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, VarId};

use super::{KEY_LANES, Kind, LANES, Lanes, Node, Space, leaving};
use crate::Ordered;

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
        let passing = if partition.is_exact() { 0 } else { 2 * partition.largest_entries() };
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
