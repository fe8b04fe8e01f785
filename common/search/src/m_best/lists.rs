//! elim-m-opt: bucket elimination in which each table entry is a sorted list of the m least costs.
//!
//! Only costs are stored. A solution is decoded from the top down, by merging its own entries
//! again with a note of where each cost came from.

use std::collections::BinaryHeap;

use aogrid_inference::{Meter, Ticks, View, table_size};
use aogrid_model::{Cost, State, VarId};

use super::ranking::Ranked;
use crate::Ordered;

struct Lists<'a> {
    ordered: &'a Ordered,
    wanted: usize,
    /// The tables on each variable's arcs.
    arcs: Vec<Vec<View<'a>>>,
    /// Per variable, `wanted` costs for each state of its context, padded with infinity.
    messages: Vec<Vec<Cost>>,
}

/// The least sums of an entry from each of two sorted lists, with the places of the two.
fn least_sums(a: &[Cost], b: &[Cost], wanted: usize) -> Vec<Ranked<(usize, usize)>> {
    let sum = |i: usize, j: usize| {
        Some(Ranked(a.get(i)? + b.get(j)?, (i, j))).filter(|sum| sum.0.is_finite())
    };
    let (mut next, mut sums): (BinaryHeap<_>, _) = (sum(0, 0).into_iter().collect(), Vec::new());
    while let Some(Ranked(cost, (i, j))) = next.pop().filter(|_| sums.len() < wanted) {
        next.extend(sum(i, j + 1));
        next.extend(sum(i + 1, 0).filter(|_| j == 0));
        sums.push(Ranked(cost, (i, j)));
    }
    sums
}

impl Lists<'_> {
    fn message(&self, var: VarId, assignment: &[State]) -> &[Cost] {
        let context = self.ordered.tree().context(var).expect("it fits the memory");
        let place =
            |index, &above: &VarId| index * self.ordered.domain(above) + assignment[above] as usize;
        &self.messages[var][context.iter().rev().fold(0, place) * self.wanted..][..self.wanted]
    }

    /// The list under the state that `var` has, after adding each of its children in turn.
    fn stages(&self, var: VarId, assignment: &[State]) -> Vec<Vec<Ranked<(usize, usize)>>> {
        let network = &self.ordered.network;
        let own = network
            .unary
            .get(var)
            .map_or(network.constant, |costs| costs[assignment[var] as usize]);
        let arc = own
            + self.arcs[var]
                .iter()
                .map(|table| table.cost(&network.domains, assignment))
                .sum::<Cost>();
        let mut stages = vec![least_sums(&[arc], &[0.0], 1)];
        for &child in self.ordered.tree().children(var) {
            let so_far: Vec<_> = stages[stages.len() - 1].iter().map(|sum| sum.0).collect();
            stages.push(least_sums(&so_far, self.message(child, assignment), self.wanted));
        }
        stages
    }

    /// A node's list: each cost with its state, and its rank under that state.
    fn merged(&self, var: VarId, assignment: &mut [State]) -> Vec<Ranked<(State, usize)>> {
        let mut merged = Vec::new();
        for state in 0..self.ordered.domain(var) as State {
            assignment[var] = state;
            let sums = self.stages(var, assignment).pop().unwrap_or_default();
            merged.extend(sums.iter().enumerate().map(|(rank, sum)| Ranked(sum.0, (state, rank))));
        }
        merged.sort_by(|a, b| b.cmp(a));
        merged.truncate(self.wanted);
        merged
    }

    fn decode(&self, rank: usize) -> Vec<State> {
        let root = self.ordered.root();
        let (mut assignment, mut stack) =
            (self.ordered.assignment_at(&root), vec![(root.var, rank)]);
        while let Some((var, rank)) = stack.pop() {
            let (state, mut rank) = self.merged(var, &mut assignment)[rank].1;
            assignment[var] = state;
            let stages = self.stages(var, &assignment);
            for (stage, &child) in stages[1..].iter().zip(self.ordered.tree().children(var)).rev() {
                stack.push((child, stage[rank].1.1));
                rank = stage[rank].1.0;
            }
        }
        assignment
    }
}

/// The `wanted` best solutions in order, or all if there are fewer. `None` if the lists do not fit
/// `memory`, or if the meter is stopped.
pub fn eliminate_lists(
    ordered: &Ordered,
    wanted: usize,
    memory: u64,
    meter: &mut Meter,
) -> Option<Vec<(Cost, Vec<State>)>> {
    let (tree, domains) = (ordered.tree(), &ordered.network.domains);
    let entries = tree.log2_message_entries(domains).exp2() * wanted as f64;
    if entries * size_of::<Cost>() as f64 > memory as f64 {
        return None;
    }
    let mut lists =
        Lists { ordered, wanted, arcs: vec![Vec::new(); tree.root() + 1], messages: Vec::new() };
    ordered.network.tables.iter().for_each(|table| lists.arcs[table.scope[0]].push(table.view()));
    let mut assignment = ordered.assignment_at(&ordered.root());
    for var in 0..tree.root() {
        let context = tree.context(var)?;
        let mut message = vec![Cost::INFINITY; table_size(context, domains) * wanted];
        for (mut index, list) in message.chunks_exact_mut(wanted).enumerate() {
            for &above in context {
                (assignment[above], index) =
                    ((index % domains[above]) as State, index / domains[above]);
            }
            list.iter_mut()
                .zip(lists.merged(var, &mut assignment))
                .for_each(|(cost, sum)| *cost = sum.0);
            meter.spend(40 * (wanted * domains[var]) as Ticks);
            if meter.stopped() {
                return None;
            }
        }
        lists.messages.push(message);
    }
    let best = lists.merged(tree.root(), &mut assignment).into_iter().enumerate();
    best.map(|(rank, sum)| (!meter.stopped()).then(|| (sum.0, lists.decode(rank)))).collect()
}
