//! The jobs that stand for single cases. They live only inside the scheduler: no shell hears of
//! them, and a snapshot has their cases as still waiting.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aogrid_solver::JobId;

use super::{Command, JobState, Scheduler};
use crate::run::{Ending, Run};

/// No store hands out an id this large.
pub const FIRST_CHILD: JobId = 1 << 62;

impl Scheduler {
    /// Gives each job with cases up to a child for each core.
    pub(super) fn start_children(&mut self, now: Duration, out: &mut Vec<Command>) {
        let cores = self.cores();
        let parents =
            self.running.range(..FIRST_CHILD).filter(|(_, run)| run.record.answers.is_some());
        for parent in parents.map(|(&id, _)| id).collect::<Vec<_>>() {
            let alive = self.children.values().filter(|&&(of, _)| of == parent).count();
            for _ in alive..cores {
                let next = self.running.get_mut(&parent).and_then(|run| run.next_child(now, cores));
                let Some((row, job)) = next else { break };
                self.last_child += 1;
                let id = FIRST_CHILD + self.last_child;
                self.children.insert(id, (parent, row));
                self.running.insert(id, Run::new(id, Arc::new(job), now, Duration::ZERO, out));
            }
        }
    }

    /// For each job with children, the cores that they have together.
    pub(super) fn cores_of_families(&self) -> BTreeMap<JobId, usize> {
        let mut cores = BTreeMap::new();
        for (child, &(parent, _)) in &self.children {
            *cores.entry(parent).or_default() += self.running.get(child).map_or(0, Run::busy_cores);
        }
        cores
    }

    /// A job that is ending takes its children with it.
    pub(super) fn end_orphans(&mut self) {
        for (child, (parent, _)) in &self.children {
            let ending = self.running.get(parent).and_then(|parent| parent.ending.clone());
            if let Some(child) = self.running.get_mut(child).filter(|child| child.ending.is_none())
            {
                child.ending = ending;
            }
        }
    }

    pub(super) fn hand_to_parent(
        &mut self,
        id: JobId,
        child: &Run,
        state: JobState,
        now: Duration,
    ) {
        let Some((parent, row)) = self.children.remove(&id) else { return };
        let answer = match state {
            JobState::Failed(reason) => Err(reason),
            _ => Ok(child.record.answer(now)),
        };
        if let Some(parent) = self.running.get_mut(&parent) {
            parent.adopt(row, answer, child.served, now);
            if parent.is_proved() {
                parent.ending.get_or_insert(Ending::Proved);
            }
        }
    }
}
