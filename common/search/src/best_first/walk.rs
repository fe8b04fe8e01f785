//! The two ways to grow the graph: best first, and by a dive to a solution.
//!
//! Each node on the path knows the bound at which an ancestor would change its mind. Below that,
//! the ancestors need no revising, so a step takes constant time however deep it is.

use aogrid_inference::{TIE, Ticks};
use aogrid_model::{Cost, State, VarId};

use super::graph::{Graph, Marked, Place, TOP};

const PAUSE_TICKS_PER_FRAME: Ticks = 100;

#[derive(Clone, Copy)]
pub enum Stage {
    /// Expands tips of the best partial solution tree, until it has used up either quota.
    BestFirst { expansions: u64, ticks: Ticks },
    /// Completes one solution tree, unless its bound reaches the incumbent.
    Dive(Marking, Retry),
}

/// Which state a dive takes.
#[derive(Clone, Copy)]
pub enum Marking {
    /// The one with the least bound.
    Best,
    /// That one if it has no solution yet. Otherwise the one with the best solution, among those
    /// that may still improve on the incumbent.
    Feasible,
}

/// When a dive tries another state after a dead end.
#[derive(Clone, Copy)]
pub enum Retry {
    /// This often in all.
    Times(u64),
    /// At the deepest node that is still in the best partial solution tree.
    WhileMarked,
}

#[derive(Clone, Copy)]
struct Frame {
    place: Place,
    var: VarId,
    /// Its lower bound on entry. It is not left for its bound until that has risen, so that
    /// rounding cannot stall the walk.
    entered: Cost,
    /// At this bound it cannot improve on the incumbent.
    limit: Cost,
    /// Above this bound it is no longer in the best partial solution tree.
    threshold: Cost,
    branch: Option<Branch>,
}

/// The state that a frame has taken.
#[derive(Clone, Copy)]
struct Branch {
    state: State,
    lower: Cost,
    rival: Cost,
    next_child: usize,
}

pub struct Walk {
    stage: Stage,
    path: Vec<Frame>,
    /// The graph's expansions and ticks when the stage began.
    began: (u64, Ticks),
}

impl Walk {
    pub fn new(stage: Stage, graph: &Graph) -> Self {
        let top = Frame {
            place: TOP,
            var: graph.subproblem.top,
            entered: graph.node(TOP).lower,
            limit: graph.subproblem.limit,
            threshold: Cost::INFINITY,
            branch: None,
        };
        Self { stage, path: vec![top], began: (graph.expanded, graph.ticks) }
    }

    pub fn pause_ticks(&self) -> Ticks {
        PAUSE_TICKS_PER_FRAME * (self.path.len() as Ticks - 1)
    }

    /// Brings the top up to date.
    pub fn revise_path(&self, graph: &mut Graph) {
        for frame in self.path.iter().rev() {
            if graph.node(frame.place).is_expanded() {
                graph.revise(frame.place, frame.var);
            }
        }
    }

    /// Passes a new budget down the path.
    pub fn tighten(&mut self, graph: &Graph) {
        if graph.subproblem.limit >= self.path[0].limit {
            return;
        }
        let mut limit = graph.subproblem.limit;
        let mut frames = self.path.iter_mut().peekable();
        while let Some(frame) = frames.next() {
            frame.limit = frame.limit.min(limit);
            if let (Some(branch), Some(child)) = (frame.branch, frames.peek()) {
                limit = frame.limit - branch.lower + child.entered;
            }
        }
    }

    /// Moves by one node. If that ends the stage, returns the work that the stage took.
    #[inline(always)]
    pub fn step(&mut self, graph: &mut Graph) -> Option<Ticks> {
        let frame = *self.path.last().expect("the stage has not ended");
        if !graph.node(frame.place).is_expanded() {
            graph.expand(frame.place, frame.var);
        }
        let ends = match self.stage {
            Stage::BestFirst { expansions, ticks } => {
                self.step_best_first(frame, graph);
                // The stage goes on until it has expanded a node, so that it is never in vain.
                let expanded = graph.expanded - self.began.0;
                expanded >= expansions || expanded > 0 && graph.ticks - self.began.1 >= ticks
            }
            Stage::Dive(marking, _) => {
                match frame.branch {
                    None => self.branch_in_dive(frame, marking, graph),
                    Some(_) => self.descend(graph),
                }
                false
            }
        };
        (ends || self.path.is_empty()).then(|| {
            self.revise_path(graph);
            graph.ticks - self.began.1
        })
    }

    #[inline(always)]
    fn step_best_first(&mut self, frame: Frame, graph: &mut Graph) {
        let Marked { state, lower, rival } = graph.revise(frame.place, frame.var);
        let node = graph.node(frame.place);
        let is_outdone = node.lower > frame.entered && node.lower > frame.threshold + TIE;
        if is_outdone || frame.is_closed(graph) {
            self.path.pop();
        } else if !graph.choose(frame.place, frame.var, state) {
            self.top().branch = Some(Branch { state, lower, rival, next_child: 0 });
            self.enter_next_child(graph);
        }
    }

    #[inline(always)]
    fn top(&mut self) -> &mut Frame {
        self.path.last_mut().expect("the stage has not ended")
    }

    /// Enters the next unsolved child of the current branch, if there is one.
    #[inline(always)]
    fn enter_next_child(&mut self, graph: &Graph) -> bool {
        let frame = self.top();
        let branch = frame.branch.as_mut().expect("a state is chosen");
        let children = graph.children(frame.place, frame.var, branch.state);
        let unsolved = |&at: &usize| !graph.node(children[at]).is_solved();
        let Some(at) = (branch.next_child..children.len()).find(unsolved) else { return false };
        branch.next_child = at + 1;
        let entered = graph.node(children[at]).lower;
        let others = branch.lower - entered;
        let child = Frame {
            place: children[at],
            var: graph.subproblem.space.open_children(frame.var)[at],
            entered,
            limit: frame.limit.min(graph.node(frame.place).upper) - others,
            threshold: frame.threshold.min(branch.rival) - others,
            branch: None,
        };
        self.path.push(child);
        true
    }

    fn branch_in_dive(&mut self, frame: Frame, marking: Marking, graph: &mut Graph) {
        let marked = graph.revise(frame.place, frame.var);
        if frame.is_closed(graph) {
            return self.leave_in_dive(graph);
        }
        let (state, lower) = match marking {
            Marking::Best => (marked.state, marked.lower),
            Marking::Feasible => frame.feasible_state(&marked, graph),
        };
        if !graph.choose(frame.place, frame.var, state) {
            self.top().branch = Some(Branch { state, lower, rival: marked.rival, next_child: 0 });
            self.descend(graph);
        }
    }

    fn descend(&mut self, graph: &mut Graph) {
        if !self.enter_next_child(graph) {
            let Frame { place, var, .. } = *self.top();
            graph.revise(place, var);
            self.leave_in_dive(graph);
        }
    }

    /// Leaves a revised node, and every ancestor for which that is a dead end without a retry.
    fn leave_in_dive(&mut self, graph: &mut Graph) {
        while let (Some(left), Some(frame)) = (self.path.pop(), self.path.last_mut()) {
            let (child, branch) = (graph.node(left.place), frame.branch.as_mut());
            let branch = branch.expect("a parent has chosen a state");
            branch.lower += child.lower - left.entered;
            let limit = frame.limit.min(graph.node(frame.place).upper);
            let is_cut = child.lower > left.entered && branch.lower >= limit - TIE;
            if child.upper.is_finite() && !is_cut {
                return;
            }
            graph.revise(frame.place, frame.var);
            let node = graph.node(frame.place);
            let retries = !frame.is_closed(graph)
                && match &mut self.stage {
                    Stage::Dive(_, Retry::Times(left @ 1..)) if node.upper >= frame.limit => {
                        *left -= 1;
                        true
                    }
                    Stage::Dive(_, Retry::WhileMarked) => node.lower <= frame.threshold + TIE,
                    _ => false,
                };
            if retries {
                frame.branch = None;
                return;
            }
        }
    }
}

impl Frame {
    #[inline(always)]
    fn is_closed(&self, graph: &Graph) -> bool {
        let node = graph.node(self.place);
        node.is_solved() || node.lower > self.entered && node.lower >= self.limit - TIE
    }

    /// The state that [`Marking::Feasible`] takes, and its lower bound.
    fn feasible_state(&self, marked: &Marked, graph: &Graph) -> (State, Cost) {
        let limit = self.limit.min(graph.node(self.place).upper);
        let mut chosen = (marked.state, graph.bounds_under(self.place, self.var, marked.state));
        if chosen.1.1.is_finite() {
            for state in 0..graph.subproblem.space.nodes[self.var].domain as State {
                let (lower, upper) = graph.bounds_under(self.place, self.var, state);
                if lower < limit - TIE && upper < chosen.1.1 {
                    chosen = (state, (lower, upper));
                }
            }
        }
        (chosen.0, chosen.1.0)
    }
}
