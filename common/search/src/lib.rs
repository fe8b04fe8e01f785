//! The AND/OR search space, and the algorithms that walk it.
//!
//! [`afresh::solve`] orders a network, builds a heuristic and searches, each within its own effort:
//!
//! ```
//! use aogrid_inference::{Meter, Network};
//! use aogrid_search::afresh::{self, Effort};
//!
//! let model = aogrid_model::generate::grid(8, 2.0, 1);
//! let effort = Effort { ordering: 100_000, heuristic: 100_000, search: 100_000_000 };
//! let (rng, meter) = (&mut fastrand::Rng::with_seed(0), &mut Meter::of(u64::MAX));
//! let attempt = afresh::solve(Network::from_model(&model, &[]), f64::INFINITY, effort, rng, meter);
//! let (cost, states) = attempt.unwrap().solution.unwrap();
//! assert!((cost - model.cost(&states)).abs() < 1e-9);
//! ```
//!
//! [`NodeSearch`] shows those steps one by one. An [`Ordered`] network and a heuristic make a
//! [`Space`], and each node of that is a [`Subproblem`].
//!
//! | To | Use |
//! |---|---|
//! | Solve a node exactly | [`aobb`], [`best_first`], [`rbfaoo`], [`cutset`] |
//! | Solve a network in an order of its own | [`dynamic`], [`join_tree`], [`afse`] |
//! | Find good assignments | [`lds`], [`local`] |
//! | List the best assignments | [`m_best`] |
//! | Sum a heavily constrained network | [`counting`], on the clauses of [`sat`] |

pub mod afresh;
pub mod afse;
pub mod aobb;
pub mod best_first;
mod cache;
pub mod counting;
pub mod cutset;
pub mod dynamic;
mod finding;
mod from_cache;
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
