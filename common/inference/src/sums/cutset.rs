//! Choosing summed variables to condition on, so that the others can be eliminated in small tables.

use aogrid_model::VarId;
use fastrand::Rng;

use crate::ordering::{self, Graph, PseudoTree};
use crate::{Meter, Network, Ticks};

/// An ordering of the summed variables of a network, less a cutset.
#[derive(Clone)]
pub struct Narrowing {
    /// The variables to condition on, the most useful first.
    pub cutset: Vec<VarId>,
    /// The network's number for each variable of the graph.
    rest: Vec<VarId>,
    /// By the network's numbers, those that are to be minimised in the end. Empty if none is.
    pub(super) minimised: Vec<bool>,
    graph: Graph,
    tree: PseudoTree,
}

impl Narrowing {
    /// With no cutset yet, and in the order of the variables' numbers.
    pub fn in_order(network: &Network, meter: &mut Meter) -> Self {
        let rest: Vec<_> = (0..network.variables()).filter(|&var| network.summed[var]).collect();
        meter.spend(network.pass_ticks() / 2);
        let graph = Graph::of(network).induced(&rest);
        let tree = PseudoTree::new(&graph, &(0..rest.len()).collect::<Vec<_>>(), meter);
        Self { cutset: Vec::new(), rest, minimised: Vec::new(), graph, tree }
    }

    /// An ordering for a plan that minimises some of the network's summed variables instead.
    pub fn constrained(
        network: &Network,
        minimised: &[bool],
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Self {
        let rest: Vec<_> = (0..network.variables()).filter(|&var| network.summed[var]).collect();
        let scopes = network.tables.iter().map(|table| &table.scope[..]);
        let summed = minimised.iter().map(|is| !is).collect();
        let graph = Graph::from_cliques(network.domains.clone(), summed, scopes).induced(&rest);
        let tree = ordering::search(&graph, None, rng, meter);
        let minimised = if minimised.contains(&true) { minimised.to_vec() } else { Vec::new() };
        Self { cutset: Vec::new(), rest, minimised, graph, tree }
    }

    /// The same, in the best order that the allowance finds.
    pub fn new(network: &Network, rng: &mut Rng, meter: &mut Meter) -> Self {
        let mut narrowing = Self::in_order(network, meter);
        let fresh = ordering::search(&narrowing.graph, None, rng, meter);
        if fresh.log2_entries() < narrowing.log2_entries() {
            narrowing.tree = fresh;
        }
        narrowing
    }

    /// The variables to eliminate, in an order that finishes one subtree before the next.
    pub fn order(&self) -> Vec<VarId> {
        self.tree.postorder().into_iter().map(|var| self.rest[var]).collect()
    }

    /// The work of one elimination.
    pub fn log2_entries(&self) -> f64 {
        self.tree.log2_entries()
    }

    pub fn width(&self) -> usize {
        self.tree.width()
    }

    pub fn log2_largest_bucket(&self) -> f64 {
        (0..self.rest.len()).map(|var| self.tree.log2_bucket(var)).fold(f64::MIN, f64::max)
    }

    /// Adds to the cutset until no bucket is above the cap, or the meter is stopped. Now and then
    /// it mends the ordering.
    pub fn cut_to(&mut self, log2_cap: f64, rng: &mut Rng, meter: &mut Meter) {
        while !self.rest.is_empty() && self.log2_largest_bucket() > log2_cap && !meter.stopped() {
            let largest = self.log2_largest_bucket();
            let cut = self.choose(largest - (largest - log2_cap) / 3.0, meter);
            self.cut(&cut, meter);
            let known = std::mem::take(&mut self.tree);
            self.tree = meter.within(meter.left() / 4, |meter| {
                ordering::search(&self.graph, Some(known), rng, meter)
            });
        }
    }

    /// Adds the one variable that is in most of the work. There must be one left.
    pub fn cut_one(&mut self, meter: &mut Meter) {
        let cut = self.choose(f64::INFINITY, meter);
        self.cut(&cut[..1], meter);
    }

    fn cut(&mut self, cut: &[VarId], meter: &mut Meter) {
        self.cutset.extend(cut.iter().map(|&var| self.rest[var]));
        let mut is_cut = vec![false; self.rest.len()];
        cut.iter().for_each(|&var| is_cut[var] = true);
        let kept: Vec<_> = self.tree.order().iter().copied().filter(|&var| !is_cut[var]).collect();
        self.graph = self.graph.induced(&kept);
        self.rest = kept.iter().map(|&var| self.rest[var]).collect();
        self.tree = PseudoTree::new(&self.graph, &(0..kept.len()).collect::<Vec<_>>(), meter);
    }

    /// At least one variable, and as many as bring every bucket down to the target.
    fn choose(&self, log2_target: f64, meter: &mut Meter) -> Vec<VarId> {
        let (tree, variables) = (&self.tree, self.rest.len());
        assert!(variables > 0, "some variable is not cut");
        let is_unlisted = |var: &VarId| tree.context(*var).is_none();
        let mut cut: Vec<_> = tree.order().iter().rev().copied().filter(is_unlisted).collect();
        if !cut.is_empty() {
            // A better ordering may spare the rest, if there is work left to look for one.
            cut.truncate(cut.len().div_ceil(if meter.exhausted() { 1 } else { 4 }));
            return cut;
        }
        let bucket = |var: VarId| tree.context(var).into_iter().flatten().copied().chain([var]);
        let mut buckets_of = vec![Vec::new(); variables];
        (0..variables).for_each(|var| bucket(var).for_each(|member| buckets_of[member].push(var)));
        let mut sizes: Vec<_> = (0..variables).map(|var| tree.log2_bucket(var)).collect();
        loop {
            let largest = sizes.iter().copied().fold(f64::MIN, f64::max);
            let is_enough = largest <= log2_target || cut.len() == variables || meter.stopped();
            if is_enough && !cut.is_empty() {
                return cut;
            }
            let mut shares = vec![0.0; variables];
            for var in (0..variables).filter(|&var| sizes[var] > largest - 10.0) {
                let share = (sizes[var] - largest).exp2();
                bucket(var).for_each(|member| shares[member] += share);
            }
            cut.iter().for_each(|&var| shares[var] = -1.0);
            let most = shares.iter().copied().fold(0.0, f64::max);
            let mut ranked: Vec<_> = (0..variables).filter(|&v| shares[v] >= most / 2.0).collect();
            ranked.sort_by(|&a, &b| shares[a].total_cmp(&shares[b]));

            // Those that share no bucket keep their shares, so one count serves them all.
            let mut has_shrunk = vec![false; variables];
            for (rank, var) in ranked.into_iter().rev().enumerate() {
                let own = &buckets_of[var];
                let is_apart = own.iter().all(|&bucket| !has_shrunk[bucket]);
                if rank == 0 || is_apart && own.iter().any(|&bucket| sizes[bucket] > log2_target) {
                    for &bucket in own {
                        sizes[bucket] -= (self.graph.domain(var) as f64).log2();
                        has_shrunk[bucket] = true;
                    }
                    cut.push(var);
                }
            }
            meter.spend((variables * (10 + tree.width() / 2)) as Ticks);
        }
    }
}
