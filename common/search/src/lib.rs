//! The AND/OR search space, and the algorithms that walk it.

pub mod aobb;
mod cache;
pub mod dynamic;
mod finding;
pub mod lds;
pub mod local;
mod ordered;
mod space;

pub use cache::Cache;
pub use finding::{Finding, NodeId};
pub use ordered::Ordered;
pub use space::Space;
