//! What runs when: the strategy, epochs, and the work that a worker is leased.
//!
//! A [`Job`] is a question. `aogrid_master::local::solve` answers it.
//!
//! ```
//! use aogrid_model::{Task, generate};
//! use aogrid_solver::{Job, Options, structure};
//!
//! let options = Options { task: Task::Mmap, ..Options::default() };
//! let job = Job { model: generate::chain(50, 3, 1), query: vec![0, 49], options, ..Job::default() };
//! assert_eq!(job.validate(), Ok(()));
//! assert_eq!(structure(&job.model, &job.evidence, None).width, 1);
//! ```

mod algorithm;
mod epoch;
mod heuristic;
mod job;
mod memory;
mod pace;
mod protocol;
mod site;
mod strategy;
mod structure;
mod task;
mod valued;
mod workspace;

pub use algorithm::Algorithm;
pub use epoch::{Epoch, EpochId};
pub use heuristic::central_space;
pub use job::{FrontierPolicy, HeuristicKind, Job, Options, tolerance};
pub use memory::PROCESS_BYTES;
pub use pace::{Pause, pace_this_thread};
pub use protocol::{
    Branching, Instruction, JobId, Lease, LeaseId, Lessons, News, Outcome, Part, Report, Samples,
    Start, Usage, Work,
};
pub use site::Site;
pub use strategy::{Activity, Assignment, Standing, Strategy};
pub use structure::{Structure, quick_ordering, structure};
pub use task::{Signals, Task};
pub use valued::Valued;
pub use workspace::Workspace;
