//! Runs subproblems on a pool of threads, for a master in this process or across the network.
//!
//! A [`Pool`] follows instructions, and reports on its own threads:
//!
//! ```
//! use aogrid_solver::{Instruction, Job, Lease, News, Work};
//! use aogrid_worker::{Pool, Resources};
//!
//! let (sender, reports) = std::sync::mpsc::channel();
//! let pool = Pool::new(Resources { threads: 1, memory: 1 << 28 }, move |it| drop(sender.send(it)));
//! pool.instruct(Instruction::Load(1, Job::default().into()));
//! let (work, cutoff) = (Work::Plan { reduce: true, listing: false }, f64::INFINITY);
//! let lease = Lease { id: 7, job: 1, epoch: None, work, allowance: 1000, cutoff, lower: -cutoff, seed: 0 };
//! pool.instruct(Instruction::Run(lease));
//! assert!(reports.iter().any(|report| matches!(report.news, News::Finished(_))));
//! ```

pub mod connection;
mod departure;
mod desk;
mod membership;
mod pool;
mod resources;

pub use desk::Desk;
pub use pool::Pool;
pub use resources::{Resources, exit_would_take, peak_memory_bytes};
