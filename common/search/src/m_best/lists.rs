//! elim-m-opt: bucket elimination in which each table entry is a sorted list of its least costs.
//!
//! Ordinary elimination gives the head of every list. Few entries have any part in the m best
//! solutions, so the rest of a list is merged from its children's lists only as far as it is read.

use std::collections::{BinaryHeap, HashMap};

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use super::ranking::Ranked;
use crate::{NodeId, Space};

/// A solution of a node: its state, and its place in the list of each child.
#[derive(Clone)]
struct Choice {
    state: State,
    ranks: Vec<usize>,
}

/// The costs are excess, so every list starts at zero.
struct List {
    node: NodeId,
    sorted: Vec<Ranked<Choice>>,
    candidates: BinaryHeap<Ranked<Choice>>,
    /// Whether the successors of the last choice are among the candidates.
    merged: bool,
}

impl List {
    /// Whether this place is filled, or never will be.
    fn is_settled(&self, rank: usize) -> bool {
        rank < self.sorted.len() || (self.merged && self.candidates.is_empty())
    }
}

/// The solutions of a space in the order of their costs, found as they are asked for.
pub struct SortedLists<'a> {
    space: &'a Space,
    /// The root's first.
    lists: Vec<List>,
    places: HashMap<NodeId, usize>,
    assignment: Vec<State>,
}

impl<'a> SortedLists<'a> {
    /// The heuristic of `space` must be exact.
    pub fn new(space: &'a Space) -> Self {
        let root = space.ordered.root();
        let assignment = space.ordered.assignment_at(&root);
        let mut lists = Self { space, lists: Vec::new(), places: HashMap::new(), assignment };
        lists.list_at(root);
        lists
    }

    /// The list of a node that the assignment reaches.
    fn list_at(&mut self, node: NodeId) -> usize {
        let (space, var) = (self.space, node.var);
        *self.places.entry(node).or_insert_with_key(|node| {
            let (mut indices, mut excesses) = (space.scratch(), vec![0.0; space.nodes[var].domain]);
            space.locate(var, &self.assignment, &mut indices);
            space.excesses(var, &self.assignment, &indices, &mut excesses);
            let ranks = vec![0; space.ordered.children(var).len()];
            let possible = (0..).zip(excesses).filter(|(_, excess)| excess.is_finite());
            let head = |(state, excess)| Ranked(excess, Choice { state, ranks: ranks.clone() });
            let mut candidates: BinaryHeap<_> = possible.map(head).collect();
            let sorted = candidates.pop().into_iter().collect();
            self.lists.push(List { node: node.clone(), sorted, candidates, merged: false });
            self.lists.len() - 1
        })
    }

    /// The lists of a node's children under this state, which is put into the assignment.
    fn children(&mut self, list: usize, state: State) -> Vec<usize> {
        let (ordered, node) = (&*self.space.ordered, &self.lists[list].node);
        ordered.lead_to(node, &mut self.assignment);
        self.assignment[node.var] = state;
        let children = ordered.children(node.var);
        children.iter().map(|&child| self.list_at(ordered.node(child, &self.assignment))).collect()
    }

    /// Fills the root's list up to this place, if there are that many solutions.
    fn settle(&mut self, rank: usize, meter: &mut Meter) {
        let mut wanted = vec![(0, rank)];
        while let Some(&(list, rank)) = wanted.last() {
            meter.spend(500);
            let own = &mut self.lists[list];
            if own.is_settled(rank) {
                wanted.pop();
                continue;
            } else if std::mem::take(&mut own.merged) {
                own.sorted.extend(own.candidates.pop());
                continue;
            }
            let Ranked(excess, last) = own.sorted.last().expect("a reachable node has a solution");
            let (excess, last) = (*excess, last.clone());
            // Advancing only from the last child that has advanced reaches each choice once.
            let first = last.ranks.iter().rposition(|&rank| rank > 0).unwrap_or(0);
            let children = self.children(list, last.state);
            let next = (first..children.len()).map(|at| (children[at], last.ranks[at] + 1));
            let waiting = wanted.len();
            wanted
                .extend(next.clone().filter(|&(child, rank)| !self.lists[child].is_settled(rank)));
            if wanted.len() > waiting {
                continue;
            }
            for (at, (child, rank)) in (first..).zip(next) {
                if let Some([before, after]) = self.lists[child].sorted.get(rank - 1..=rank) {
                    let mut successor = Ranked(excess + (after.0 - before.0), last.clone());
                    successor.1.ranks[at] = rank;
                    self.lists[list].candidates.push(successor);
                }
            }
            self.lists[list].merged = true;
        }
    }

    /// The solution at this place of the order, from zero, unless there are fewer.
    pub fn solution(&mut self, rank: usize, meter: &mut Meter) -> Option<(Cost, Vec<State>)> {
        self.settle(rank, meter);
        let cost = self.space.bound() + self.lists[0].sorted.get(rank)?.0;
        let mut stack = vec![(0, rank)];
        while let Some((list, rank)) = stack.pop() {
            let Choice { state, ranks } = self.lists[list].sorted[rank].1.clone();
            stack.extend(self.children(list, state).into_iter().zip(ranks));
        }
        meter.spend(200 * self.assignment.len() as Ticks);
        Some((cost, self.assignment.clone()))
    }
}
