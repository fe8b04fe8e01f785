//! The best solution that the explicit graph holds.

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State, VarId};

use super::graph::{Graph, Place, TOP};
use crate::Subproblem;

impl Graph<'_> {
    /// Its nodes, parents first. Those that were solved from the cache end it.
    fn solution_tree(&self) -> Vec<(Place, VarId)> {
        let top = self.node(TOP).upper.is_finite().then_some((TOP, self.subproblem.top));
        let (mut tree, mut next) = (Vec::from_iter(top), 0);
        while let Some(&(place, var)) = tree.get(next) {
            if self.node(place).is_expanded() {
                let children = self.children(place, var, self.node(place).best).iter().copied();
                tree.extend(children.zip(self.subproblem.space.open_children(var).iter().copied()));
            }
            next += 1;
        }
        tree
    }

    /// The bounds of the top as costs. The upper one is just what [`Self::solution`] costs.
    pub fn bounds(&mut self) -> (Cost, Cost) {
        for (place, var) in self.solution_tree().into_iter().rev() {
            if self.node(place).is_expanded() {
                let best = self.node(place).best;
                let (_, upper) = self.bounds_under(place, var, best);
                self.nodes[place as usize].narrow(0.0, upper, best);
            }
        }
        let (base, top) = (self.subproblem.base, self.node(TOP));
        (base + top.lower, base + top.upper)
    }

    pub fn solution(&self, meter: &mut Meter) -> Option<Vec<State>> {
        let tree = Some(self.solution_tree()).filter(|tree| !tree.is_empty())?;
        let mut tracer = self.subproblem.clone();
        for (place, var) in tree {
            let node = self.node(place);
            match node.is_expanded() {
                true => assign(&mut tracer, var, node.best),
                false => follow_cache(&mut tracer, var, node.upper, meter)?,
            }
        }
        let subtree = tracer.space.ordered.subtree(self.subproblem.top);
        meter.spend(100 * subtree.len() as Ticks);
        Some(tracer.assignment[subtree].to_vec())
    }
}

/// Sets a state, and the subtrees below it that need no search.
fn assign(tracer: &mut Subproblem, var: VarId, state: State) {
    let space = tracer.space;
    tracer.assignment[var] = state;
    for &child in space.ordered.children(var).iter().filter(|&&child| space.is_exact(child)) {
        space.assign_greedily(child, &mut tracer.assignment);
    }
}

/// Assigns the subtree of a solved node, and searches again where an entry has been evicted.
fn follow_cache(
    tracer: &mut Subproblem,
    top: VarId,
    excess: Cost,
    meter: &mut Meter,
) -> Option<()> {
    let space = tracer.space;
    let (mut stack, mut indices) = (vec![(top, excess)], space.scratch());
    while let Some((var, at_most)) = stack.pop() {
        let key = space.locate(var, &tracer.assignment, &mut indices);
        let entry = key.and_then(|key| tracer.cache.get(key));
        if let Some((excess, state)) = entry.and_then(|entry| Some((entry.excess, entry.best?))) {
            assign(tracer, var, state);
            stack.extend(space.open_children(var).iter().map(|&child| (child, excess)));
        } else {
            tracer.top = var;
            let states = tracer.trace(at_most, meter)?;
            tracer.assignment[space.ordered.subtree(var)].copy_from_slice(&states);
        }
    }
    Some(())
}
