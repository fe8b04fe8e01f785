//! Handing back the top of a paused search, as a piece of AND/OR graph for others to go on with.

use aogrid_inference::{Meter, TIE, Ticks};
use aogrid_model::{Cost, State};

use super::{Aobb, Status};
use crate::Finding;
use crate::finding::{ENOUGH_FINDINGS, ENOUGH_OPEN_NODES};

/// A node with less than one part in this many of the search so far is cheap to start again.
const NEGLIGIBLE_SHARE: u64 = 32;

impl Aobb<'_> {
    /// The finished parts of the search and the open nodes that cover the rest, parents first.
    pub(super) fn top_of_stack(&mut self, meter: &mut Meter) -> Vec<Finding> {
        self.survey();
        let mut findings = Vec::new();
        let (mut open, mut assignment) = (0, self.assignment.clone());
        let mut queue = std::collections::VecDeque::from([self.top]);
        while let Some(var) = queue.pop_front() {
            let frame = &self.frames[var];
            let mut finding = self.space.finding(var, &mut assignment);
            let base = finding.lower;
            finding.lower += frame.counted;
            let expands = frame.status == Status::Active
                && (open == 0 || (self.nodes - frame.entered) * NEGLIGIBLE_SHARE >= self.nodes)
                && open < ENOUGH_OPEN_NODES
                && findings.len() < ENOUGH_FINDINGS;
            // An expanded node's current state is described by its children.
            if !expands || frame.attainable == frame.best {
                finding.solution = self.solution_below(var, meter);
            }
            if !expands {
                findings.push(finding);
                continue;
            }

            // Tried and impossible states look alike here, and this bound holds for both.
            let tried = frame.refuted.min(frame.best);
            let bound =
                |&excess: &Cost| base + if excess == Cost::INFINITY { tried } else { excess };
            finding.branches = self.untried(var).iter().map(bound).collect();
            finding.branches[self.assignment[var] as usize] = base + frame.total;
            findings.push(finding);

            let children = self.space.ordered.children(var);
            for (state, _) in
                self.untried(var).iter().enumerate().filter(|(_, e)| **e < frame.limit - TIE)
            {
                assignment[var] = state as State;
                findings.extend(
                    children.iter().map(|&child| self.space.finding(child, &mut assignment)),
                );
                open += 1;
            }
            assignment[var] = self.assignment[var];
            let (exact, searched): (Vec<_>, Vec<_>) =
                children.iter().partition(|&&c| self.space.is_exact(c));
            findings
                .extend(exact.into_iter().map(|child| self.space.finding(child, &mut assignment)));
            queue.extend(searched);
        }
        meter.spend(findings.len() as Ticks * 3 * self.frames.len() as Ticks);
        findings
    }
}
