//! Discrete graphical models, their file formats, and answers to questions about them.
//!
//! ```
//! use aogrid_model::{Factor, Model, cost_to_log10};
//!
//! let coin = Factor { scope: vec![0], costs: vec![-f64::ln(0.9), -f64::ln(0.1)] };
//! let model = Model { domains: vec![2], factors: vec![coin] };
//! assert!((cost_to_log10(model.cost(&[1])) + 1.0).abs() < 1e-12);
//! ```

mod answer;
mod bayesian;
pub mod cases;
mod entry;
mod finder;
pub mod formats;
pub mod generate;
mod legend;
mod model;
mod names;
mod room;
#[cfg(feature = "testing")]
pub mod testing;
mod text;
pub mod uai;
mod validate;

pub use answer::{
    Answer, Confidence, Progress, Solution, Stats, Status, StopReason, Task, Winner, WorkerStats,
};
pub use finder::Finder;
pub use legend::{CostUnits, Legend};
pub use model::{Cost, Evidence, Factor, Model, State, VarId, cost_to_log10};
pub use names::{Names, Variable};
pub use text::{ReadError, is_stdin};
