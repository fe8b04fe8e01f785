//! What drawing each variable reads, and where its state is kept for as long as others need it.

use aogrid_inference::Network;
use aogrid_inference::minibucket::{MiniBuckets, Source};
use aogrid_inference::ordering::PseudoTree;
use aogrid_model::{Cost, VarId};

/// The bits of a partial assignment that hold one variable's state.
#[derive(Clone, Copy, Default)]
pub struct Slot {
    pub word: usize,
    pub shift: u32,
    pub mask: u64,
}

pub struct Lookup<'a> {
    pub costs: &'a [Cost],
    /// Where each earlier variable is kept, and its stride.
    pub terms: Vec<(Slot, u32)>,
}

pub struct Stage<'a> {
    pub var: VarId,
    pub domain: usize,
    pub slot: Slot,
    /// These have a cost for each state.
    pub tables: Vec<Lookup<'a>>,
    /// These have one, which has been counted already.
    pub sent: Vec<Lookup<'a>>,
    /// For each member of a beam.
    pub ticks: f64,
}

/// Parents first, and small subtrees before large ones, whose evidence comes too late otherwise.
fn drawing_order(tree: &PseudoTree, buckets: &MiniBuckets, everything: bool) -> Vec<VarId> {
    let mut drawn = vec![everything; tree.root() + 1];
    for var in 0..tree.root() {
        drawn[var] |= buckets.partition.bucket(var).len() > 1;
        drawn[tree.parent(var)] |= drawn[var];
    }
    let (mut order, mut stack) = (Vec::new(), vec![tree.root()]);
    while let Some(var) = stack.pop() {
        order.extend((var != tree.root()).then_some(var));
        stack.extend(tree.children(var).iter().rev().filter(|&&child| drawn[child]));
    }
    order
}

/// The stages in order, and the number of words that their slots take.
pub fn compile<'a>(
    network: &'a Network,
    tree: &PseudoTree,
    buckets: &'a MiniBuckets,
    everything: bool,
) -> (Vec<Stage<'a>>, usize) {
    let (order, partition) = (drawing_order(tree, buckets, everything), &buckets.partition);
    let mut last_use = vec![0; network.variables()];
    for (place, &var) in order.iter().enumerate() {
        let read = partition.minis[partition.bucket(var)].iter().flat_map(|mini| &mini.scope);
        read.for_each(|&other| last_use[other] = place);
    }
    let mut freed = vec![Vec::new(); order.len()];
    order.iter().for_each(|&var| freed[last_use[var]].push(var));

    let widest = order.iter().map(|&var| network.domains[var]).max().unwrap_or(0);
    let bits = widest.max(2).next_power_of_two().ilog2();
    let per_word = (u64::BITS / bits) as usize;
    let (mut slots, mut free, mut used) =
        (vec![Slot::default(); network.variables()], Vec::new(), 0);
    let mut stages = Vec::new();
    for (&var, freed) in order.iter().zip(freed) {
        let lookup = |source| {
            let (view, mut stride) = (buckets.view(network, source), 1);
            let mut terms = Vec::new();
            for &other in view.scope {
                terms.extend((other != var).then_some((slots[other], stride as u32)));
                stride *= network.domains[other];
            }
            Lookup { costs: view.costs, terms }
        };
        let inputs = partition.minis[partition.bucket(var)].iter().flat_map(|mini| &mini.inputs);
        let tables: Vec<_> = inputs.copied().map(lookup).collect();
        let sent: Vec<_> = partition.bucket(var).map(Source::Message).map(lookup).collect();

        slots[var] = free.pop().unwrap_or_else(|| {
            used += 1;
            let (word, place) = ((used - 1) / per_word, (used - 1) % per_word);
            Slot { word, shift: place as u32 * bits, mask: (1 << bits) - 1 }
        });
        free.extend(freed.into_iter().map(|other| slots[other]));
        let domain = network.domains[var];
        let terms: usize = tables.iter().chain(&sent).map(|lookup| lookup.terms.len()).sum();
        let ticks = 3.0
            + 0.1 * terms as f64
            + sent.len() as f64
            + domain as f64 * (3.0 + 0.4 * tables.len() as f64);
        stages.push(Stage { var, domain, slot: slots[var], tables, sent, ticks });
    }
    (stages, used.div_ceil(per_word))
}
