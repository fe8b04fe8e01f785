//! How hard a model is for exact inference.

use std::f64::consts::LOG10_2;

use aogrid_inference::ordering::{self, Graph};
use aogrid_inference::reduce::{Rules, Trail, simplify};
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::{Cost, Evidence, Model, VarId};

use crate::Job;

const ORDERING_TICKS: Ticks = 200_000_000;

/// The shape of a model after evidence and zeros, under the best ordering of a short search.
pub struct Structure {
    pub width: usize,
    pub height: usize,
    pub components: usize,
    /// The table entries that exact elimination visits.
    pub log10_elimination_entries: f64,
    /// The memory that its messages take.
    pub log10_elimination_bytes: f64,
}

/// A min-fill ordering of the whole model, for a job that ended before it needed one.
pub fn quick_ordering(job: &Job) -> Vec<VarId> {
    let graph = Graph::of(&job.network());
    ordering::search(&graph, None, &mut fastrand::Rng::with_seed(0), &mut Meter::of(0))
        .order()
        .to_vec()
}

/// With a query, the ordering is constrained to sum out all other variables first.
pub fn structure(model: &Model, evidence: &Evidence, query: Option<&[VarId]>) -> Structure {
    let mut meter = Meter::of(ORDERING_TICKS);
    let mut network = Network::from_model(model, evidence);
    if let Some(query) = query {
        network.summed.fill(true);
        query.iter().for_each(|&var| network.summed[var] = false);
    }
    let network = simplify(network, Rules::Zeros, &mut Trail::default(), &mut meter);
    let tree =
        ordering::search(&Graph::of(&network), None, &mut fastrand::Rng::with_seed(0), &mut meter);
    Structure {
        width: tree.width(),
        height: tree.height(),
        components: tree.children(tree.root()).len(),
        log10_elimination_entries: tree.log2_entries() * LOG10_2,
        log10_elimination_bytes: tree.log2_message_entries(&network.domains) * LOG10_2
            + (size_of::<Cost>() as f64).log10(),
    }
}
