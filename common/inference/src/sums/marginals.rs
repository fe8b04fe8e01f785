//! Marginals, by a second pass from the last step to the first. What a step gets back takes the
//! place of its message, so this needs little memory of its own.

use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

use super::evaluate::multiply_and_sum;
use super::scaled::{OutOfRange, Span};
use super::{Evaluator, Input, SumPlan};
use crate::kernel::{Elimination, Kernel, Layout, Sum};
use crate::table::unite;
use crate::{Meter, Table, View, least, table_size};

/// More than this many share a table, so that each need not go through all the inputs.
const FEW_SENDERS: usize = 3;
/// However small the messages are, a shared table may have this many entries.
const SHARED_ENTRIES: usize = 1 << 15;

type Belief = (Table, Span);

/// A weighted mean of distributions, with their total weight as a cost.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Mixture {
    pub cost: Cost,
    /// For each variable. There are none while the weight is zero, or if only the cost is wanted.
    pub marginals: Vec<Vec<f64>>,
}

impl Mixture {
    pub const EMPTY: Self = Self { cost: Cost::INFINITY, marginals: Vec::new() };

    pub fn add(&mut self, other: Self) {
        if self.cost == Cost::INFINITY {
            *self = other;
        } else if other.cost < Cost::INFINITY {
            let total = Sum::PLAIN.merge(self.cost, other.cost);
            let (own, theirs) = ((total - self.cost).exp(), (total - other.cost).exp());
            let pairs = self.marginals.iter_mut().flatten().zip(other.marginals.iter().flatten());
            pairs.for_each(|(mean, more)| *mean = (own * *mean + theirs * more) / (own + theirs));
            self.cost = total;
        }
    }

    /// The distribution of a variable that is known to have this state.
    pub fn certain(state: State, domain: usize) -> Vec<f64> {
        (0..domain as State).map(|other| f64::from(other == state)).collect()
    }

    /// The distribution that these costs are proportional to. One must be finite.
    pub fn normalised(costs: &[Cost]) -> Vec<f64> {
        let floor = least(costs);
        let total: f64 = costs.iter().map(|cost| (floor - cost).exp()).sum();
        costs.iter().map(|cost| (floor - cost).exp() / total).collect()
    }
}

impl SumPlan {
    /// Sums the inputs, which span `entries`, onto the scope of each sender. Halving the senders
    /// leaves each half fewer variables, so only a few sums are large.
    fn find_beliefs(
        &self,
        senders: &[usize],
        inputs: &[(View, Span)],
        entries: usize,
        beliefs: &mut Vec<Belief>,
        onto: &mut impl FnMut(&[(View, Span)], &[VarId]) -> Result<Belief, OutOfRange>,
    ) -> Result<(), OutOfRange> {
        if senders.len() <= FEW_SENDERS {
            for &sender in senders {
                beliefs.push(onto(inputs, &self.steps[sender].scope)?);
            }
            return Ok(());
        }
        let (mut scope, mut union) = (Vec::new(), Vec::new());
        for &sender in senders {
            unite(&scope, &self.steps[sender].scope, &mut union);
            std::mem::swap(&mut scope, &mut union);
        }
        let size = table_size(&scope, &self.domains);
        if size < entries && size <= SHARED_ENTRIES.max(self.entries / 2) {
            let (shared, span) = onto(inputs, &scope)?;
            return self.find_beliefs(senders, &[(shared.view(), span)], size, beliefs, onto);
        }
        let mut halves = senders.chunks(senders.len().div_ceil(2));
        halves.try_for_each(|half| self.find_beliefs(half, inputs, entries, beliefs, onto))
    }
}

impl Evaluator {
    /// Like [`Self::sum`], and unless that is infinite, writes the marginals of the part's
    /// variables among those of the network. The plan must have been made for marginals.
    pub fn marginals(
        &mut self,
        plan: &SumPlan,
        index: usize,
        assignment: &[State],
        out: &mut [Vec<f64>],
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<Cost> {
        let part = &plan.parts[index];
        let (mut mixture, mut members) = (Mixture::EMPTY, Vec::new());
        self.select(plan, part, assignment);
        'slices: loop {
            let cost = self.refresh(plan, index, kernel, meter)?;
            if cost < Cost::INFINITY {
                let cut = part.selectors[..part.cutset].iter().map(|&(var, _)| var);
                let certain = |var| (var, Mixture::certain(self.states[var], plan.domains[var]));
                let mut found: Vec<_> = cut.map(certain).collect();
                self.stale[part.steps.clone()].fill(true);
                for id in part.steps.clone().rev() {
                    if self.hand_down(plan, id, &mut found, kernel, meter).is_err() {
                        self.fall_back_on_costs();
                        continue 'slices;
                    } else if meter.stopped() {
                        return None;
                    }
                }
                let marginals;
                (members, marginals) = found.into_iter().unzip();
                mixture.add(Mixture { cost, marginals });
            }
            if !self.advance(plan, part) {
                break;
            }
        }
        for (var, marginal) in members.into_iter().zip(mixture.marginals) {
            out[plan.originals[var]] = marginal;
        }
        Some(mixture.cost)
    }

    /// Finds the marginals of the variables that a step eliminates, and answers its senders.
    fn hand_down(
        &mut self,
        plan: &SumPlan,
        id: usize,
        found: &mut Vec<(VarId, Vec<f64>)>,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Result<(), OutOfRange> {
        let (step, scaled) = (&plan.steps[id], self.spans.is_some());
        let mut onto = |inputs: &[(View, Span)], scope: &[VarId]| {
            let views: Vec<_> = inputs.iter().map(|input| input.0).collect();
            let spans = scaled.then(|| inputs.iter().map(|input| input.1));
            let layout = Layout::new(&plan.domains, &views, scope);
            let mut costs = vec![0.0; table_size(scope, &plan.domains)];
            let span = multiply_and_sum(kernel, &layout, &views, spans, &mut costs, meter)?;
            Ok((Table { scope: scope.to_vec(), costs }, span))
        };
        let read = |&input: &Input| {
            let view = match input {
                Input::Table { id, free } => plan.slice(id, free, &self.states, scaled),
                Input::Message(id) => {
                    let sender = &plan.steps[id];
                    View { scope: &sender.scope, costs: &self.messages[sender.place.clone()] }
                }
            };
            (view, self.spans.as_ref().map_or(Span::default(), |spans| plan.span(input, spans)))
        };
        let returned = step.receiver.map(|_| Input::Message(id));
        let inputs: Vec<_> = step.inputs.iter().chain(&returned).map(read).collect();
        let sender = |input: &Input| match *input {
            Input::Message(sender) => Some(sender),
            Input::Table { .. } => None,
        };
        let mut senders: Vec<_> = step.inputs.iter().filter_map(sender).collect();
        senders.sort_by_key(|&sender| &plan.steps[sender].scope);
        let mut beliefs = Vec::new();
        plan.find_beliefs(&senders, &inputs, usize::MAX, &mut beliefs, &mut onto)?;

        let own: Vec<_> = step.joint.iter().copied().filter(|v| !step.scope.contains(v)).collect();
        let covering =
            beliefs.iter().filter(|(table, _)| own.iter().all(|v| table.scope.contains(v)));
        let joint = match covering.min_by_key(|(table, _)| table.costs.len()) {
            Some((table, span)) => onto(&[(table.view(), *span)], &own)?,
            None => onto(&inputs, &own)?,
        };
        for &var in &own {
            let mut costs = onto(&[(joint.0.view(), joint.1)], &[var])?.0.costs;
            costs.iter_mut().filter(|_| scaled).for_each(|weight| *weight = -weight.ln());
            found.push((var, Mixture::normalised(&costs)));
        }
        for (sender, (belief, span)) in senders.into_iter().zip(beliefs) {
            let message = &mut self.messages[plan.steps[sender].place.clone()];
            let entries = message.iter_mut().zip(belief.costs);
            if let Some(spans) = &mut self.spans {
                let span = span.over(spans[sender])?;
                entries.for_each(|(own, all)| *own = if all == 0.0 { all } else { all / *own });
                spans[sender] = span.narrowed(message);
            } else {
                entries.for_each(|(own, all)| {
                    *own = if all == Cost::INFINITY { all } else { all - *own }
                });
            }
        }
        Ok(())
    }
}
