//! A simulated core: a real thread that runs only while the simulator waits for it.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};

use aogrid_inference::Ticks;
use aogrid_solver::{Pause, Report, Task, pace_this_thread};

/// A core that has nothing to report runs this far ahead of the others.
const QUANTUM: Ticks = 500_000;

/// How a turn ends.
pub enum Halt {
    Paused,
    Blocked,
    Reported(Report),
}

pub struct Core {
    /// Each message gives the thread a turn, and may begin a task.
    turns: Sender<Option<Task>>,
    halts: Receiver<(Ticks, Halt)>,
}

/// The thread's side. Once the core is dropped it runs freely, to the end of its cancelled task.
struct Thread {
    turns: Receiver<Option<Task>>,
    halts: Sender<(Ticks, Halt)>,
    worked: Cell<Ticks>,
}

impl Core {
    pub fn start() -> Self {
        let ((turns, turn), (halt, halts)) = (channel(), channel());
        std::thread::spawn(|| Thread { turns: turn, halts: halt, worked: Cell::new(0) }.run());
        Self { turns, halts }
    }

    /// Begins a task or goes on with one. Returns the work that the turn took.
    pub fn take_turn(&self, task: Option<Task>) -> (Ticks, Halt) {
        self.turns.send(task).ok();
        self.halts.recv().expect("a task catches its own panics")
    }
}

impl Thread {
    fn run(self) {
        let thread = Rc::new(self);
        let pacer = thread.clone();
        pace_this_thread(move |pause| pacer.pause(pause));
        while let Ok(Some(task)) = thread.turns.recv() {
            let report = task.run(&|report| thread.halt(Halt::Reported(report)));
            drop(task);
            thread.halts.send((thread.worked.take(), Halt::Reported(report))).ok();
        }
    }

    fn pause(&self, pause: Pause) {
        match pause {
            Pause::Blocked => self.halt(Halt::Blocked),
            Pause::Worked(ticks) => {
                self.worked.set(self.worked.get().saturating_add(ticks));
                if self.worked.get() >= QUANTUM {
                    self.halt(Halt::Paused);
                }
            }
        }
    }

    fn halt(&self, halt: Halt) {
        self.halts.send((self.worked.take(), halt)).ok();
        self.turns.recv().ok();
    }
}
