//! One thread's messages under a plan, and bringing them up to date.

use std::sync::OnceLock;

use aogrid_model::{Cost, State, VarId};
use smallvec::SmallVec;

use super::scaled::{OutOfRange, Span};
use super::{Input, Part, SumPlan};
use crate::buffer::Buffer;
use crate::kernel::{Elimination, Kernel, Layout, Minimise, Sum};
use crate::{Meter, Network, Ticks, View, table_size};

pub struct Evaluator {
    pub(super) messages: Buffer,
    /// Of each message, for as long as they hold weights and not costs.
    pub(super) spans: Option<Vec<Span>>,
    pub(super) stale: Vec<bool>,
    /// Of the plan's variables that select slices.
    pub(super) states: Vec<State>,
    /// For each part, the states of its selectors that its messages are for.
    seen: Vec<Vec<State>>,
}

impl SumPlan {
    /// `None` if the system refuses the memory.
    pub fn evaluator(&self) -> Option<Evaluator> {
        Some(Evaluator {
            messages: Buffer::zeroed(self.entries)?,
            spans: self.weights.as_ref().map(|_| vec![Span::default(); self.steps.len()]),
            stale: vec![true; self.steps.len()],
            states: vec![0; self.domains.len()],
            seen: self.parts.iter().map(|part| vec![0; part.selectors.len()]).collect(),
        })
    }

    /// The slice of a table that these states select, as weights or as costs.
    #[inline]
    pub(super) fn slice(&self, id: usize, free: usize, states: &[State], scaled: bool) -> View<'_> {
        let (scope, selectors) = self.tables[id].scope.split_at(free);
        let place = |index, &var: &VarId| index * self.domains[var] + states[var] as usize;
        let start = selectors.iter().rev().fold(0, place) * table_size(scope, &self.domains);
        let weights = self.weights.as_ref().filter(|_| scaled);
        View { scope, costs: &weights.map_or(&self.tables[id].costs, |all| &all[id].0)[start..] }
    }

    #[inline]
    pub(super) fn span(&self, input: Input, messages: &[Span]) -> Span {
        match input {
            Input::Table { id, .. } => {
                self.weights.as_ref().map_or(Span::default(), |all| all[id].1)
            }
            Input::Message(sender) => messages[sender],
        }
    }
}

/// One call of the kernel: on weights if their spans are given, and otherwise on costs.
#[inline]
pub(super) fn multiply_and_sum(
    kernel: &mut Kernel,
    layout: &Layout,
    inputs: &[View],
    spans: Option<impl Iterator<Item = Span>>,
    out: &mut [f64],
    meter: &mut Meter,
) -> Result<Span, OutOfRange> {
    let Some(spans) = spans else {
        meter.spend(kernel.repeat(Sum::PLAIN, layout, inputs, out));
        return Ok(Span::default());
    };
    let log2_terms = (layout.blocks * layout.block_len).bit_width() - out.len().ilog2();
    let (product, span) = Span::product(spans, log2_terms.into())?;
    meter.spend(kernel.repeat(product, layout, inputs, out));
    Ok(span.narrowed(out))
}

impl Evaluator {
    /// The cost of the whole network, given an assignment. `None` if the meter is stopped.
    pub fn total(
        &mut self,
        plan: &SumPlan,
        network: &Network,
        assignment: &[State],
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        let sums = plan.parts().map(|part| self.sum(plan, part, assignment, kernel, meter));
        Some(network.cost_outside_sums(assignment) + sums.sum::<Option<Cost>>()?)
    }

    /// The cost of one part, given an assignment of the network. `None` if the meter is stopped.
    pub fn sum(
        &mut self,
        plan: &SumPlan,
        part: usize,
        assignment: &[State],
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        self.select(plan, &plan.parts[part], assignment);
        let mut sum = self.refresh(plan, part, kernel, meter)?;
        while self.advance(plan, &plan.parts[part]) {
            sum = Sum::PLAIN.merge(sum, self.refresh(plan, part, kernel, meter)?);
        }
        Some(sum)
    }

    /// Takes the given variables' states, and the first of the cutset's.
    pub(super) fn select(&mut self, plan: &SumPlan, part: &Part, assignment: &[State]) {
        for (place, &(var, _)) in part.selectors.iter().enumerate() {
            self.states[var] =
                if place < part.cutset { 0 } else { assignment[plan.originals[var]] };
        }
    }

    /// Moves to the next states of the cutset, if there are any.
    pub(super) fn advance(&mut self, plan: &SumPlan, part: &Part) -> bool {
        part.selectors[..part.cutset].iter().any(|&(var, _)| {
            self.states[var] = (self.states[var] + 1) % plan.domains[var] as State;
            self.states[var] != 0
        })
    }

    pub(super) fn fall_back_on_costs(&mut self) {
        self.spans = None;
        self.stale.fill(true);
    }

    /// The cost of the selected slice of a part.
    pub(super) fn refresh(
        &mut self,
        plan: &SumPlan,
        index: usize,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        let part = &plan.parts[index];
        meter.spend((20 + 2 * part.selectors.len() + part.steps.len()) as Ticks);
        for ((var, readers), seen) in part.selectors.iter().zip(&mut self.seen[index]) {
            if std::mem::replace(seen, self.states[*var]) != *seen {
                readers.iter().for_each(|&id| self.stale[id] = true);
            }
        }
        for id in part.steps.clone() {
            if std::mem::take(&mut self.stale[id]) {
                if self.run(plan, id, kernel, meter).is_err() {
                    self.fall_back_on_costs();
                    return self.refresh(plan, index, kernel, meter);
                }
                plan.steps[id].receiver.into_iter().for_each(|to| self.stale[to] = true);
                if meter.stopped() {
                    // Messages that share their place would be overwritten before they are read.
                    self.stale[part.steps.clone()].fill(true);
                    return None;
                }
            }
        }
        let cost = |input: &Input| match *input {
            Input::Table { id, free } => plan.slice(id, free, &self.states, false).costs[0],
            Input::Message(sender) => {
                let entry = self.messages[plan.steps[sender].place.start];
                self.spans.as_ref().map_or(entry, |spans| spans[sender].scale - entry.ln())
            }
        };
        (!meter.stopped()).then(|| part.totals.iter().map(cost).sum())
    }

    fn run(
        &mut self,
        plan: &SumPlan,
        id: usize,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Result<(), OutOfRange> {
        let (step, scaled) = (&plan.steps[id], self.spans.is_some());
        let (before, rest) = self.messages.split_at_mut(step.place.start);
        let (out, after) = rest.split_at_mut(step.place.len());
        let view = |input: &Input| match *input {
            Input::Table { id, free } => plan.slice(id, free, &self.states, scaled),
            Input::Message(sender) => {
                let sender = &plan.steps[sender];
                let costs = match sender.place.start.checked_sub(step.place.end) {
                    Some(start) => &after[start..],
                    None => &before[sender.place.start..],
                };
                View { scope: &sender.scope, costs }
            }
        };
        let inputs: SmallVec<View, 16> = step.inputs.iter().map(view).collect();
        let (arrange, fresh) =
            (|| Layout::new(&plan.domains, &inputs, &step.scope), OnceLock::new());
        let layout = step.layout.as_ref().unwrap_or(&fresh).get_or_init(arrange);
        if plan.minimises(step) {
            meter.spend(kernel.repeat(Minimise, layout, &inputs, out));
            return Ok(());
        }
        let spans =
            self.spans.as_ref().map(|all| step.inputs.iter().map(|&input| plan.span(input, all)));
        let span = multiply_and_sum(kernel, layout, &inputs, spans, out, meter)?;
        self.spans.iter_mut().for_each(|spans| spans[id] = span);
        Ok(())
    }
}
