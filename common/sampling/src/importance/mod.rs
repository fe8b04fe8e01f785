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

/// Beams are thin enough for a batch to have this many.
const LEAST_SAMPLES: f64 = 4.0;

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
            let each = stage.ticks + 1.0 * self.words as f64 + 3.0 * f64::from(self.marginals);
            120.0 + 4.0 * stage.ticks + each * width as f64
        };
        200.0 + self.stages.iter().map(stage).sum::<f64>()
    }

    /// Draws about the meter's allowance of beams, which are at most `width` wide and take at most
    /// `bytes`. Their number is fixed first, since stopping by work would favour those that die.
    /// Returns the tally and the width. `None` if the meter is stopped.
    pub fn sample(
        &self,
        width: usize,
        bytes: u64,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<(Tally, usize)> {
        let widest_domain = self.domains.iter().copied().max().unwrap_or(1);
        let history = if self.marginals { 8 * self.stages.len() } else { 0 };
        let roomy = bytes as usize / (32 + 16 * (self.words + widest_domain) + history);
        let affordable = meter.left() as f64 / LEAST_SAMPLES / (self.ticks(1024) / 1024.0);
        let width = width.min(roomy).min(affordable as usize).clamp(1, u32::MAX as usize / 2);
        let (mut beam, mut tally) = (Beam::default(), Tally::EMPTY);
        for _ in 0..(meter.left() as f64 / self.ticks(width)).max(1.0) as u64 {
            tally.add(beam.run(self, width, rng, meter)?);
            meter.spend(self.ticks(width) as Ticks);
        }
        Some((tally, width))
    }
}
