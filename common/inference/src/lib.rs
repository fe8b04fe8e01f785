//! Table kernels, reductions, orderings, mini-buckets and sums, on networks of costs to minimise.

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
