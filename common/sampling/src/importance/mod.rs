//! Importance sampling from weighted mini-buckets.
//!
//! Each variable is drawn in proportion to the product of its mini-buckets, less the messages that
//! they send. By Hölder's inequality those terms add up to at most one, so no weight exceeds the
//! mini-bucket bound. Subtrees where that bound is exact need no drawing at all.
//!
//! A sample is a *beam* of partial assignments. All take every state of the next variable, and are
//! then thinned in a way that keeps both the total weight and each one's expected weight. So a beam
//! is still unbiased and bounded, and it drops bad beginnings long before their weight is wasted.
//!
//! Where whole beams die, single samples are drawn instead, under a *guard* against dead ends.

mod beam;
mod stages;

use aogrid_inference::minibucket::MiniBuckets;
use aogrid_inference::ordering::PseudoTree;
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::Cost;
use fastrand::Rng;

use crate::Tally;
use crate::oracle::{Constraints, Oracle};
use beam::Beam;
use stages::Stage;

/// How many guarded samples show what one costs.
const PILOTS: u64 = 3;

struct Guard {
    constraints: Constraints,
    /// What it adds to a sample.
    ticks: Ticks,
}

/// The distribution that beams are drawn from, laid out for one set of mini-buckets.
pub struct Proposal<'a> {
    stages: Vec<Stage<'a>>,
    /// The words that hold a partial assignment.
    words: usize,
    bound: Cost,
    domains: &'a [usize],
    marginals: bool,
    guard: Option<Guard>,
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
        let (bound, domains) = (buckets.bound(), &network.domains);
        Self { stages, words, bound, domains, marginals, guard: None }
    }

    /// Whether a trial beam meets nothing but dead ends.
    pub fn loses_beam(&self, width: usize, rng: &mut Rng, meter: &mut Meter) -> bool {
        let sum = Beam::default().run(self, width, None, rng, meter);
        sum.is_some_and(|sum| sum.cost == Cost::INFINITY)
    }

    /// From now on a SAT solver checks each draw, and a sample is one assignment instead of a beam.
    pub fn guard(&mut self, network: &Network, rng: &mut Rng, meter: &mut Meter) {
        let constraints = Constraints::of(network, meter);
        let Some(constraints) = constraints.filter(|all| !all.are_contradictory()) else { return };
        let (mut oracle, before) = (Oracle::new(&constraints, meter), meter.spent());
        for _ in 0..PILOTS {
            Beam::default().run(self, 1, Some(&mut oracle), rng, meter);
        }
        self.guard = Some(Guard { ticks: (meter.spent() - before) / PILOTS, constraints });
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
        let (width, guarding) = self.guard.as_ref().map_or((width, 0), |guard| (1, guard.ticks));
        let (mut beam, mut tally, ticks) = (Beam::default(), Tally::EMPTY, self.ticks(width));
        let samples = (meter.left() as f64 / (ticks + guarding as f64)).ceil().max(1.0) as u64;
        let mut oracle = self.guard.as_ref().map(|guard| Oracle::new(&guard.constraints, meter));
        for _ in 0..samples {
            tally.add(beam.run(self, width, oracle.as_mut(), rng, meter)?);
            meter.spend(ticks.ceil() as Ticks);
        }
        Some(tally)
    }
}
