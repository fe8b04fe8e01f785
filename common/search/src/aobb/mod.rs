//! AND/OR branch and bound (AOBB), depth first or breadth-rotating (BRAOBB).
//!
//! A variable is on the stack at most once, so each has one preallocated frame, and the "stack" is
//! the set of active frames. Under rotation it branches like the pseudo tree. A budget is passed
//! down, so that pruning is one comparison.
//!
//! A subproblem that its budget cuts short has not been solved. It is cached as a lower bound.

mod solution;
mod split;
mod survey;

use aogrid_inference::{Meter, TIE, Ticks, argmin, least};
use aogrid_model::{Cost, State, VarId};
use multiversion::multiversion;

use crate::cache::{Entry, Key};
use crate::space::Lanes;
use crate::{Cache, Finding, NodeSearch, Space, Subproblem};

/// Under rotation, a subproblem yields to the others after this many nodes.
const ROTATION_NODES: u64 = 1000;
/// A node that only its parent can reach is still cached if it took this many nodes, so that a
/// search that comes back to the parent finds it.
const COSTLY_NODES: u64 = 32;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Status {
    #[default]
    Pending,
    Active,
    Solved,
    /// Shown to have nothing within its budget.
    Refuted,
}

/// An OR node and its current AND child. All costs are excess.
#[derive(Clone, Copy, Default)]
struct Frame {
    status: Status,
    /// Only solutions below this matter: the budget, or the best so far if that is less.
    limit: Cost,
    best: Cost,
    best_state: State,
    /// The least bound of the states that were cut off.
    refuted: Cost,
    /// What the current state adds by itself.
    arc: Cost,
    /// `arc` plus what is counted for each child.
    total: Cost,
    /// The lower bound that the parent's `total` has for this node. Exact once it is solved.
    counted: Cost,
    key: Option<Key>,
    /// The node count when it was entered.
    entered: u64,
    /// The count of taught nodes then.
    taught: u64,
    /// The node count when the longest-waiting subproblem below it last ran.
    waiting_since: u64,
    /// Whether the cache has seen it, so that it may have seen its children too.
    revisited: bool,
    /// The best complete solution that it could give, as of the last survey.
    attainable: Cost,
}

/// A depth-first [`NodeSearch`], which needs no memory but its frames and the cache.
pub struct Aobb<'a> {
    space: &'a Space,
    cache: &'a Cache,
    rotates: bool,
    top: VarId,
    /// The heuristic value of the top node, which turns excess into cost.
    base: Cost,
    frames: Vec<Frame>,
    /// The excess of each state of each active node. Infinite once tried.
    untried: Vec<Cost>,
    assignment: Vec<State>,
    indices: Vec<Lanes>,
    nodes: u64,
    /// The nodes that lessons would save another worker.
    taught: u64,
}

enum Step {
    /// Start this node with this budget.
    Enter(VarId, Cost),
    /// Go on with the current state of this node.
    Continue(VarId),
    /// Move this node to its next state.
    Next(VarId),
    /// Hand this excess to the parent. The frame's status says whether it is exact.
    Return(VarId, Cost),
}

impl NodeSearch for Aobb<'_> {
    fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        let until = meter.spent().saturating_add(ticks);
        while !self.is_finished() && meter.spent() < until {
            let turn = if self.rotates { ROTATION_NODES } else { u64::MAX };
            meter.spend(search(self, until - meter.spent(), self.nodes.saturating_add(turn)));
            if self.rotates {
                meter.spend(self.survey());
            }
        }
    }

    fn tighten(&mut self, budget: Cost) {
        let top = &mut self.frames[self.top];
        top.limit = top.limit.min(budget - self.base);
    }

    fn is_finished(&self) -> bool {
        matches!(self.frames[self.top].status, Status::Solved | Status::Refuted)
    }

    fn bounds(&mut self) -> (Cost, Cost) {
        self.survey();
        (self.base + self.frames[self.top].counted, self.base + self.attainable(self.top))
    }

    fn solution(&mut self, meter: &mut Meter) -> Option<Vec<State>> {
        self.survey();
        self.solution_below(self.top, meter)
    }

    /// The bounds of the unfinished nodes lead a later search to the finished ones below them.
    fn leave_trace(&mut self) {
        self.survey();
        for frame in self.active().into_iter().map(|var| &self.frames[var]) {
            if let Some(key) = frame.key {
                self.cache.store(
                    key,
                    Entry { excess: frame.counted, best: None },
                    self.nodes - frame.entered,
                );
            }
        }
    }

    fn split(&mut self, meter: &mut Meter) -> Vec<Finding> {
        self.top_of_stack(meter)
    }

    fn nodes(&self) -> u64 {
        self.nodes
    }
}

impl<'a> Aobb<'a> {
    /// With `rotates` it is BRAOBB: independent subproblems take turns, so a solution comes early.
    pub fn new(subproblem: Subproblem<'a>, rotates: bool) -> Self {
        let Subproblem { space, cache, top, assignment, base, limit } = subproblem;
        let mut frames = vec![Frame::default(); space.nodes.len()];
        frames[top].limit = limit;
        if base == Cost::INFINITY {
            frames[top].status = Status::Refuted;
        }
        let (untried, indices) = (vec![0.0; space.states()], space.scratch());
        let (nodes, taught) = (0, 0);
        Self {
            space,
            cache,
            rotates,
            top,
            base,
            frames,
            untried,
            assignment,
            indices,
            nodes,
            taught,
        }
    }

    #[inline(always)]
    fn enter(&mut self, var: VarId, budget: Cost, spent: &mut Ticks) -> Step {
        let node = &self.space.nodes[var];
        let key = self.space.locate(var, &self.assignment, &mut self.indices);
        let untried = &mut self.untried[node.first_state..][..node.domain];
        *spent += node.ticks + self.space.excesses(var, &self.assignment, &self.indices, untried);
        self.nodes += 1;
        let floor = least(untried);
        if floor >= budget - TIE {
            self.frames[var].status = Status::Refuted;
            return Step::Return(var, floor.max(budget));
        }

        let may_be_known = node.merges || var == self.top || self.frames[node.parent].revisited;
        let known = key.filter(|_| may_be_known).and_then(|key| self.cache.get(key));
        let frame = &mut self.frames[var];
        match known {
            Some(Entry { excess, best: Some(state) }) => {
                (frame.status, frame.best, frame.best_state) = (Status::Solved, excess, state);
                return Step::Return(var, excess);
            }
            Some(Entry { excess, .. }) if excess >= budget - TIE => {
                frame.status = Status::Refuted;
                return Step::Return(var, excess.max(budget));
            }
            _ => {}
        }
        frame.status = Status::Active;
        (frame.limit, frame.best, frame.refuted) = (budget, Cost::INFINITY, Cost::INFINITY);
        (frame.key, frame.entered, frame.revisited) = (key, self.nodes, known.is_some());
        frame.taught = self.taught;
        Step::Next(var)
    }

    #[inline(always)]
    fn next_state(&mut self, var: VarId) -> Step {
        let node = &self.space.nodes[var];
        let untried = &mut self.untried[node.first_state..][..node.domain];
        let state = argmin(untried);
        let frame = &mut self.frames[var];
        if untried[state] < frame.limit - TIE {
            frame.arc = std::mem::replace(&mut untried[state], Cost::INFINITY);
            frame.total = frame.arc;
            self.assignment[var] = state as State;
            for &child in self.space.open_children(var) {
                let child = &mut self.frames[child];
                (child.status, child.counted, child.waiting_since) =
                    (Status::Pending, 0.0, self.nodes);
            }
            return Step::Continue(var);
        }

        let solved = frame.best <= frame.limit && frame.best < Cost::INFINITY;
        let bound = frame.refuted.min(untried[state]).min(frame.best).max(frame.limit);
        frame.status = if solved { Status::Solved } else { Status::Refuted };
        let nodes = self.nodes - frame.entered;
        if let Some(key) = frame.key
            && (solved || nodes >= if node.merges { 1 } else { COSTLY_NODES })
        {
            let entry = Entry { excess: bound, best: solved.then_some(frame.best_state) };
            self.cache.store(key, entry, nodes);
            // A lesson is worth only what those below it do not save already.
            let untaught = nodes.saturating_sub(self.taught - frame.taught);
            if node.merges && self.cache.note(key, entry, untaught) {
                self.taught += untaught;
            }
        }
        Step::Return(var, bound)
    }

    #[inline(always)]
    fn continue_state(&mut self, var: VarId) -> Step {
        let Frame { total, limit, .. } = self.frames[var];
        if total >= limit - TIE {
            return self.refute_state(var);
        }
        let unsolved = self
            .space
            .open_children(var)
            .iter()
            .filter(|&&c| self.frames[c].status != Status::Solved);
        let Some(&child) = unsolved.min_by_key(|&&child| self.frames[child].waiting_since) else {
            let frame = &mut self.frames[var];
            (frame.best, frame.limit, frame.best_state) = (total, total, self.assignment[var]);
            return Step::Next(var);
        };
        let frame = &mut self.frames[child];
        let budget = limit - total + frame.counted;
        if frame.status == Status::Pending {
            return Step::Enter(child, budget);
        }
        frame.limit = frame.limit.min(budget);
        Step::Continue(child)
    }

    #[inline(always)]
    fn refute_state(&mut self, var: VarId) -> Step {
        let frame = &mut self.frames[var];
        frame.refuted = frame.refuted.min(frame.total.max(frame.limit));
        Step::Next(var)
    }

    #[inline(always)]
    fn hand_up(&mut self, var: VarId, excess: Cost) -> Step {
        let parent = self.space.nodes[var].parent;
        let counted = std::mem::replace(&mut self.frames[var].counted, excess);
        self.frames[parent].total += excess - counted;
        match self.frames[var].status {
            Status::Solved => Step::Continue(parent),
            _ => self.refute_state(parent),
        }
    }
}

/// Resumes from the top, which carries new budgets down, and pauses only before entering a node.
#[multiversion(targets("x86_64+avx2+bmi2+lzcnt"))]
fn search(search: &mut Aobb, ticks: Ticks, last_node: u64) -> Ticks {
    let top = search.top;
    let mut step = match search.frames[top] {
        Frame { status: Status::Pending, limit, .. } => Step::Enter(top, limit),
        _ => Step::Continue(top),
    };
    let mut spent = 0;
    loop {
        step = match step {
            Step::Enter(var, _) if spent >= ticks || search.nodes >= last_node => {
                if search.rotates {
                    search.frames[var].waiting_since = search.nodes;
                }
                return spent;
            }
            Step::Enter(var, budget) => search.enter(var, budget, &mut spent),
            Step::Continue(var) => search.continue_state(var),
            Step::Next(var) => search.next_state(var),
            Step::Return(var, excess) if var == top => {
                search.frames[top].counted = excess;
                return spent;
            }
            Step::Return(var, excess) => search.hand_up(var, excess),
        };
    }
}
