//! The AND/OR search space, and the algorithms that walk it.

pub mod afresh;
pub mod afse;
pub mod aobb;
pub mod best_first;
mod cache;
pub mod counting;
pub mod cutset;
pub mod dynamic;
mod finding;
pub mod join_tree;
pub mod lds;
pub mod local;
pub mod m_best;
mod node_search;
mod open_sets;
mod ordered;
pub mod rbfaoo;
pub mod sat;
mod space;
mod subproblem;
mod sums;

pub use cache::{Cache, Lesson};
pub use finding::{Finding, NodeId};
pub use node_search::NodeSearch;
pub use ordered::Ordered;
pub use space::Space;
pub use subproblem::Subproblem;
pub use sums::Sums;
