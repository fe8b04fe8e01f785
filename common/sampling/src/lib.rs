//! Estimates of sums and marginals, with their error bounds.
//!
//! A sum that is too wide to do exactly gets certain bounds on its cost, and samples:
//!
//! ```
//! use aogrid_inference::{Meter, Network, kernel::Kernel};
//! use aogrid_sampling::valuation;
//!
//! let network = Network::from_model(&aogrid_model::generate::grid(30, 1.0, 1), &[]);
//! let (rng, meter) = (&mut fastrand::Rng::with_seed(0), &mut Meter::of(10_000_000));
//! let kernel = &mut Kernel::default();
//! let sum = valuation::value(network, &[0; 900], 1 << 24, kernel, rng, meter).unwrap();
//! assert!(sum.floor < sum.cost && sum.samples.is_some());
//! ```
//!
//! [`importance`] and [`formulas`] draw samples into a [`Tally`], which gives an [`Interval`].
//! [`ijgp`] estimates without samples, and an [`Explainer`] tells why evidence is impossible.

mod conflict;
pub mod formulas;
pub mod ijgp;
pub mod importance;
mod interval;
mod mean_field;
mod normal;
mod oracle;
mod order;
mod sat_solver;
mod tally;
pub mod valuation;

pub use conflict::Explainer;
pub use interval::Interval;
pub use mean_field::mean_field;
pub use tally::Tally;
