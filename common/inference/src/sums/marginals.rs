//! Marginals, by a second pass from the last step to the first. What a step gets back takes the
//! place of its message, so this needs little memory of its own.

use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

use super::{Evaluator, Input, SumPlan};
use crate::kernel::{Elimination, Kernel, Sum};
use crate::{Meter, Table, View, least, table_size};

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
        loop {
            let cost = self.refresh(plan, index, kernel, meter)?;
            if cost < Cost::INFINITY {
                let cut = part.selectors[..part.cutset].iter().map(|&(var, _)| var);
                let certain = |var| (var, Mixture::certain(self.states[var], plan.domains[var]));
                let mut found: Vec<_> = cut.map(certain).collect();
                self.stale[part.steps.clone()].fill(true);
                for id in part.steps.clone().rev() {
                    self.hand_down(plan, id, &mut found, kernel, meter);
                    if meter.stopped() {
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
    ) {
        let step = &plan.steps[id];
        let mut onto = |inputs: &[View], scope: &[VarId]| {
            let mut costs = vec![0.0; table_size(scope, &plan.domains)];
            meter.spend(kernel.eliminate(Sum::PLAIN, &plan.domains, inputs, scope, &mut costs));
            Table { scope: scope.to_vec(), costs }
        };
        let view = |input: &Input| match *input {
            Input::Table { id, free } => plan.slice(id, free, &self.states),
            Input::Message(id) => View {
                scope: &plan.steps[id].scope,
                costs: &self.messages[plan.steps[id].place.clone()],
            },
        };
        let returned = step.receiver.map(|_| Input::Message(id));
        let inputs: Vec<_> = step.inputs.iter().chain(&returned).map(view).collect();
        let senders = step.inputs.iter().filter_map(|input| match *input {
            Input::Message(sender) => Some(&plan.steps[sender]),
            Input::Table { .. } => None,
        });
        let beliefs: Vec<_> = senders.clone().map(|sender| onto(&inputs, &sender.scope)).collect();

        let own: Vec<_> = step.joint.iter().copied().filter(|v| !step.scope.contains(v)).collect();
        let covers = |belief: &&Table| own.iter().all(|var| belief.scope.contains(var));
        let joint = match beliefs.iter().filter(covers).min_by_key(|belief| belief.costs.len()) {
            Some(belief) => onto(&[belief.view()], &own),
            None => onto(&inputs, &own),
        };
        for &var in &own {
            found.push((var, Mixture::normalised(&onto(&[joint.view()], &[var]).costs)));
        }
        for (sender, belief) in senders.zip(beliefs) {
            for (cost, belief) in self.messages[sender.place.clone()].iter_mut().zip(belief.costs) {
                *cost = if belief == Cost::INFINITY { belief } else { belief - *cost };
            }
        }
    }
}
