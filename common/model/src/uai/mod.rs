//! The file formats of the UAI inference competitions: models, evidence, queries, orderings and
//! results. Models are read by [`crate::formats::read_model`].

mod evidence;
mod ordering;
mod query;
mod result;
pub(crate) mod table_order;
mod write;

pub use evidence::{EvidenceDialect, Observed, evidence_beside, read_evidence};
pub use ordering::{read_ordering, write_ordering};
pub use query::{query_beside, read_query};
pub use result::{read_assignment, write_result};
pub use table_order::TableOrder;
pub use write::{write_logarithms, write_model};
