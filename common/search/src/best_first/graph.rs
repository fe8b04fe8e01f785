//! The explicit graph. Each OR node has a lower bound on its excess and the excess of a solution.
//!
//! Both always hold, but may lag behind the children's: a node that another path has changed is
//! taken up when a walk next passes through its parent, so no list of parents is kept.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use aogrid_inference::{TIE, Ticks};
use aogrid_model::{Cost, State, VarId};

use crate::Subproblem;
use crate::cache::{Entry, Key, hash};
use crate::space::Lanes;

/// A node's place in [`Graph::nodes`].
pub type Place = u32;
pub const TOP: Place = 0;
const NOT_YET: u32 = u32::MAX;
/// Vectors and the map double as they grow, and briefly hold both copies.
const GROWTH_ALLOWANCE: usize = 3;
const LOOK_UP_TICKS: Ticks = 70;

pub struct Node {
    pub lower: Cost,
    pub upper: Cost,
    key: Key,
    /// The state that gives `upper`.
    pub best: State,
    /// Where its states start in [`Graph::arcs`].
    first_arc: u32,
    has_key: bool,
    /// Whether the cache has seen it, so that it may have seen its children too.
    revisited: bool,
}

impl Node {
    /// A node without any solution counts as solved too.
    pub fn is_solved(&self) -> bool {
        self.lower == self.upper
    }

    pub fn is_expanded(&self) -> bool {
        self.first_arc != NOT_YET
    }

    /// Takes up new bounds. Once they tie they are equal, so that sums of them are equal too.
    pub fn narrow(&mut self, lower: Cost, upper: Cost, best: State) {
        if upper < self.upper {
            (self.upper, self.best) = (upper, best);
        }
        let lower = self.lower.max(lower);
        self.lower = if lower >= self.upper - TIE { self.upper } else { lower };
    }
}

/// An AND node.
#[derive(Clone, Copy)]
struct Arc {
    excess: Cost,
    /// Where its children start in [`Graph::children`]. They are made when it is first chosen.
    first_child: u32,
}

/// The state of a node with the least bound.
pub struct Marked {
    pub state: State,
    pub lower: Cost,
    /// The least bound of the other states.
    pub rival: Cost,
}

/// A key with its hash already mixed.
#[derive(PartialEq, Eq)]
struct Hashed(Key);

impl std::hash::Hash for Hashed {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        hasher.write_u64(hash(self.0));
    }
}

pub struct Graph<'a> {
    pub subproblem: Subproblem<'a>,
    pub nodes: Vec<Node>,
    arcs: Vec<Arc>,
    children: Vec<Place>,
    /// The nodes that more than one path can reach.
    merged: HashMap<Hashed, Place, BuildHasherDefault<rustc_hash::FxHasher>>,
    indices: Vec<Lanes>,
    excesses: Vec<Cost>,
    memory: u64,
    pub is_full: bool,
    pub expanded: u64,
    pub ticks: Ticks,
}

impl<'a> Graph<'a> {
    pub fn new(subproblem: Subproblem<'a>, memory: u64) -> Self {
        let mut graph = Self {
            nodes: Vec::new(),
            arcs: Vec::new(),
            children: Vec::new(),
            merged: HashMap::default(),
            indices: subproblem.space.scratch(),
            excesses: Vec::new(),
            memory: memory.min(u64::from(u32::MAX) * 4),
            is_full: false,
            expanded: 0,
            ticks: 0,
            subproblem,
        };
        graph.node_at(graph.subproblem.top, true);
        graph
    }

    #[inline(always)]
    pub fn node(&self, place: Place) -> &Node {
        &self.nodes[place as usize]
    }

    /// Whether the top is solved, or has no solution within the budget.
    pub fn is_closed(&self) -> bool {
        let top = self.node(TOP);
        top.is_solved() || top.lower >= self.subproblem.limit - 2.0 * TIE
    }

    fn bytes(&self) -> usize {
        size_of_val(&self.nodes[..])
            + size_of_val(&self.arcs[..])
            + size_of_val(&self.children[..])
            + size_of::<(Hashed, Place)>() * self.merged.len()
    }

    /// The node that the assignment reaches at `var`, made from the cache if it is new.
    fn node_at(&mut self, var: VarId, parent_revisited: bool) -> Place {
        let Subproblem { space, cache, assignment, .. } = &self.subproblem;
        let (key, next) = (space.locate(var, assignment, &mut self.indices), self.nodes.len());
        let merges = space.nodes[var].merges;
        self.ticks += 30;
        if let Some(key) = key.filter(|_| merges) {
            self.ticks += LOOK_UP_TICKS;
            let place = *self.merged.entry(Hashed(key)).or_insert(next as Place);
            if place != next as Place {
                return place;
            }
        }
        let known = key.filter(|_| merges || parent_revisited).and_then(|key| {
            self.ticks += LOOK_UP_TICKS;
            cache.get(key)
        });
        let Entry { excess, best } = known.unwrap_or(Entry { excess: 0.0, best: None });
        self.nodes.push(Node {
            lower: excess,
            upper: if best.is_some() { excess } else { Cost::INFINITY },
            key: key.unwrap_or_default(),
            best: best.unwrap_or(0),
            first_arc: NOT_YET,
            has_key: key.is_some(),
            revisited: known.is_some() || key.is_none() && parent_revisited,
        });
        next as Place
    }

    /// Gives the node that the assignment reaches its states.
    pub fn expand(&mut self, place: Place, var: VarId) {
        let Subproblem { space, assignment, .. } = &self.subproblem;
        self.nodes[place as usize].first_arc = self.arcs.len() as u32;
        self.excesses.resize(space.nodes[var].domain, 0.0);
        space.locate(var, assignment, &mut self.indices);
        self.ticks += space.nodes[var].ticks
            + space.excesses(var, assignment, &self.indices, &mut self.excesses);
        let first_child = if space.open_children(var).is_empty() { 0 } else { NOT_YET };
        self.arcs.extend(self.excesses.iter().map(|&excess| Arc { excess, first_child }));
        self.expanded += 1;
        self.is_full = (GROWTH_ALLOWANCE * self.bytes()) as u64 > self.memory;
    }

    #[inline(always)]
    fn arc(&self, place: Place, state: State) -> Arc {
        self.arcs[(self.node(place).first_arc + state) as usize]
    }

    /// Assigns a state. Returns whether that has shown children of which something was known.
    pub fn choose(&mut self, place: Place, var: VarId, state: State) -> bool {
        self.subproblem.assignment[var] = state;
        if self.arc(place, state).first_child != NOT_YET {
            return false;
        }
        let Node { first_arc, revisited, .. } = *self.node(place);
        self.arcs[(first_arc + state) as usize].first_child = self.children.len() as u32;
        let mut is_news = false;
        for &child_var in self.subproblem.space.open_children(var) {
            let child = self.node_at(child_var, revisited);
            self.children.push(child);
            is_news |= self.node(child).lower > 0.0 || self.node(child).upper.is_finite();
        }
        is_news
    }

    /// The children of a state that has been chosen, in the order of the space's open children.
    #[inline(always)]
    pub fn children(&self, place: Place, var: VarId, state: State) -> &[Place] {
        let count = self.subproblem.space.open_children(var).len();
        &self.children[self.arc(place, state).first_child as usize..][..count]
    }

    /// The lower and upper bound under one state of an expanded node.
    #[inline(always)]
    pub fn bounds_under(&self, place: Place, var: VarId, state: State) -> (Cost, Cost) {
        let Arc { excess, first_child } = self.arc(place, state);
        if first_child == NOT_YET {
            return (excess, Cost::INFINITY);
        }
        let children = self.children(place, var, state).iter().map(|&child| self.node(child));
        children.fold((excess, excess), |sum, child| (sum.0 + child.lower, sum.1 + child.upper))
    }

    /// Revises an expanded node from its children.
    #[inline(always)]
    pub fn revise(&mut self, place: Place, var: VarId) -> Marked {
        let space = self.subproblem.space;
        let mut marked = Marked { state: 0, lower: Cost::INFINITY, rival: Cost::INFINITY };
        let mut best = (Cost::INFINITY, 0);
        let domain = space.nodes[var].domain;
        for state in 0..domain as State {
            let (lower, upper) = self.bounds_under(place, var, state);
            if lower < marked.lower {
                marked = Marked { state, lower, rival: marked.lower };
            } else if lower < marked.rival {
                marked.rival = lower;
            }
            if upper < best.0 {
                best = (upper, state);
            }
        }
        self.nodes[place as usize].narrow(marked.lower, best.0, best.1);
        self.ticks += (16 + domain * (3 + 2 * space.open_children(var).len())) as Ticks;
        marked
    }

    pub fn leave_trace(&self) {
        // Early nodes are near the top, and worth most.
        let nodes = self.nodes.iter().enumerate().rev();
        for (place, node) in nodes.filter(|(_, node)| node.has_key && node.is_expanded()) {
            let best = (node.is_solved() && node.upper.is_finite()).then_some(node.best);
            let effort = self.nodes.len() / (place + 1) * if best.is_some() { 4 } else { 1 };
            self.subproblem.cache.put(node.key, Entry { excess: node.lower, best }, effort as u64);
        }
    }
}
