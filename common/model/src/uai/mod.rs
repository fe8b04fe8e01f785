//! The file formats of the UAI inference competitions: models, evidence, queries, orderings and
//! results.

mod entry;
mod evidence;
mod ordering;
mod query;
mod read;
mod result;
mod table_order;
mod write;

pub use evidence::{EvidenceDialect, evidence_beside, read_evidence};
pub use ordering::{read_ordering, write_ordering};
pub use query::{query_beside, read_query};
pub use read::{ReadOptions, read_model, read_model_with};
pub use result::{read_assignment, write_result};
pub use table_order::TableOrder;
pub use write::write_model;
