//! A simulated worker: a real desk, its cores, and its link to the master.

use std::mem::take;
use std::time::Duration;

use aogrid_solver::{Instruction, News, Report, Task};
use aogrid_worker::{Desk, Resources};

use super::core::{Core, Halt};
use super::time_of;

/// A blocked core first tries again after this long,
const SHORTEST_WAIT: Duration = Duration::from_micros(100);
/// and later after this part of its wait so far.
const WAIT_SHARE: u32 = 16;

struct Seat {
    core: Core,
    is_busy: bool,
    next_task: Option<Task>,
    waited: Duration,
}

pub struct Worker {
    desk: Desk,
    seats: Vec<Seat>,
    /// Taking in messages, which the next turn of any core pays for.
    owed: Duration,
    /// When the last message in each direction arrives. Later ones cannot overtake it.
    pub last_up: Duration,
    pub last_down: Duration,
}

/// What a core did in one turn.
pub struct Turn {
    pub worked: Duration,
    pub waited: Duration,
    pub report: Option<Report>,
}

impl Worker {
    pub fn new(resources: Resources) -> Self {
        let (seats, owed, last_up, last_down) = Default::default();
        Self { desk: Desk::new(resources), seats, owed, last_up, last_down }
    }

    pub fn owe(&mut self, time: Duration) {
        self.owed += time;
    }

    /// Returns the core that the instruction has given a task to.
    pub fn instruct(&mut self, instruction: Instruction) -> Option<usize> {
        let task = self.desk.instruct(instruction)?;
        let core = self.seats.iter().position(|seat| !seat.is_busy).unwrap_or_else(|| {
            let (core, waited) = (Core::start(), Duration::ZERO);
            self.seats.push(Seat { core, is_busy: false, next_task: None, waited });
            self.seats.len() - 1
        });
        (self.seats[core].is_busy, self.seats[core].next_task) = (true, Some(task));
        Some(core)
    }

    pub fn take_turn(&mut self, core: usize) -> Turn {
        let seat = &mut self.seats[core];
        let (ticks, halt) = seat.core.take_turn(seat.next_task.take());
        let (worked, so_far) = (time_of(ticks) + take(&mut self.owed), take(&mut seat.waited));
        match halt {
            Halt::Paused => Turn { worked, waited: Duration::ZERO, report: None },
            Halt::Reported(report) => Turn { worked, waited: Duration::ZERO, report: Some(report) },
            Halt::Blocked => {
                let waited = SHORTEST_WAIT.max(so_far / WAIT_SHARE);
                seat.waited = so_far + waited;
                Turn { worked, waited, report: None }
            }
        }
    }

    /// Takes note of what a core has just sent. Returns whether its task goes on.
    pub fn goes_on_after(&mut self, core: usize, report: &Report) -> bool {
        if let News::Finished(_) = report.news {
            self.desk.end_lease(report.lease);
            self.seats[core].is_busy = false;
        }
        self.seats[core].is_busy
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.desk.abandon();
    }
}
