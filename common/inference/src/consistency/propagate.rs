//! The cost moves of soft arc consistency, and the loop that applies them.

use aogrid_model::{Cost, State, VarId};
use multiversion::multiversion;

use super::store::{Axis, Support};
use super::{Conflict, Consistency};
use crate::{Ticks, argmin, least};

/// Each move along or around a variable must shift this much of the gap, so that the loop ends.
const NEGLIGIBLE_SHARE: Cost = 1e-3;
/// That share doubles after this many steps.
const STEPS_PER_DOUBLING: usize = 512;
/// Less than this is rounding.
const DUST: Cost = 1e-13;

type Step = Result<(), Conflict>;

#[multiversion(targets("x86_64+avx2+bmi1"))]
pub fn to_fixed_point(state: &mut Consistency) -> Step {
    let gap = (state.cutoff - state.bound).min(10.0 + state.bound.abs());
    state.negligible = (gap * NEGLIGIBLE_SHARE).max(1e-9);
    let mut row = std::mem::take(&mut state.row);
    let mut steps = 0usize;
    let result = loop {
        // Where nothing is feasible, small moves can raise the bound for ever.
        steps += 1;
        if steps.is_multiple_of(STEPS_PER_DOUBLING) {
            state.negligible *= 2.0;
        }
        let step = if state.bound >= state.cutoff {
            Err(Conflict)
        } else if let Some(var) = state.shrunk.pop() {
            state.after_deletion(var, &mut row)
        } else if let Some(var) = state.raised.pop() {
            state.after_raise(var, &mut row)
        } else if state.cutoff - state.bound < state.checked_gap {
            state.delete_costly_states();
            Ok(())
        } else if let Some(var) = state.unsupported.pop() {
            state.find_support(var, &mut row)
        } else {
            break Ok(());
        };
        if step.is_err() {
            break step;
        }
    };
    state.row = row;
    result
}

#[inline(always)]
fn exceeds(row: &[Cost], threshold: Cost) -> bool {
    row.iter().fold(false, |any, &cost| any | (cost > threshold))
}

impl Consistency<'_> {
    /// Brings the least cost of every table and variable to zero, from below if need be.
    pub(super) fn normalise_all(&mut self) -> Step {
        let mut row = self.row.clone();
        for table in 0..self.undecided.len() {
            let place = self.store.axes_of(table).end - 1;
            let axis = self.store.axes[place];
            let row = &mut row[..axis.domain as usize];
            self.store.marginal(place, Support::Simple, row);
            self.project(axis, row);
        }
        (0..self.sizes.len()).try_for_each(|var| self.normalise(var))
    }

    /// Moves the variable's least cost into the bound, and deletes the states that cost too much.
    #[inline(always)]
    pub(super) fn normalise(&mut self, var: VarId) -> Step {
        let (first, domain) = (self.store.first_state[var], self.store.unary(var).len());
        let floor = least(self.store.unary(var));
        self.bound += floor;
        if self.bound >= self.cutoff {
            return Err(Conflict);
        } else if floor != 0.0 {
            self.store.save(first, domain);
            self.store.costs[first..][..domain].iter_mut().for_each(|cost| *cost -= floor);
        }
        let gap = self.cutoff - self.bound;
        for state in 0..domain {
            if self.store.costs[first + state] >= gap {
                self.delete(var, state);
            }
        }
        if self.store.costs[first + self.supports[var] as usize] > self.negligible {
            self.unsupported.insert(var);
        }
        Ok(())
    }

    #[inline(always)]
    fn delete_costly_states(&mut self) {
        const STRIDE: usize = 32;
        let (gap, states) = (self.cutoff - self.bound, self.store.states);
        self.checked_gap = gap;
        self.store.ticks += states as Ticks / 6;
        let is_costly = |cost: Cost| (cost >= gap) & (cost < Cost::INFINITY);
        for start in (0..states).step_by(STRIDE) {
            let places = start..states.min(start + STRIDE);
            if self.store.costs[places.clone()]
                .iter()
                .fold(false, |any, &cost| any | is_costly(cost))
            {
                let mut var = self.store.first_state.partition_point(|&first| first <= start) - 1;
                for place in places {
                    var += usize::from(self.store.first_state[var + 1] == place);
                    if is_costly(self.store.costs[place]) {
                        self.delete(var, place - self.store.first_state[var]);
                    }
                }
            }
        }
    }

    /// Moves `row` from the axis's table to its variable, which is left to be normalised.
    #[inline(always)]
    fn project(&mut self, axis: Axis, row: &[Cost]) {
        let (unary, shift) = (axis.unary as usize, axis.shift as usize);
        self.store.save(unary, row.len());
        self.store.save(shift, row.len());
        let (unaries, shifts) = self.store.costs.split_at_mut(shift);
        for ((cost, shift), &moved) in unaries[unary..].iter_mut().zip(shifts).zip(row) {
            *cost += moved;
            *shift -= if moved < Cost::INFINITY { moved } else { 0.0 };
        }
        self.store.ticks += 40 + row.len() as Ticks;
    }

    /// A table's other variables may have lost the states that supported theirs.
    #[inline(always)]
    fn after_deletion(&mut self, var: VarId, row: &mut [Cost]) -> Step {
        for at in self.store.incident_to(var) {
            let own = self.store.incident[at] as usize;
            let table = self.store.axes[own].table as usize;
            let undecided = self.undecided[table];
            self.store.ticks += 3;
            // A spent table gave all that it had to this variable.
            if undecided == 1 && self.sizes[var] > 1 {
                continue;
            }
            for place in self.store.axes_of(table).rev() {
                let axis = self.store.axes[place];
                if place == own || (undecided > 0 && self.sizes[axis.var as usize] == 1) {
                    continue;
                }
                let row = &mut row[..axis.domain as usize];
                self.store.marginal(place, Support::Simple, row);
                if exceeds(row, DUST) {
                    self.project(axis, row);
                    self.culprit = table;
                    self.raised.insert(axis.var as usize);
                    self.normalise(axis.var as usize)?;
                }
                if undecided == 0 {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Passes a variable's new costs towards the root, and notes whose support they break.
    #[inline(always)]
    fn after_raise(&mut self, var: VarId, row: &mut [Cost]) -> Step {
        for at in self.store.incident_to(var) {
            let own = self.store.incident[at] as usize;
            let table = self.store.axes[own].table as usize;
            self.store.ticks += 2;
            if self.undecided[table] < 2 {
                continue;
            }
            let mut is_highest = true;
            for place in self.store.axes_of(table).rev() {
                let axis = self.store.axes[place];
                let other = axis.var as usize;
                if self.sizes[other] == 1 {
                    continue;
                }
                let support = self.supports[other] as usize;
                if place != own && is_highest {
                    let marginal = &mut row[..axis.domain as usize];
                    self.store.marginal(place, Support::Full, marginal);
                    if exceeds(marginal, self.negligible) {
                        self.gather(place, row)?;
                        self.raised.insert(other);
                        self.normalise(other)?;
                    }
                } else if place != own
                    && !self.unsupported.contains(other)
                    && self.store.full_cost(place, support, row) > self.negligible
                {
                    self.unsupported.insert(other);
                }
                is_highest = false;
            }
        }
        Ok(())
    }

    /// Moves to the axis's variable its full marginal, which `row` starts with. The table's other
    /// variables lend their costs for that, and take back what was not needed.
    #[inline(always)]
    fn gather(&mut self, place: usize, row: &mut [Cost]) -> Step {
        let target = self.store.axes[place];
        let others = self.store.axes_of(target.table as usize).filter(|&other| other != place);
        self.culprit = target.table as usize;
        for other in others.clone() {
            let Axis { var, domain, unary, shift, .. } = self.store.axes[other];
            if self.sizes[var as usize] > 1 {
                let (unary, shift, domain) = (unary as usize, shift as usize, domain as usize);
                self.store.save(unary, domain);
                self.store.save(shift, domain);
                let (unaries, shifts) = self.store.costs.split_at_mut(shift);
                for (cost, shift) in unaries[unary..][..domain].iter_mut().zip(shifts) {
                    let lent = if *cost < Cost::INFINITY { *cost } else { 0.0 };
                    (*cost, *shift) = (*cost - lent, *shift + lent);
                }
            }
        }
        self.project(target, &row[..target.domain as usize]);
        // States that the table forbids must go now, or they would hold back what is returned.
        for state in (0..target.domain as usize).filter(|&state| row[state] == Cost::INFINITY) {
            self.delete(target.var as usize, state);
        }
        for other in others.rev() {
            let axis = self.store.axes[other];
            let row = &mut row[..axis.domain as usize];
            if self.sizes[axis.var as usize] > 1 {
                self.store.marginal(other, Support::Simple, row);
                self.project(axis, row);
                self.normalise(axis.var as usize)?;
            }
        }
        Ok(())
    }

    /// Whether the state costs next to nothing, in all its tables together.
    #[inline(always)]
    fn is_free(&mut self, var: VarId, state: usize, row: &mut [Cost]) -> bool {
        let mut total = self.store.unary(var)[state];
        for at in self.store.incident_to(var) {
            let place = self.store.incident[at] as usize;
            if total > self.negligible {
                break;
            } else if self.undecided[self.store.axes[place].table as usize] > 1 {
                total += self.store.full_cost(place, state, row);
            }
        }
        total <= self.negligible
    }

    /// Finds a state that is free in all the variable's tables, or else raises the bound.
    #[inline(always)]
    fn find_support(&mut self, var: VarId, row: &mut [Cost]) -> Step {
        if self.sizes[var] == 1 {
            return Ok(());
        }
        let domain = self.store.unary(var).len();
        if let Some(state) = (0..domain).find(|&state| self.is_free(var, state, row)) {
            self.supports[var] = state as State;
            return Ok(());
        }

        let before = self.bound;
        for at in self.store.incident_to(var) {
            let place = self.store.incident[at] as usize;
            if self.undecided[self.store.axes[place].table as usize] > 1 {
                self.store.marginal(place, Support::Full, &mut row[..domain]);
                if exceeds(&row[..domain], DUST) {
                    self.gather(place, row)?;
                }
            }
        }
        self.supports[var] = argmin(self.store.unary(var)) as State;
        self.normalise(var)?;
        // Tables that share two variables count a cost twice above, so the gain may not come.
        // Going on regardless could pass the same costs round for ever.
        if self.bound - before > self.negligible / 2.0 {
            self.raised.insert(var);
        }
        Ok(())
    }
}
