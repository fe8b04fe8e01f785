//! Depth-first counting over components, with clause learning.
//!
//! A count is never zero: a branch without a model always ends in a conflict. Learnt clauses may
//! make a count too small while some other open component has no model (Sang et al., 2004). That
//! component later fails the branch that both came from, and all that was cached since goes with it.

use aogrid_inference::kernel::{Elimination, Sum};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::Cost;

use super::cache::{ComponentCache, Position, hash_of};
use super::components::{Component, Components};
use crate::sat::{Cnf, Conflict, Lit, Propagator};

/// How many clauses a recent conflict is worth in a variable's score (VSADS).
const ACTIVITY_WEIGHT: f32 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    /// The literals that the whole count is conditioned on.
    Root,
    First(Lit),
    Second,
    /// The only branch: a learnt clause implied it, on the level of the frame above.
    Forced,
}

/// A component that is being counted.
#[derive(Clone)]
struct Frame {
    component: Component,
    branch: Branch,
    /// The cost of the first branch, once it is done.
    first: Cost,
    /// The cost of the finished part of the current branch.
    current: Cost,
    /// The lengths of the stacks when the branch began.
    trail: usize,
    blocks: usize,
    waiting: usize,
    saved: usize,
    cache: Position,
}

#[derive(Clone)]
pub struct Search {
    propagator: Propagator,
    components: Components,
    whole: Component,
    cache: ComponentCache,
    costs: Vec<Cost>,
    /// For each variable, the cost of leaving it free.
    free_costs: Vec<Cost>,
    bonuses: Vec<f32>,
    degrees: Vec<f32>,
    frames: Vec<Frame>,
    /// Components that open branches have yet to count.
    waiting: Vec<Component>,
    /// For each literal, its probability within the component that was last counted. Empty unless
    /// marginals are wanted.
    pub shares: Vec<f64>,
    /// The shares of finished first branches.
    saved: Vec<f64>,
    /// The cost of the count, once there are no frames.
    result: Cost,
    key: Vec<u64>,
    value: Vec<u64>,
}

impl Search {
    pub fn new(cnf: &Cnf, bonuses: Vec<f32>, cache_bytes: u64, marginals: bool) -> Self {
        let (components, whole) = Components::new(cnf);
        Self {
            propagator: Propagator::new(cnf),
            degrees: (0..cnf.variables()).map(|var| components.degree(var) as f32).collect(),
            components,
            whole,
            cache: ComponentCache::new(cache_bytes),
            costs: cnf.costs.clone(),
            free_costs: cnf
                .costs
                .chunks(2)
                .map(|pair| Sum::PLAIN.merge(pair[0], pair[1]))
                .collect(),
            bonuses,
            frames: Vec::new(),
            waiting: Vec::new(),
            shares: vec![0.0; if marginals { cnf.costs.len() } else { 0 }],
            saved: Vec::new(),
            result: Cost::INFINITY,
            key: Vec::new(),
            value: Vec::new(),
        }
    }

    /// Gives up the current count, which is then zero.
    pub fn abandon(&mut self) {
        if let Some(unproved) = self.bound_and_first_unproved().1 {
            self.cache.forget_since(self.frames[unproved].cache);
        }
        self.frames.clear();
        self.waiting.clear();
        self.saved.clear();
        self.components.shorten_stack(self.whole.end);
        self.result = Cost::INFINITY;
    }

    /// Begins to count the models in which these literals are true.
    pub fn begin(&mut self, assumptions: &[Lit]) {
        self.abandon();
        if self.propagator.restart() && self.propagator.assume(assumptions) {
            self.push_frame(self.whole.clone(), Branch::Root, 0);
            self.enter_branch(None);
        }
    }

    /// The cost of the count, unless the meter ends first.
    pub fn run(&mut self, meter: &mut Meter) -> Option<Cost> {
        while let Some(frame) = self.frames.last() {
            if meter.exhausted() {
                return None;
            }
            if self.waiting.len() == frame.waiting {
                self.finish_branch();
            } else if let Some(component) = self.waiting.pop() {
                self.open(component);
            }
            let ticks = self.propagator.take_ticks() + std::mem::take(&mut self.components.ticks);
            meter.spend(50 + ticks + self.value.len() as Ticks);
        }
        Some(self.result)
    }

    /// The cost of the models that have been counted so far.
    pub fn bound(&self) -> Cost {
        if self.frames.is_empty() { self.result } else { self.bound_and_first_unproved().0 }
    }

    /// How early a variable is branched on, as far as the formula alone tells.
    pub fn priority(&self, var: usize) -> f32 {
        self.bonuses[var] + self.degrees[var]
    }

    /// The second is the outermost frame whose branch is not known to have a model.
    fn bound_and_first_unproved(&self) -> (Cost, Option<usize>) {
        let (mut below, mut waiting, mut unproved) = (0.0, self.waiting.len(), None);
        for (place, frame) in self.frames.iter().enumerate().rev() {
            let branch =
                if waiting > frame.waiting { Cost::INFINITY } else { frame.current + below };
            if branch == Cost::INFINITY {
                unproved = Some(place);
            }
            (below, waiting) = (Sum::PLAIN.merge(frame.first, branch), frame.waiting);
        }
        (below, unproved)
    }

    fn top(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("a count is under way")
    }

    fn push_frame(&mut self, component: Component, branch: Branch, trail: usize) {
        self.frames.push(Frame {
            component,
            branch,
            first: Cost::INFINITY,
            current: 0.0,
            trail,
            blocks: self.components.stack_len(),
            waiting: self.waiting.len(),
            saved: self.saved.len(),
            cache: self.cache.end(),
        });
    }

    fn open(&mut self, component: Component) {
        self.components.write_key(&component, &mut self.key);
        if let Some(value) = self.cache.get(&self.key, hash_of(&self.key)) {
            let cost = Cost::from_bits(value[0]);
            for (pair, var) in value[1..].chunks(2).zip(self.components.variables(&component)) {
                self.shares[2 * var] = f64::from_bits(pair[0]);
                self.shares[2 * var + 1] = f64::from_bits(pair[1]);
            }
            self.top().current += cost;
            return;
        }
        let activities = self.propagator.activities();
        let bonus = |var: usize| self.bonuses[var] + ACTIVITY_WEIGHT * activities[var];
        let var = self.components.best_variable(&component, &self.degrees, bonus);
        let decision = Lit::new(var, true);
        self.push_frame(component, Branch::First(decision), self.propagator.trail().len());
        let conflict = self.propagator.decide(decision);
        self.enter_branch(conflict);
    }

    /// Goes on from the propagation of the top frame's branch.
    fn enter_branch(&mut self, mut conflict: Option<Conflict>) {
        while let Some(found) = conflict {
            while self.top().branch == Branch::Forced {
                self.frames.pop();
            }
            let Frame { branch, cache, waiting, blocks, saved, .. } = *self.top();
            self.cache.forget_since(cache);
            if branch == Branch::Root {
                self.frames.clear();
                return;
            }
            self.waiting.truncate(waiting);
            self.components.shorten_stack(blocks);
            let (implied, reason, _) = self.propagator.learn(found);
            if branch == Branch::Second {
                self.top().current = Cost::INFINITY;
                return self.finish_component();
            }
            self.saved.truncate(saved);
            self.top().branch = Branch::Forced;
            conflict = self.propagator.imply(implied, reason);
        }
        self.split();
    }

    fn split(&mut self) {
        let frame = self.frames.last_mut().expect("a count is under way");
        let (assigned, mut cost) = (&self.propagator.trail()[frame.trail..], 0.0);
        self.components.split(&frame.component, assigned, &mut self.waiting, |var, value| {
            let own = value
                .map_or(self.free_costs[var], |value| self.costs[Lit::new(var, value).index()]);
            cost += own;
            if !self.shares.is_empty() {
                for lit in [Lit::new(var, false), Lit::new(var, true)] {
                    self.shares[lit.index()] = match value {
                        Some(value) => f64::from(value == lit.value()),
                        None => (own - self.costs[lit.index()]).exp(),
                    };
                }
            }
        });
        frame.current = cost;
        // The largest goes last: the small ones are quick to fail, or to give a bound.
        let parts = &mut self.waiting[frame.waiting..];
        if let Some(largest) = (0..parts.len()).max_by_key(|&at| parts[at].len()) {
            parts.swap(0, largest);
        }
    }

    fn finish_branch(&mut self) {
        let Frame { branch, trail, blocks, current, .. } = *self.top();
        self.components.shorten_stack(blocks);
        match branch {
            Branch::Root => {
                self.result = current;
                self.frames.clear();
            }
            Branch::First(decision) => {
                self.propagator.back_to_level(self.propagator.level() - 1);
                let frame = self.frames.last_mut().expect("a count is under way");
                (frame.branch, frame.first) = (Branch::Second, current);
                frame.cache = self.cache.end();
                if !self.shares.is_empty() {
                    let variables = self.components.variables(&frame.component);
                    self.saved.extend(variables.flat_map(|var| &self.shares[2 * var..][..2]));
                }
                let conflict = self.propagator.decide(!decision);
                self.enter_branch(conflict);
            }
            Branch::Second => {
                self.propagator.back_to_level(self.propagator.level() - 1);
                self.finish_component();
            }
            Branch::Forced => {
                self.propagator.shorten_trail(trail);
                self.finish_component();
            }
        }
    }

    fn finish_component(&mut self) {
        let frame = self.frames.pop().expect("a count is under way");
        let cost = Sum::PLAIN.merge(frame.first, frame.current);
        self.value.clear();
        self.value.push(cost.to_bits());
        if !self.shares.is_empty() {
            let (first, current) = ((cost - frame.first).exp(), (cost - frame.current).exp());
            let mut saved = self.saved.drain(frame.saved..);
            for var in self.components.variables(&frame.component) {
                for share in &mut self.shares[2 * var..][..2] {
                    *share = current * *share + saved.next().map_or(0.0, |saved| first * saved);
                    self.value.push(share.to_bits());
                }
            }
        }
        self.components.write_key(&frame.component, &mut self.key);
        self.cache.insert(&self.key, hash_of(&self.key), &self.value);
        self.top().current += cost;
    }
}

#[cfg(test)]
mod tests;
