//! Leases that count one cube of the original model by search.

use std::sync::Arc;

use aogrid_model::{Evidence, Task};
use aogrid_search::counting::{Counter, clause_bytes};

use super::Context;
use crate::{Outcome, pace};

/// Enough to split a cube among a thousand cores at once.
const SPLITTERS: usize = 10;

/// The searches that a worker keeps between leases.
#[derive(Default)]
pub(crate) struct Counters {
    /// Each with the cube that it is in the middle of, if any.
    idle: Vec<(Option<Evidence>, Counter)>,
    made: usize,
}

impl Context<'_> {
    pub(super) fn count(&mut self, cube: &Evidence) -> Outcome {
        let Some(mut counter) = self.counter_for(cube) else { return Outcome::OutOfMemory };
        let sum = counter.run(&mut self.meter);
        let paused = sum.is_none().then(|| cube.clone());
        let outcome = match sum {
            Some(sum) => Outcome::Counted(sum),
            None => Outcome::Paused {
                so_far: counter.cost_so_far(),
                splitters: counter.split_variables(cube, SPLITTERS),
            },
        };
        self.pace();
        pace::lock(&self.task.workspace.counters).idle.push((paused, counter));
        outcome
    }

    /// `None` if the clauses do not fit the memory.
    fn counter_for(&mut self, cube: &Evidence) -> Option<Counter> {
        let workspace = &self.task.workspace;
        let mut counters = pace::lock(&workspace.counters);
        let find = |wanted| counters.idle.iter().position(|(own, _)| own.as_ref() == wanted);
        if let Some(at) = find(Some(cube)) {
            return Some(counters.idle.remove(at).1);
        }
        let is_ancestor = |(own, _): &(Option<Evidence>, _)| {
            own.as_ref().is_some_and(|own| cube.starts_with(own))
        };
        let oldest =
            (counters.made >= workspace.site.threads && !counters.idle.is_empty()).then_some(0);
        let mut counter = match counters.idle.iter().position(is_ancestor).or(find(None)).or(oldest)
        {
            Some(at) => counters.idle.remove(at).1,
            None => {
                let network = Some(self.job.network()).filter(|all| workspace.fits_clauses(all))?;
                counters.made += 1;
                let bytes = workspace.memory_for_counting() / workspace.site.threads as u64;
                let bytes = bytes.saturating_sub(clause_bytes(&network)).max(bytes / 4);
                let bytes = bytes.min(self.job.options.cache_bytes.unwrap_or(u64::MAX));
                Counter::new(Arc::new(network), bytes, self.job.options.task == Task::Mar)
            }
        };
        counter.start(cube);
        Some(counter)
    }
}
