//! The undo log, which carries assignments between a network and its reduced form.

use aogrid_model::{Cost, State, VarId};
use serde::{Deserialize, Serialize};

use crate::{Network, Table, argmin};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum Step {
    /// Only these states were kept, and numbered from zero.
    Restrict { var: VarId, kept: Vec<State>, domain: usize },
    /// The variable takes its cheapest state, given the others in these tables.
    Eliminate { var: VarId, unary: Vec<Cost>, tables: Vec<Table> },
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
    pub fn lift(&self, mut assignment: Vec<State>) -> Vec<State> {
        let mut domains = Vec::new();
        let mut costs = Vec::new();
        for step in self.steps.iter().rev() {
            match step {
                Step::Restrict { var, kept, domain } => {
                    assignment[*var] = kept[assignment[*var] as usize];
                    domains[*var] = *domain;
                }
                Step::Eliminate { var, unary, tables } => {
                    costs.clone_from(unary);
                    for (state, cost) in costs.iter_mut().enumerate() {
                        assignment[*var] = state as State;
                        let entry = |table: &Table| table.view().cost(&domains, &assignment);
                        *cost += tables.iter().map(entry).sum::<Cost>();
                    }
                    assignment[*var] = argmin(&costs) as State;
                }
                Step::Renumber { kept, domains: before } => {
                    domains.clone_from(before);
                    let after = std::mem::replace(&mut assignment, vec![0; before.len()]);
                    kept.iter().zip(after).for_each(|(&var, state)| assignment[var] = state);
                }
            }
        }
        assignment
    }

    /// An assignment of the network before, in the network after. Deleted states become `None`.
    pub fn project(&self, mut assignment: Vec<Option<State>>) -> Vec<Option<State>> {
        for step in &self.steps {
            match step {
                Step::Restrict { var, kept, .. } => {
                    let place = assignment[*var].and_then(|state| kept.binary_search(&state).ok());
                    assignment[*var] = place.map(|place| place as State);
                }
                Step::Eliminate { .. } => {}
                Step::Renumber { kept, .. } => {
                    assignment = kept.iter().map(|&var| assignment[var]).collect();
                }
            }
        }
        assignment
    }
}
