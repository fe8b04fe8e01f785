//! A whole cluster in one process: the real scheduler and the real searches, under a virtual clock.
//!
//! Only one core runs at a time, the one whose clock is furthest behind. So a run always repeats,
//! and takes as long as all its work on one real core.

mod core;
mod faults;
mod figures;
mod worker;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aogrid_inference::Ticks;
use aogrid_model::{Answer, Progress};
use aogrid_proto::payload;
use aogrid_solver::{Instruction, Job, JobId, Report};
use aogrid_worker::Resources;
use serde::Serialize;

use crate::{Command, Event, JobState, Scheduler, WorkerId, WorkerInfo};
use faults::Faults;
pub use figures::Figures;
use figures::Sizes;
use worker::{Turn, Worker};

const JOB: JobId = 1;
/// What each message in or out costs the master, apart from its work on the frontier. A worker
/// pays as much for each that it gets.
const MESSAGE_COST: Duration = Duration::from_micros(10);
/// The master's link, in each direction: 8 Gbit/s.
const BYTE_COST: Duration = Duration::from_nanos(1);

/// A worker takes this many times as long to decode a message, and to store what it holds.
const DECODING: u32 = 4;

/// Measured on long searches, which miss the processor's caches more than ticks allow for.
fn time_of(ticks: Ticks) -> Duration {
    2 * Duration::from_nanos(ticks)
}

#[derive(Clone, Copy, Debug)]
pub struct Cluster {
    pub workers: usize,
    /// Of each worker.
    pub resources: Resources,
    /// Of a message, one way.
    pub latency: Duration,
    /// The seed of a schedule of crashes, duplicates, delays and restarts of the master.
    pub faults: Option<u64>,
}

enum Happening {
    /// The master learns of it.
    Event(Event),
    Instruction(WorkerId, Instruction),
    /// A core's clock reaches the end of its turn.
    Turn {
        worker: WorkerId,
        core: usize,
        report: Option<Report>,
    },
}

struct Simulation<'a> {
    cluster: Cluster,
    job: Arc<Job>,
    observe: &'a mut dyn FnMut(&Progress),
    now: Duration,
    /// By time, and then in the order of scheduling.
    agenda: BTreeMap<(Duration, u64), Happening>,
    scheduled: u64,
    scheduler: Scheduler,
    /// When the master's thread, and each direction of its link, are next free.
    master_free: Duration,
    inward_free: Duration,
    outward_free: Duration,
    workers: BTreeMap<WorkerId, Worker>,
    last_worker: WorkerId,
    faults: Option<Faults>,
    figures: Figures,
    sizes: Sizes,
}

/// Runs a valid job to its end. `observe` is called for each change in the bounds.
pub fn simulate(
    job: Arc<Job>,
    cluster: Cluster,
    mut observe: impl FnMut(&Progress),
) -> Result<(Answer, Figures), String> {
    let mut simulation = Simulation {
        cluster,
        job: job.clone(),
        observe: &mut observe,
        now: Duration::ZERO,
        agenda: BTreeMap::new(),
        scheduled: 0,
        scheduler: Scheduler::default(),
        master_free: Duration::ZERO,
        inward_free: Duration::ZERO,
        outward_free: Duration::ZERO,
        workers: BTreeMap::new(),
        last_worker: 0,
        faults: cluster.faults.map(Faults::new),
        figures: Figures::default(),
        sizes: Sizes::default(),
    };
    (0..cluster.workers).for_each(|_| simulation.add_worker(Duration::ZERO));
    let submitted = Event::Submitted { id: JOB, job, elapsed: Duration::ZERO };
    simulation.schedule(Duration::ZERO, Happening::Event(submitted));
    while !simulation.step()? {}

    let Simulation { scheduler, now, figures, sizes, .. } = simulation;
    if let Some(JobState::Failed(reason)) = scheduler.job(now, JOB).map(|job| job.state) {
        return Err(reason);
    }
    let mut answer = scheduler.answer(now, JOB).expect("the job has ended");
    // These come from the real clock.
    (answer.stats.nodes_per_second, answer.stats.table_entries_per_second) = (0.0, 0.0);
    Ok((answer, Figures { rank_correlation: sizes.rank_correlation(), ..figures }))
}

impl Simulation<'_> {
    fn schedule(&mut self, at: Duration, happening: Happening) {
        self.scheduled += 1;
        self.agenda.insert((at, self.scheduled), happening);
    }

    fn add_worker(&mut self, at: Duration) {
        self.last_worker += 1;
        let (id, Resources { threads, memory }) = (self.last_worker, self.cluster.resources);
        self.workers.insert(id, Worker::new(self.cluster.resources));
        let info = WorkerInfo { name: format!("simulated {id}"), threads, memory };
        self.schedule(at, Happening::Event(Event::WorkerJoined { id, info }));
    }

    /// Returns whether the job has ended.
    fn step(&mut self) -> Result<bool, String> {
        let next = self.agenda.first_key_value().map(|(&(at, _), _)| at);
        if let Some(deadline) = self.scheduler.next_deadline()
            && next.is_none_or(|next| deadline < next)
        {
            self.schedule(deadline.max(self.now), Happening::Event(Event::Tick));
        }
        let ((at, _), happening) =
            self.agenda.pop_first().ok_or("the job has stalled, with every core idle")?;
        self.now = at;
        match happening {
            Happening::Event(event) => return Ok(self.tell_master(event)),
            Happening::Instruction(id, instruction) => {
                let worker = self.workers.get_mut(&id);
                if let Some(core) = worker.and_then(|worker| worker.instruct(instruction)) {
                    self.run_core(id, core, None);
                }
            }
            Happening::Turn { worker, core, report } => self.run_core(worker, core, report),
        }
        Ok(false)
    }

    /// Sends the report that ended a core's last turn, and gives it the next.
    fn run_core(&mut self, id: WorkerId, core: usize, report: Option<Report>) {
        if let Some(report) = report.filter(|_| self.workers.contains_key(&id)) {
            let restarts = self.figures.restarts;
            self.inject_fault(id, &report);
            let arrival = self.inward_free.max(self.now) + self.transmission(&report);
            let survivor = self.workers.get_mut(&id).filter(|_| self.figures.restarts == restarts);
            let Some(worker) = survivor else { return };
            let goes_on = worker.goes_on_after(core, &report);
            self.inward_free = arrival;
            worker.last_up = worker.last_up.max(arrival + self.cluster.latency);
            let at = worker.last_up;
            self.schedule(at, Happening::Event(Event::Reported { worker: id, report }));
            if !goes_on {
                return;
            }
        }
        let Some(worker) = self.workers.get_mut(&id) else { return };
        let Turn { worked, waited, report } = worker.take_turn(core);
        self.figures.work_seconds += worked.as_secs_f64();
        self.schedule(self.now + worked + waited, Happening::Turn { worker: id, core, report });
    }

    /// Returns whether the job has ended.
    fn tell_master(&mut self, event: Event) -> bool {
        if let Event::Reported { report, .. } = &event {
            self.sizes.count(report);
        }
        let begun = self.now.max(self.master_free);
        let commands = self.scheduler.handle(begun, event);
        let took = time_of(self.scheduler.take_work()) + MESSAGE_COST * (1 + commands.len() as u32);
        self.master_free = begun + took;
        self.figures.master_seconds += took.as_secs_f64();
        for command in commands {
            match command {
                Command::Instruct(worker, instruction) => self.instruct(worker, instruction),
                Command::Improved(_, progress) => (self.observe)(&progress),
                Command::Finished(_) => return true,
            }
        }
        false
    }

    fn instruct(&mut self, id: WorkerId, instruction: Instruction) {
        if let Instruction::Run(lease) = &instruction
            && let Some(estimate) = self.scheduler.estimate(JOB, lease.id)
        {
            self.sizes.expect(lease.id, estimate);
        }
        let transmission = self.transmission(&instruction);
        self.outward_free = self.outward_free.max(self.master_free) + transmission;
        let Some(worker) = self.workers.get_mut(&id) else { return };
        worker.owe(MESSAGE_COST + DECODING * transmission);
        worker.last_down = worker.last_down.max(self.outward_free + self.cluster.latency);
        let at = worker.last_down;
        self.schedule(at, Happening::Instruction(id, instruction));
    }

    /// How long a message takes the master's link.
    fn transmission(&mut self, message: &impl Serialize) -> Duration {
        let bytes: usize = payload::chunks(message).map(|chunk| chunk.data.len()).sum();
        self.figures.messages += 1;
        self.figures.bytes += bytes as u64;
        BYTE_COST * bytes as u32
    }
}
