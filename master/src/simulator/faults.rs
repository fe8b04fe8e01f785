//! Seeded faults. They strike at reports, so that a short job meets as many as a long one.

use std::time::Duration;

use aogrid_solver::Report;
use fastrand::Rng;

use super::{Happening, JOB, Simulation};
use crate::{DEFAULT_CRASH_LIMIT, Event, Scheduler, WorkerId};

/// More might lawfully fail the job.
const MOST_CRASHES: u64 = DEFAULT_CRASH_LIMIT as u64 - 1;
const MOST_RESTARTS: u64 = 4;
const LONGEST_DELAY_MICROS: u64 = 30_000;

pub struct Faults {
    rng: Rng,
    /// One report in this many meets each kind of fault.
    rarity: u32,
    /// What the master's store holds, and the job's time when it was written.
    stored: Option<(Vec<u8>, Duration)>,
}

impl Faults {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { rarity: 8 << rng.u32(..5), rng, stored: None }
    }
}

impl Simulation<'_> {
    /// Called as a report is about to be sent. Its worker may be gone afterwards.
    pub(super) fn inject_fault(&mut self, worker: WorkerId, report: &Report) {
        let Some(faults) = &mut self.faults else { return };
        let later = self.now + Duration::from_micros(faults.rng.u64(..LONGEST_DELAY_MICROS));
        match faults.rng.u32(..faults.rarity) {
            0 if self.figures.crashes < MOST_CRASHES => {
                self.figures.crashes += 1;
                self.workers.remove(&worker);
                // What it has sent may arrive before the master notices, or after.
                let notice = [Event::WorkerDied, Event::WorkerLost][faults.rng.usize(..2)];
                let at = [self.now, later][faults.rng.usize(..2)];
                self.schedule(at, Happening::Event(notice(worker)));
                self.add_worker(later);
            }
            1 if self.figures.restarts < MOST_RESTARTS => self.restart_master(later),
            2 => {
                self.figures.duplicates += 1;
                let report = report.clone();
                // A stream keeps its order, so a copy never overtakes what was sent before it.
                let at = later.max(self.workers[&worker].last_up);
                self.schedule(at, Happening::Event(Event::Reported { worker, report }));
            }
            3 => {
                self.figures.delays += 1;
                let slow = self.workers.get_mut(&worker).expect("it is reporting");
                let link = if faults.rng.bool() { &mut slow.last_up } else { &mut slow.last_down };
                *link = later.max(*link);
            }
            4 | 5 => {
                let snapshot = self.scheduler.snapshot(JOB).expect("the job is running");
                let bytes = rmp_serde::to_vec_named(&snapshot).expect("a snapshot is plain data");
                faults.stored = Some((bytes, self.now));
            }
            _ => {}
        }
    }

    /// Everything is lost but the last snapshot, and the workers dial again.
    fn restart_master(&mut self, at: Duration) {
        self.figures.restarts += 1;
        (self.scheduler, self.last_worker) = (Scheduler::default(), 0);
        self.agenda.clear();
        self.workers.clear();
        let stored = self.faults.as_ref().and_then(|faults| faults.stored.as_ref());
        let snapshot =
            stored.map(|(bytes, _)| rmp_serde::from_slice(bytes).expect("it was just written"));
        let elapsed = stored.map_or(Duration::ZERO, |&(_, elapsed)| elapsed);
        self.schedule(at, Happening::Event(Event::start(JOB, self.job.clone(), snapshot, elapsed)));
        (0..self.cluster.workers).for_each(|_| self.add_worker(at));
    }
}
