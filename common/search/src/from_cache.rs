//! Solutions and findings read from the cache, for searches that do not hold them themselves.

use std::collections::VecDeque;

use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State};

use crate::aobb::Aobb;
use crate::cache::Entry;
use crate::finding::{ENOUGH_FINDINGS, ENOUGH_OPEN_NODES};
use crate::subproblem::just_above;
use crate::{Finding, NodeSearch, Subproblem};

impl Subproblem<'_> {
    /// A solution of this excess, which a search has just proved optimal. AOBB follows the cache
    /// to it, and fills any gaps.
    pub(crate) fn trace(&self, excess: Cost, meter: &mut Meter) -> Option<Vec<State>> {
        let mut tracer = Aobb::new(Self { limit: just_above(excess), ..self.clone() }, false);
        meter.within(Ticks::MAX, |meter| tracer.finish(meter));
        tracer.solution(meter)
    }

    /// Expands the top of the graph, with what is in the cache and this much about the top node.
    pub(crate) fn split_by_cache(
        &self,
        lower: Cost,
        solution: Option<Vec<State>>,
        meter: &mut Meter,
    ) -> Vec<Finding> {
        let Self { space, cache, .. } = *self;
        let (mut indices, mut findings) = (space.scratch(), Vec::new());
        let mut cached = |var, assignment: &[State]| {
            let known = space.locate(var, assignment, &mut indices).and_then(|key| cache.get(key));
            let mut excesses = vec![0.0; space.nodes[var].domain];
            if !space.ordered.is_summed(var) {
                space.excesses(var, assignment, &indices, &mut excesses);
            }
            (known.unwrap_or(Entry { excess: 0.0, best: None }), excesses)
        };
        // Each node to describe, and the excess below which it is worth expanding.
        let mut queue =
            VecDeque::from([(space.ordered.node(self.top, &self.assignment), self.limit)]);
        let (mut assignment, mut open) = (self.assignment.clone(), 1);
        while let Some((node, limit)) = queue.pop_front() {
            let var = node.var;
            space.ordered.lead_to(&node, &mut assignment);
            let mut finding = space.finding(var, &mut assignment);
            let (base, (entry, excesses)) = (finding.lower, cached(var, &assignment));
            finding.lower = (base + entry.excess).max(if var == self.top { lower } else { base });
            open -= usize::from(limit > 0.0);
            if entry.best.is_some() {
                let solved = Self { top: var, assignment: assignment.clone(), base, ..*self };
                finding.solution = solved.trace(entry.excess, meter);
            } else if entry.excess < limit
                && !space.is_exact(var)
                && !space.ordered.is_summed(var)
                && open < ENOUGH_OPEN_NODES / 2
                && findings.len() < ENOUGH_FINDINGS
            {
                let children = space.ordered.children(var);
                for (state, excess) in excesses.into_iter().enumerate() {
                    assignment[var] = state as State;
                    let mut total = excess;
                    if excess < limit {
                        let known: Vec<_> = children
                            .iter()
                            .map(|&child| cached(child, &assignment).0.excess)
                            .collect();
                        total += known.iter().sum::<Cost>();
                        for (child, known) in children.iter().zip(known).filter(|_| total < limit) {
                            // Small siblings are left whole.
                            let limit = if Some(child) == children.last() {
                                limit - total + known
                            } else {
                                0.0
                            };
                            open += usize::from(limit > 0.0);
                            queue.push_back((space.ordered.node(*child, &assignment), limit));
                        }
                    }
                    finding.branches.push(base + total);
                }
            }
            findings.push(finding);
        }
        findings[0].solution = findings[0].solution.take().or(solution);
        meter.spend((3 * findings.len() * space.nodes.len()) as Ticks);
        findings
    }
}
