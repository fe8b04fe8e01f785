//! What goes on once the explicit graph has filled its memory.
//!
//! BRAOBB improves the solution, but its lower bound stalls. So an anytime search gives every other
//! turn to RBFAOO. Both start from the graph's values, and learn from each other, through the cache.

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use super::graph::Graph;
use crate::aobb::Aobb;
use crate::rbfaoo::Rbfaoo;
use crate::{NodeSearch, Subproblem};

pub struct Bounded<'a> {
    pub subproblem: Subproblem<'a>,
    /// Each with the work that it has had.
    searches: Vec<(Ticks, Box<dyn NodeSearch + 'a>)>,
    lower: Cost,
    upper: Cost,
    /// It costs `upper`.
    incumbent: Option<Vec<State>>,
    inherited_nodes: u64,
}

impl<'a> Bounded<'a> {
    pub fn after(graph: &mut Graph<'a>, raises_bound: bool, meter: &mut Meter) -> Self {
        let ((lower, upper), incumbent) = (graph.bounds(), graph.solution(meter));
        graph.leave_trace();
        meter.spend(40 * graph.expanded);
        let upper = if incumbent.is_some() { upper } else { Cost::INFINITY };
        let mut subproblem = graph.subproblem.clone();
        subproblem.tighten(upper);
        let mut searches: Vec<(Ticks, Box<dyn NodeSearch>)> =
            vec![(0, Box::new(Aobb::new(subproblem.clone(), true)))];
        if raises_bound {
            searches.push((0, Box::new(Rbfaoo::new(subproblem.clone(), None, None))));
        }
        Self { subproblem, searches, lower, upper, incumbent, inherited_nodes: graph.expanded }
    }

    pub fn run(&mut self, ticks: Ticks, meter: &mut Meter) {
        if self.is_finished() {
            return;
        }
        let start = meter.spent();
        let (had, search) =
            self.searches.iter_mut().min_by_key(|(had, _)| *had).expect("not empty");
        search.run(ticks, meter);
        *had += 1 + meter.spent() - start;
        let (lower, upper) = search.bounds();
        self.lower = self.lower.max(lower);
        if upper < self.upper
            && let Some(solution) = search.solution(meter)
        {
            (self.upper, self.incumbent) = (upper, Some(solution));
            self.tighten(upper);
        }
    }

    pub fn tighten(&mut self, budget: Cost) {
        self.subproblem.tighten(budget);
        self.searches.iter_mut().for_each(|(_, search)| search.tighten(budget));
    }

    pub fn is_finished(&self) -> bool {
        self.searches.iter().any(|(_, search)| search.is_finished())
    }

    pub fn bounds(&mut self) -> (Cost, Cost) {
        // A new budget may have finished a search since it last ran.
        let finished = self.searches.iter_mut().filter(|(_, search)| search.is_finished());
        self.lower = finished.fold(self.lower, |lower, (_, search)| lower.max(search.bounds().0));
        (self.lower.min(self.upper), self.upper)
    }

    pub fn solution(&self) -> Option<Vec<State>> {
        self.incumbent.clone()
    }

    pub fn leave_trace(&mut self) {
        self.searches.iter_mut().for_each(|(_, search)| search.leave_trace());
    }

    pub fn nodes(&self) -> u64 {
        self.inherited_nodes + self.searches.iter().map(|(_, search)| search.nodes()).sum::<u64>()
    }
}
