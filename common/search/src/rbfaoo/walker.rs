//! One thread's recursive best-first walk.
//!
//! An OR node gives its best state the threshold min(own, second best + δ), and an AND node passes
//! on its slack. A node returns once its value reaches its threshold. δ only inflates thresholds,
//! never values. Each frame keeps its children's values, so an evicted entry cannot cause a loop.

use aogrid_inference::{TIE, Ticks, argmin, least};
use aogrid_model::{Cost, State, VarId};
use multiversion::multiversion;

use super::crowd::Crowd;
use crate::cache::{Entry, Key};
use crate::space::Lanes;
use crate::{Cache, Space};

/// A node that only its parent can reach is cached if it took this many nodes.
const COSTLY_NODES: u64 = 16;

/// What is known about a subproblem: a lower bound on its excess, or the excess itself.
#[derive(Clone, Copy, Default)]
pub struct Value {
    pub excess: Cost,
    pub solved: bool,
}

#[derive(Clone, Copy, Default)]
struct Frame {
    threshold: Cost,
    /// The threshold of the current state.
    state_threshold: Cost,
    /// The child being searched, as a place in [`Walker::children`].
    child: usize,
    /// Where the values of the first state's children start.
    first_child: usize,
    key: Option<Key>,
    entered: u64,
    /// Whether the cache may have seen its children, even those that no other node can reach.
    revisited: bool,
    /// Its mark among the other threads.
    mark: Option<usize>,
}

#[derive(Clone, Copy)]
enum Step {
    /// Start this node, with a threshold and a known lower bound.
    Enter(VarId, Cost, Cost),
    /// Choose a state of this node.
    Choose(VarId),
    /// Choose a child of its current state.
    Descend(VarId),
    Return(VarId, Value),
    Done(Value),
}

#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// δ.
    pub overestimation: Cost,
    /// With more than one, values are estimates, and no subtree is exact.
    pub weight: f64,
    pub crowd: Option<&'a Crowd>,
}

pub struct Walker {
    top: VarId,
    step: Step,
    frames: Vec<Frame>,
    /// For each state of each active node: what it adds itself, its value, and whether that is exact.
    arcs: Vec<Cost>,
    values: Vec<Cost>,
    solved: Vec<bool>,
    children: Vec<Value>,
    pub assignment: Vec<State>,
    indices: Vec<Lanes>,
    pub nodes: u64,
}

/// What a walk reads.
#[derive(Clone, Copy)]
pub struct Terrain<'a> {
    pub space: &'a Space,
    pub cache: &'a Cache,
    pub settings: Settings<'a>,
    /// The least arc cost of each variable, if the search is weighted.
    pub least_arcs: &'a [Cost],
}

impl Terrain<'_> {
    #[inline(always)]
    fn children(&self, var: VarId) -> &[VarId] {
        if self.settings.weight > 1.0 {
            self.space.ordered.children(var)
        } else {
            self.space.open_children(var)
        }
    }
}

impl Walker {
    pub fn new(space: &Space, assignment: Vec<State>) -> Self {
        let (mut frames, mut children) = (Vec::with_capacity(space.nodes.len()), 0);
        for (var, node) in space.nodes.iter().enumerate() {
            frames.push(Frame { first_child: children, ..Frame::default() });
            children += node.domain * space.ordered.children(var).len();
        }
        Self {
            top: 0,
            step: Step::Done(Value::default()),
            frames,
            arcs: vec![0.0; space.states()],
            values: vec![0.0; space.states()],
            solved: vec![false; space.states()],
            children: vec![Value::default(); children],
            assignment,
            indices: space.scratch(),
            nodes: 0,
        }
    }

    pub fn start(&mut self, top: VarId, threshold: Cost) {
        (self.top, self.step) = (top, Step::Enter(top, threshold, Cost::NEG_INFINITY));
    }

    pub fn result(&self) -> Option<Value> {
        if let Step::Done(value) = self.step { Some(value) } else { None }
    }

    /// Lowers the top node's threshold. Those below it are soon reached anyway.
    pub fn tighten(&mut self, limit: Cost) {
        match &mut self.step {
            Step::Enter(var, threshold, _) if *var == self.top => *threshold = threshold.min(limit),
            _ => self.frames[self.top].threshold = self.frames[self.top].threshold.min(limit),
        }
    }

    /// The lower bound of each active node with its key and effort, from the tip up to the top.
    pub fn bounds<'s>(
        &'s self,
        terrain: Terrain<'s>,
    ) -> impl Iterator<Item = (Cost, Option<Key>, u64)> + 's {
        let mut below =
            if let Step::Enter(var, _, known) = self.step { Some((var, known)) } else { None };
        std::iter::from_fn(move || {
            let (child, bound) = below.filter(|&(var, _)| var != self.top)?;
            let var = terrain.space.nodes[child].parent;
            let (node, frame, state) =
                (&terrain.space.nodes[var], &self.frames[var], self.assignment[var] as usize);
            let total =
                self.total(terrain, var) + (bound - self.children[frame.child].excess).max(0.0);
            let values = self.values[node.first_state..][..node.domain].iter().enumerate();
            let lower = values
                .map(|(at, &value)| if at == state { value.max(total) } else { value })
                .fold(Cost::INFINITY, Cost::min);
            below = Some((var, lower));
            Some((lower, frame.key, self.nodes - frame.entered))
        })
    }

    #[inline(always)]
    fn child_places(&self, terrain: Terrain, var: VarId) -> std::ops::Range<usize> {
        let count = terrain.children(var).len();
        let first = self.frames[var].first_child + self.assignment[var] as usize * count;
        first..first + count
    }

    #[inline(always)]
    fn total(&self, terrain: Terrain, var: VarId) -> Cost {
        let arc = self.arcs[terrain.space.nodes[var].first_state + self.assignment[var] as usize];
        self.children[self.child_places(terrain, var)]
            .iter()
            .fold(arc, |sum, child| sum + child.excess)
    }

    #[inline(always)]
    fn enter(
        &mut self,
        terrain: Terrain,
        var: VarId,
        threshold: Cost,
        mut known: Cost,
        spent: &mut Ticks,
    ) -> Step {
        let Terrain { space, cache, settings, .. } = terrain;
        let node = &space.nodes[var];
        let states = node.first_state..node.first_state + node.domain;
        let key = space.locate(var, &self.assignment, &mut self.indices);
        *spent +=
            space.excesses(var, &self.assignment, &self.indices, &mut self.arcs[states.clone()]);
        self.nodes += 1;
        let weighted = settings.weight > 1.0;
        if weighted {
            // g + w·h changes by w times the excess, less w − 1 times the arc's own cost.
            let first = self.arcs[node.first_state];
            space.arc_costs(var, &self.indices, first, &mut self.values[states.clone()]);
            for (excess, arc) in
                self.arcs[states.clone()].iter_mut().zip(&self.values[states.clone()])
            {
                if excess.is_finite() && node.parent != var {
                    *excess = settings.weight * *excess
                        - (settings.weight - 1.0) * (arc - terrain.least_arcs[var]);
                }
            }
            known = Cost::NEG_INFINITY;
        } else if least(&self.arcs[states.clone()]) >= threshold - TIE {
            return Step::Return(
                var,
                Value { excess: least(&self.arcs[states]).max(threshold), solved: false },
            );
        }
        let may_be_known = node.merges
            || known > 0.0
            || weighted
            || var == self.top
            || self.frames[node.parent].revisited;
        let entry = key.filter(|_| may_be_known).and_then(|key| cache.get(key));
        self.frames[var].revisited =
            entry.is_some() || settings.crowd.is_some() && threshold > settings.overestimation;
        match entry {
            Some(Entry { excess, best: Some(state) }) => {
                self.assignment[var] = state;
                return Step::Return(var, Value { excess, solved: true });
            }
            Some(Entry { excess, .. }) if excess >= threshold - TIE => {
                return Step::Return(var, Value { excess: excess.max(threshold), solved: false });
            }
            Some(Entry { excess, .. }) if !weighted => known = known.max(excess),
            _ => {}
        }

        // A state inherits the node's bound, so that ground already covered is crossed in one step.
        for at in states {
            (self.values[at], self.solved[at]) = (self.arcs[at].max(known), false);
        }
        let frame = &mut self.frames[var];
        self.children[frame.first_child..][..node.domain * terrain.children(var).len()]
            .fill(Value::default());
        (frame.threshold, frame.key, frame.entered, frame.mark) =
            (threshold, key, self.nodes, None);
        Step::Choose(var)
    }

    #[inline(always)]
    fn choose(&mut self, terrain: Terrain, var: VarId) -> Step {
        let node = &terrain.space.nodes[var];
        let Settings { overestimation, crowd, .. } = terrain.settings;
        let (values, solved) = (
            &self.values[node.first_state..][..node.domain],
            &self.solved[node.first_state..][..node.domain],
        );
        let frame = &mut self.frames[var];
        let lower = least(values);
        // Ties favour a solved state.
        let incumbent = (0..node.domain)
            .filter(|&state| solved[state])
            .min_by(|&a, &b| values[a].total_cmp(&values[b]));
        let best = incumbent.filter(|&state| values[state] <= lower + TIE);
        if best.is_some() || lower >= frame.threshold - TIE {
            let excess = best.map_or(lower.max(frame.threshold), |state| values[state]);
            self.assignment[var] = best.unwrap_or(0) as State;
            let nodes = self.nodes - frame.entered;
            if let Some(key) = frame
                .key
                .filter(|_| best.is_some() || nodes >= if node.merges { 1 } else { COSTLY_NODES })
            {
                terrain.cache.put(
                    key,
                    Entry { excess, best: best.map(|state| state as State) },
                    nodes,
                );
            }
            return Step::Return(var, Value { excess, solved: best.is_some() });
        }

        let limit = incumbent.map_or(frame.threshold, |state| frame.threshold.min(values[state]));
        let open = || (0..node.domain).filter(|&state| values[state] < limit - TIE);
        // Virtual values only choose among the states that real ones leave open.
        let crowd = crowd.zip(frame.key).filter(|_| open().nth(1).is_some());
        let seen = |state: usize| {
            values[state] + crowd.map_or(0.0, |(crowd, key)| crowd.penalty(key, state))
        };
        let (mut state, mut first, mut second) = (argmin(values), Cost::INFINITY, Cost::INFINITY);
        for other in open() {
            let value = seen(other);
            if value < first {
                (state, first, second) = (other, value, first);
            } else {
                second = second.min(value);
            }
        }
        frame.mark = crowd.map(|(crowd, key)| crowd.enter(key, state));
        frame.state_threshold = limit.min(second + overestimation);
        self.assignment[var] = state as State;
        Step::Descend(var)
    }

    #[inline(always)]
    fn descend(&mut self, terrain: Terrain, var: VarId, reached: bool) -> Step {
        let (places, total) = (self.child_places(terrain, var), self.total(terrain, var));
        let at = terrain.space.nodes[var].first_state + self.assignment[var] as usize;
        let unsolved = self.children[places.clone()].iter().position(|child| !child.solved);
        let frame = &mut self.frames[var];
        match unsolved {
            Some(child) if !reached && total < frame.state_threshold - TIE => {
                frame.child = places.start + child;
                let known = self.children[frame.child].excess;
                // What the state has inherited beyond its children's values is owed by a lone child.
                let owed = if child + 1 == places.len() {
                    (self.values[at] - total).max(0.0)
                } else {
                    0.0
                };
                return Step::Enter(
                    terrain.children(var)[child],
                    frame.state_threshold - total + known,
                    known + owed,
                );
            }
            Some(_) => self.values[at] = total.max(frame.state_threshold),
            None => (self.values[at], self.solved[at]) = (total, true),
        }
        if let Some((crowd, mark)) = terrain.settings.crowd.zip(frame.mark.take()) {
            crowd.leave(mark);
        }
        Step::Choose(var)
    }
}

/// Walks until it is done or has spent `ticks`, and pauses only before entering a node.
#[multiversion(targets("x86_64+avx2+bmi2+lzcnt"))]
pub fn walk(walker: &mut Walker, terrain: Terrain, ticks: Ticks) -> Ticks {
    let (mut step, mut spent) = (walker.step, 0);
    loop {
        step = match step {
            Step::Enter(var, threshold, known) if spent < ticks => {
                spent += terrain.space.nodes[var].ticks + 25;
                walker.enter(terrain, var, threshold, known, &mut spent)
            }
            Step::Enter(..) | Step::Done(_) => break,
            Step::Choose(var) => walker.choose(terrain, var),
            Step::Descend(var) => walker.descend(terrain, var, false),
            Step::Return(var, value) if var == walker.top => Step::Done(value),
            Step::Return(var, value) => {
                let parent = terrain.space.nodes[var].parent;
                walker.children[walker.frames[parent].child] = value;
                walker.descend(terrain, parent, !value.solved)
            }
        };
    }
    walker.step = step;
    spent
}
