//! Discrete graphical models, their file formats, and answers to questions about them.

mod answer;
mod model;

pub use answer::{Answer, Progress, Stats, Status, StopReason, Task, WorkerStats};
pub use model::{Cost, Evidence, Factor, Model, State, VarId, cost_to_log10};
