//! The threads that run leases.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use aogrid_solver::{Instruction, Report, Task};

use crate::{Desk, Resources, peak_memory_bytes};

/// Reading the peak memory takes longer than a small lease.
const MEMORY_READING_INTERVAL: Duration = Duration::from_millis(20);

/// Follows a master's instructions. Dropping it abandons all work and lets its threads end.
pub struct Pool {
    shared: Arc<Shared>,
}

struct Shared {
    deliver: Box<dyn Fn(Report) + Send + Sync>,
    state: Mutex<State>,
    work_arrived: Condvar,
}

struct State {
    desk: Desk,
    queue: VecDeque<Task>,
    /// Threads start on demand, one for each lease, so that an easy model starts only one.
    started: usize,
    /// While this holds, one lease at a time waits for [`Pool::help`], and starts no thread.
    is_helped: bool,
    closed: bool,
}

impl Pool {
    /// `deliver` is called on the pool's threads, and may call [`Pool::instruct`].
    pub fn new(resources: Resources, deliver: impl Fn(Report) + Send + Sync + 'static) -> Self {
        let state = State {
            desk: Desk::new(resources),
            queue: VecDeque::new(),
            started: 0,
            is_helped: false,
            closed: false,
        };
        let shared = Shared {
            deliver: Box::new(deliver),
            state: Mutex::new(state),
            work_arrived: Condvar::new(),
        };
        Self { shared: Arc::new(shared) }
    }

    /// Never waits for a lease.
    pub fn instruct(&self, instruction: Instruction) {
        let mut state = self.shared.state();
        let Some(task) = state.desk.instruct(instruction) else { return };
        state.queue.push_back(task);
        if !state.is_helped {
            self.start_threads(&mut state);
            self.shared.work_arrived.notify_one();
        }
    }

    fn start_threads(&self, state: &mut State) {
        while state.started < state.desk.leases() {
            state.started += 1;
            let shared = self.shared.clone();
            std::thread::spawn(move || shared.work());
        }
    }

    /// Calls `begin`, and then runs the leases on this thread for as long as they come one at a
    /// time and `goes_on`. A small model takes less time than starting a thread does.
    /// Returns whether threads had to take over.
    pub fn help(&self, begin: impl FnOnce(), mut goes_on: impl FnMut(&Task) -> bool) -> bool {
        self.shared.state().is_helped = true;
        begin();
        loop {
            let mut state = self.shared.state();
            let is_alone = state.queue.len() == 1;
            let Some(task) = state.queue.pop_front_if(|task| is_alone && goes_on(task)) else {
                state.is_helped = false;
                self.start_threads(&mut state);
                return state.started > 0;
            };
            drop(state);
            let report = task.run(&self.shared.deliver);
            self.shared.state().desk.end_lease(report.lease);
            (self.shared.deliver)(report);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        let mut state = self.shared.state();
        state.closed = true;
        state.desk.abandon();
        self.shared.work_arrived.notify_all();
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn next_task(&self) -> Option<Task> {
        let waiting = |state: &mut State| state.queue.is_empty() && !state.closed;
        let mut state = self.work_arrived.wait_while(self.state(), waiting).ok()?;
        if state.closed { None } else { state.queue.pop_front() }
    }

    fn work(&self) {
        let mut last_reading: Option<Instant> = None;
        while let Some(task) = self.next_task() {
            let mut report = task.run(&self.deliver);
            if last_reading.is_none_or(|at| at.elapsed() >= MEMORY_READING_INTERVAL) {
                report.usage.peak_memory_bytes = peak_memory_bytes();
                last_reading = Some(Instant::now());
            }
            self.state().desk.end_lease(report.lease);
            (self.deliver)(report);
        }
    }
}
