//! Importance sampling from weighted mini-buckets.
//!
//! Each variable is drawn in proportion to the product of its mini-buckets, less the messages that
//! they send. By Hölder's inequality those terms add up to at most one, so no weight exceeds the
//! mini-bucket bound. Subtrees where that bound is exact need no drawing at all.
//!
//! A sample is a *beam* of partial assignments. All take every state of the next variable, and are
//! then thinned in a way that keeps both the total weight and each one's expected weight. So a beam
//! is still unbiased and bounded, and it drops bad beginnings long before their weight is wasted.

mod beam;
mod stages;

use aogrid_inference::minibucket::MiniBuckets;
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::Cost;
use fastrand::Rng;

use crate::Tally;
use beam::Beam;
use stages::Stage;

pub struct Proposal<'a> {
    stages: Vec<Stage<'a>>,
    /// The words that hold a partial assignment.
    words: usize,
    bound: Cost,
    domains: &'a [usize],
    marginals: bool,
}

impl<'a> Proposal<'a> {
    /// Every variable of the network must be summed.
    pub fn new(
        network: &'a Network,
        tree: &PseudoTree,
        buckets: &'a MiniBuckets,
        marginals: bool,
    ) -> Self {
        let (stages, words) = stages::compile(network, tree, buckets, marginals);
        Self { stages, words, bound: buckets.bound(), domains: &network.domains, marginals }
    }

    /// The work of one sample.
    fn ticks(&self, width: usize) -> f64 {
        let stage = |stage: &Stage| {
            let each = stage.ticks + self.words as f64 + 3.0 * f64::from(self.marginals);
            120.0 + 4.0 * stage.ticks + each * width as f64
        };
        200.0 + self.stages.iter().map(stage).sum::<f64>()
    }

    /// The widest beam within this work and memory.
    pub fn widest(&self, ticks: Ticks, bytes: u64) -> usize {
        let widest_domain = self.domains.iter().copied().max().unwrap_or(1);
        let history = if self.marginals { 8 * self.stages.len() } else { 0 };
        let roomy = bytes as usize / (64 + 32 * (self.words + widest_domain) + history);
        let affordable = ticks as f64 / (self.ticks(1024) / 1024.0);
        roomy.min(affordable as usize).clamp(1, u32::MAX as usize / 4)
    }

    /// Draws about the meter's allowance of beams. Their number is fixed first, since stopping by
    /// work would favour those that die. `None` if the meter is stopped.
    pub fn sample(&self, width: usize, rng: &mut Rng, meter: &mut Meter) -> Option<Tally> {
        let (mut beam, mut tally, ticks) = (Beam::default(), Tally::EMPTY, self.ticks(width));
        for _ in 0..(meter.left() as f64 / ticks).ceil().max(1.0) as u64 {
            tally.add(beam.run(self, width, rng, meter)?);
            meter.spend(ticks.ceil() as Ticks);
        }
        Some(tally)
    }
}
