//! The undo log, which carries assignments between a network and its reduced form.

use std::collections::HashMap;

use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

use crate::{Network, Table, argmin};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Step {
    /// Only these states were kept, and numbered from zero.
    Restrict { var: VarId, kept: Vec<State>, domain: usize },
    /// The variable takes its cheapest state, given the others in these tables.
    /// For a summed one that is only a likely state. It may have been replaced by one of them everywhere else.
    Eliminate {
        var: VarId,
        unary: Vec<Cost>,
        tables: Vec<Table>,
        summed: bool,
        replaced_by: Option<VarId>,
    },
    /// A summed variable became a maximised one. Given the others of `axes`, which are variables
    /// with their strides, one of its states has a finite cost.
    Promote { var: VarId, domain: usize, axes: Vec<(VarId, usize)>, costs: Vec<Cost> },
    /// Only these variables were kept, in this order. `domains` is as it was before.
    Renumber { kept: Vec<VarId>, domains: Vec<usize> },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    pub(super) steps: Vec<Step>,
}

impl Trail {
    /// Renumbers the variables in this order, which lists each of them once.
    pub fn reorder(&mut self, network: &Network, order: Vec<VarId>) -> Network {
        let reordered = network.reordered(&order);
        self.steps.push(Step::Renumber { kept: order, domains: network.domains.clone() });
        reordered
    }

    /// The best assignment of the network before, given one of the network after.
    pub fn lift(&self, assignment: Vec<State>) -> Vec<State> {
        self.lift_by(assignment, &mut argmin)
    }

    /// The same, with `choose` picking each eliminated variable's state by the costs of its states.
    /// A dearer choice adds just the difference, if the later choices are the cheapest.
    pub fn lift_by(
        &self,
        mut assignment: Vec<State>,
        choose: &mut dyn FnMut(&[Cost]) -> usize,
    ) -> Vec<State> {
        let mut domains = Vec::new();
        let mut costs = Vec::new();
        for step in self.steps.iter().rev() {
            match step {
                Step::Restrict { var, kept, domain } => {
                    assignment[*var] = kept[assignment[*var] as usize];
                    domains[*var] = *domain;
                }
                Step::Eliminate { var, unary, tables, summed, .. } => {
                    costs.clone_from(unary);
                    for (state, cost) in costs.iter_mut().enumerate() {
                        assignment[*var] = state as State;
                        let entry = |table: &Table| table.view().cost(&domains, &assignment);
                        *cost += tables.iter().map(entry).sum::<Cost>();
                    }
                    assignment[*var] =
                        if *summed { argmin(&costs) } else { choose(&costs) } as State;
                }
                Step::Promote { .. } => {}
                Step::Renumber { kept, domains: before } => {
                    domains.clone_from(before);
                    let after = std::mem::replace(&mut assignment, vec![0; before.len()]);
                    kept.iter().zip(after).for_each(|(&var, state)| assignment[var] = state);
                }
            }
        }
        assignment
    }

    /// The marginals of the network before, given those of the network after. The reductions must
    /// have been by [`super::Rules::Distribution`] or by zeros.
    pub fn lift_marginals(&self, mut marginals: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
        for step in self.steps.iter().rev() {
            match step {
                Step::Restrict { var, kept, domain } => {
                    let after = std::mem::replace(&mut marginals[*var], vec![0.0; *domain]);
                    let shares = kept.iter().zip(after);
                    shares.for_each(|(&state, share)| marginals[*var][state as usize] = share);
                }
                Step::Eliminate { var, unary, tables, replaced_by, .. } => {
                    let other = replaced_by.expect("only a determined variable is eliminated");
                    let (mut own, theirs) = (vec![0.0; unary.len()], &marginals[other]);
                    for (at, _) in tables[0].costs.iter().enumerate().filter(|(_, c)| c.is_finite())
                    {
                        if *var < other {
                            own[at % unary.len()] += theirs[at / unary.len()];
                        } else {
                            own[at / theirs.len()] += theirs[at % theirs.len()];
                        }
                    }
                    marginals[*var] = own;
                }
                Step::Promote { .. } => {}
                Step::Renumber { kept, domains } => {
                    // A variable that was fixed has one state left.
                    let after = std::mem::replace(&mut marginals, vec![vec![1.0]; domains.len()]);
                    kept.iter().zip(after).for_each(|(&var, marginal)| marginals[var] = marginal);
                }
            }
        }
        marginals
    }

    /// An elimination order of the network before, given one of the network after. Variables that
    /// were eliminated come first, and those that were fixed come last. One that was replaced goes
    /// just before its replacement.
    pub fn lift_order(&self, order: Vec<VarId>) -> Vec<VarId> {
        // Each variable's place, and then its place among those that share that.
        let mut places: HashMap<VarId, (i64, i64)> =
            order.into_iter().zip((0..).map(|place| (place, 0))).collect();
        for (step, earlier) in self.steps.iter().rev().zip(1..) {
            match step {
                Step::Restrict { var, kept, .. } => {
                    places.extend((kept.len() == 1).then_some((*var, (i64::MAX, earlier))))
                }
                Step::Eliminate { var, replaced_by, .. } => {
                    places
                        .insert(*var, (replaced_by.map_or(-1, |other| places[&other].0), -earlier));
                }
                Step::Promote { .. } => {}
                Step::Renumber { kept, .. } => {
                    places = places.into_iter().map(|(var, place)| (kept[var], place)).collect()
                }
            }
        }
        let mut order: Vec<_> = places.keys().copied().collect();
        order.sort_unstable_by_key(|var| places[var]);
        order
    }

    /// An assignment of the network before, in the network after. Deleted states become `None`.
    /// The states that it gives to summed variables do not matter to the others.
    pub fn project(&self, mut assignment: Vec<Option<State>>) -> Vec<Option<State>> {
        for step in &self.steps {
            match step {
                Step::Restrict { var, kept, .. } => {
                    let place = assignment[*var].and_then(|state| kept.binary_search(&state).ok());
                    assignment[*var] = place.map(|place| place as State);
                }
                Step::Eliminate { .. } => {}
                Step::Promote { var, domain, axes, costs } => {
                    let is_possible = |&state: &State| {
                        assignment[*var] = Some(state);
                        let term = |&(var, stride): &(VarId, usize)| {
                            Some(assignment[var]? as usize * stride)
                        };
                        axes.iter()
                            .map(term)
                            .sum::<Option<usize>>()
                            .is_some_and(|at| costs[at].is_finite())
                    };
                    assignment[*var] = (0..*domain as State).find(is_possible);
                }
                Step::Renumber { kept, .. } => {
                    assignment = kept.iter().map(|&var| assignment[var]).collect();
                }
            }
        }
        assignment
    }
}
