//! Best-first AND/OR search (AOBF, or AO*) on an explicit context-minimal graph.
//!
//! It expands a tip of the best partial solution tree, and revises values up the path that led
//! there. A node that another path has changed is revised when the search next passes through its
//! parent, so no list of parents is kept. When the graph fills its memory, its values go into the
//! cache and AOBB goes on from them.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use aogrid_inference::{Meter, TIE, Ticks};
use aogrid_model::{Cost, State, VarId};

use crate::aobb::Aobb;
use crate::cache::{Entry, Key, hash};
use crate::space::Lanes;
use crate::{Finding, NodeSearch, Subproblem};

const UNEXPANDED: u32 = u32::MAX;
/// Vectors and the map double as they grow, and briefly hold both copies.
const GROWTH_ALLOWANCE: usize = 3;

/// An OR node.
struct Node {
    /// A lower bound on its excess, or the excess if `best` is set.
    value: Cost,
    key: Option<Key>,
    best: Option<State>,
    /// Where its states start in [`Aobf::arcs`], and their children in [`Aobf::children`].
    first_arc: u32,
    first_child: u32,
}

/// A key with its hash already mixed.
#[derive(PartialEq, Eq)]
struct Hashed(Key);

impl std::hash::Hash for Hashed {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(hash(self.0));
    }
}

pub struct Aobf<'a> {
    subproblem: Subproblem<'a>,
    nodes: Vec<Node>,
    arcs: Vec<Cost>,
    children: Vec<u32>,
    places: HashMap<Hashed, u32, BuildHasherDefault<rustc_hash::FxHasher>>,
    /// From the top to the node being looked at, with their variables.
    path: Vec<(u32, VarId)>,
    indices: Vec<Lanes>,
    memory: u64,
    expanded: u64,
    depth_first: Option<Aobb<'a>>,
}

impl<'a> Aobf<'a> {
    /// The graph takes at most `memory` bytes.
    pub fn new(subproblem: Subproblem<'a>, memory: u64) -> Self {
        let mut search = Self {
            nodes: Vec::new(),
            arcs: Vec::new(),
            children: Vec::new(),
            places: HashMap::default(),
            path: vec![(0, subproblem.top)],
            indices: subproblem.space.scratch(),
            memory: memory.min(u64::from(u32::MAX) * 4),
            expanded: 0,
            depth_first: None,
            subproblem,
        };
        search.node_at(search.subproblem.top);
        search
    }

    fn is_full(&self) -> bool {
        let per_node = size_of::<Node>() + size_of::<(Hashed, u32)>();
        let bytes = per_node * self.nodes.len()
            + size_of_val(&self.arcs[..])
            + size_of_val(&self.children[..]);
        (GROWTH_ALLOWANCE * bytes) as u64 > self.memory
    }

    /// The node that the assignment reaches at `var`, made from the cache if it is new.
    fn node_at(&mut self, var: VarId) -> u32 {
        let Subproblem { space, cache, assignment, .. } = &self.subproblem;
        let (key, next) =
            (space.locate(var, assignment, &mut self.indices), self.nodes.len() as u32);
        let place = key.map_or(next, |key| *self.places.entry(Hashed(key)).or_insert(next));
        if place == next {
            let Entry { excess, best } =
                key.and_then(|key| cache.get(key)).unwrap_or(Entry { excess: 0.0, best: None });
            self.nodes.push(Node {
                value: excess,
                key,
                best,
                first_arc: UNEXPANDED,
                first_child: 0,
            });
        }
        place
    }

    fn expand(&mut self, place: usize, var: VarId) -> Ticks {
        let space = self.subproblem.space;
        let (first_arc, domain) = (self.arcs.len(), space.nodes[var].domain);
        (self.nodes[place].first_arc, self.nodes[place].first_child) =
            (first_arc as u32, self.children.len() as u32);
        self.arcs.resize(first_arc + domain, 0.0);
        space.locate(var, &self.subproblem.assignment, &mut self.indices);
        let arcs = &mut self.arcs[first_arc..];
        let mut ticks = space.nodes[var].ticks
            + space.excesses(var, &self.subproblem.assignment, &self.indices, arcs);
        for state in 0..domain {
            self.subproblem.assignment[var] = state as State;
            // A state that is over the whole budget is never chosen, so it needs no children.
            let viable = self.arcs[first_arc + state] < self.subproblem.limit - TIE;
            for &child in space.open_children(var) {
                let child = if viable { self.node_at(child) } else { UNEXPANDED };
                self.children.push(child);
                ticks += if viable { 120 } else { 0 };
            }
        }
        self.expanded += 1;
        ticks
    }

    /// Revises a node from its children. Returns its best state's first unsolved child, unless
    /// the node has changed.
    fn revise(&mut self, place: usize, var: VarId) -> Option<(u32, VarId)> {
        let space = self.subproblem.space;
        let (child_vars, node) = (space.open_children(var), &self.nodes[place]);
        let mut best = (Cost::INFINITY, 0, Some(0));
        for (state, &arc) in
            self.arcs[node.first_arc as usize..][..space.nodes[var].domain].iter().enumerate()
        {
            let children = &self.children[node.first_child as usize + state * child_vars.len()..]
                [..child_vars.len()];
            let (mut total, mut unsolved) = (arc, None);
            for (at, &child) in children.iter().enumerate().rev() {
                let child = self.nodes.get(child as usize);
                total += child.map_or(0.0, |child| child.value);
                unsolved = if child.is_some_and(|child| child.best.is_some()) {
                    unsolved
                } else {
                    Some(at)
                };
            }
            // Ties favour a solved state.
            let margin = match (unsolved, best.2) {
                (None, Some(_)) => TIE,
                (Some(_), None) => -TIE,
                _ => 0.0,
            };
            if total < best.0 + margin {
                best = (total, state, unsolved);
            }
        }

        let (total, state, unsolved) = best;
        let node = &mut self.nodes[place];
        let changed = total > node.value + TIE || unsolved.is_none();
        node.value = if unsolved.is_none() { total } else { node.value.max(total) };
        node.best = unsolved.is_none().then_some(state as State);
        self.subproblem.assignment[var] = state as State;
        let at = unsolved.filter(|_| !changed && total < self.subproblem.limit - TIE)?;
        Some((
            self.children[node.first_child as usize + state * child_vars.len() + at],
            child_vars[at],
        ))
    }

    fn go_depth_first(&mut self) {
        self.leave_trace();
        self.nodes.truncate(1);
        self.nodes.shrink_to_fit();
        (self.arcs, self.children, self.places) = Default::default();
        self.depth_first = Some(Aobb::new(self.subproblem.clone(), true));
    }
}

impl NodeSearch for Aobf<'_> {
    fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        if let Some(search) = &mut self.depth_first {
            return search.run(ticks, meter);
        }
        let mut spent = 0;
        while spent < ticks && !self.is_finished() {
            let (place, var) = self.path[self.path.len() - 1];
            if self.nodes[place as usize].first_arc == UNEXPANDED {
                if self.is_full() {
                    self.go_depth_first();
                    break;
                }
                spent += self.expand(place as usize, var);
            }
            spent += 25;
            match self.revise(place as usize, var) {
                Some(child) => self.path.push(child),
                None if self.path.len() > 1 => drop(self.path.pop()),
                None => {}
            }
        }
        meter.spend(spent);
    }

    fn tighten(&mut self, budget: Cost) {
        self.subproblem.tighten(budget);
        self.depth_first.iter_mut().for_each(|search| search.tighten(budget));
    }

    fn is_finished(&self) -> bool {
        let top = &self.nodes[0];
        let closed = top.best.is_some() || top.value >= self.subproblem.limit - 2.0 * TIE;
        self.depth_first.as_ref().map_or(closed, Aobb::is_finished)
    }

    fn bounds(&mut self) -> (Cost, Cost) {
        let cost = self.subproblem.base + self.nodes[0].value;
        let own = (cost, if self.nodes[0].best.is_some() { cost } else { Cost::INFINITY });
        self.depth_first
            .as_mut()
            .map(Aobb::bounds)
            .map_or(own, |(lower, upper)| (lower.max(cost), upper))
    }

    fn solution(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        if let Some(search) = &mut self.depth_first {
            return search.solution(meter);
        }
        self.nodes[0].best?;
        self.leave_trace();
        self.subproblem.trace(self.nodes[0].value, meter)
    }

    fn leave_trace(&mut self) {
        if let Some(search) = &mut self.depth_first {
            return search.leave_trace();
        }
        // Early nodes are near the top, and worth most.
        for (age, node) in
            self.nodes.iter().rev().enumerate().filter(|(_, node)| node.first_arc != UNEXPANDED)
        {
            let effort = if node.best.is_some() {
                self.nodes.len()
            } else {
                self.nodes.len() / (self.nodes.len() - age)
            };
            let entry = Entry { excess: node.value, best: node.best };
            node.key
                .into_iter()
                .for_each(|key| self.subproblem.cache.put(key, entry, effort as u64));
        }
    }

    fn split(&mut self, meter: &mut Meter) -> Vec<Finding> {
        let (lower, _) = self.bounds();
        match &mut self.depth_first {
            Some(search) => search.split(meter),
            None => self.subproblem.split_by_cache(lower, None, meter),
        }
    }

    fn nodes(&self) -> u64 {
        self.expanded + self.depth_first.as_ref().map_or(0, Aobb::nodes)
    }
}
