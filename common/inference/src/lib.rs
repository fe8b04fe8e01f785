//! Table kernels, reductions, orderings, mini-buckets and sums, on networks of costs to minimise.
//!
//! Mini-buckets bound the least cost, and are exact once no bucket is split:
//!
//! ```
//! use aogrid_inference::kernel::Kernel;
//! use aogrid_inference::minibucket::{Cap, MiniBuckets, Partition};
//! use aogrid_inference::{Meter, Network};
//!
//! let network = Network::from_model(&aogrid_model::generate::grid(6, 2.0, 1), &[]);
//! let bound = |cap| {
//!     let (kernel, meter) = (&mut Kernel::default(), &mut Meter::of(0));
//!     let partition = Partition::new(&network, cap, meter);
//!     MiniBuckets::new(&network, partition, 0, f64::INFINITY, kernel, meter).unwrap().bound()
//! };
//! assert!(bound(Cap { variables: 2, ..Cap::NONE }) < bound(Cap::NONE));
//! ```

mod buffer;
pub mod consistency;
pub mod dual;
pub mod kernel;
mod marginal;
mod meter;
pub mod minibucket;
mod network;
pub mod ordering;
pub mod reduce;
pub mod sums;
mod table;

pub use meter::{Meter, Ticks};
pub use network::Network;
pub use table::{Table, View, argmin, least, table_size};

use aogrid_model::Cost;

/// Costs this close are a tie. It covers rounding only, so that ties prune.
pub const TIE: Cost = 1e-11;
