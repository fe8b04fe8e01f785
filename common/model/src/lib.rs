//! Discrete graphical models, their file formats, and answers to questions about them.

mod answer;
pub mod generate;
mod model;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
pub mod uai;
mod validate;

pub use answer::{
    Answer, Confidence, Progress, Solution, Stats, Status, StopReason, Task, Winner, WorkerStats,
};
pub use model::{Cost, Evidence, Factor, Model, State, VarId, cost_to_log10};
pub use text::ReadError;
