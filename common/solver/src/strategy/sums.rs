//! The rounds of a job that sums over everything. Each looks for a better ordering, and then either
//! begins exact elimination, if that is affordable by now, or tightens the bounds and the estimate.

use aogrid_inference::Ticks;

use super::{Activity, Strategy};
use crate::{Algorithm, Epoch, FrontierPolicy};

/// Elimination takes about this much for each entry.
const ENTRY_TICKS: f64 = 1.5;
/// The second pass, and touching the memory that keeps every message, multiply it by this.
pub(crate) const MARGINALS_FACTOR: f64 = 4.0;
/// It begins once it takes this many times the effort, so that ordering gets about a tenth.
const EXACT_SHARE: f64 = 8.0;
/// Cutset conditioning may take this many times as long as elimination in enough memory would.
const CONDITIONING_ALLOWANCE: f64 = 2.0;
/// Nobody waits for an estimate of a sum that takes less than this.
const PROMPT_TICKS: f64 = 1e8;
/// Estimates get their whole shares only if elimination is at least this many efforts away,
const FAR: f64 = 300.0;
/// and this part of them otherwise.
const NEAR_PART: f64 = 0.12;
const SAMPLE_SHARE: f64 = 2.0;
const COUNT_SHARE: f64 = 6.0;
/// A cube is leased for at least this long at a time, and split only between leases.
const COUNT_SLICE: f64 = 3e7;
const FORMULAS_FROM: f64 = 8e6;
const UNDERESTIMATE_SHARE: f64 = 0.15;
/// Propagation takes at least this many passes over the network.
const PROPAGATION_PASSES: f64 = 60.0;
/// The first round propagates before any sample is in if elimination would take this many times as long.
const HOPELESS: f64 = 1e5;
/// The part of their share that the first samples get when propagation is waiting.
const FIRST_SAMPLES_PART: f64 = 0.1;

impl Epoch {
    /// The work of summing it exactly.
    pub fn elimination_ticks(&self) -> f64 {
        let factor = if self.keeps_marginals { MARGINALS_FACTOR } else { 1.0 };
        factor * ENTRY_TICKS * self.log2_entries.exp2()
    }
}

impl Strategy {
    /// The most work that exact elimination may take on each core, if it is to begin now.
    /// `ticks_left` is what the time limit leaves.
    pub fn eliminating(&self, epoch: &Epoch, cores: usize, ticks_left: f64) -> Option<Ticks> {
        let allowance = EXACT_SHARE * self.effort;
        let needed = epoch.elimination_ticks() / cores as f64;
        let is_due = needed <= allowance && needed <= ticks_left.max(PROMPT_TICKS);
        let is_exact =
            matches!(self.algorithm, Algorithm::Auto | Algorithm::Elimination | Algorithm::Cutset);
        let least = 100.0 * epoch.ordered.network.pass_ticks() as f64;
        (is_due && is_exact).then_some((CONDITIONING_ALLOWANCE * allowance).max(least) as Ticks)
    }

    /// Queues what follows planning in a round that does not eliminate. `is_too_wide` says that it
    /// has tried, and that the memory or the i-bound makes it take longer than its entries suggest.
    pub fn prepare_estimates(&mut self, epoch: &Epoch, is_too_wide: bool, has_poor_samples: bool) {
        let exact = if is_too_wide { f64::INFINITY } else { epoch.elimination_ticks() };
        let is_far = exact >= FAR * self.effort || self.algorithm != Algorithm::Auto;
        self.estimating = if is_far { 1.0 } else { NEAR_PART };
        let counts = self.algorithm == Algorithm::Counting
            || self.algorithm == Algorithm::Auto && epoch.is_constrained;
        self.search_left = 0.0;
        if counts {
            self.search_left = self.estimating * COUNT_SHARE * self.effort * self.cores as f64;
            self.estimating *= NEAR_PART;
        }
        match self.algorithm {
            Algorithm::Auto if exact <= PROMPT_TICKS => {}
            Algorithm::Counting => {}
            Algorithm::Elimination | Algorithm::Cutset => self.prepare_bound(1.0),
            Algorithm::Ijgp => {
                self.prepare_bound(NEAR_PART);
                self.prepare(Activity::Propagate, SAMPLE_SHARE, 1);
            }
            Algorithm::FormulaSamplesearch => {
                self.prepare_bound(NEAR_PART);
                self.prepare(Activity::Formulas, 2.0 * SAMPLE_SHARE, self.cores);
            }
            _ => {
                let (share, is_first) = (self.estimating * UNDERESTIMATE_SHARE, self.rounds == 1);
                // More than one term takes many passes, however little is allowed.
                let pays = share * self.effort >= 2.0 * epoch.ordered.network.pass_ticks() as f64;
                self.prepare(Activity::Underestimate, 0.0, usize::from(is_first));
                self.prepare(Activity::Underestimate, share, usize::from(pays && !is_first));
                // Beams die where zeros are many, but a SAT solver is slow to start.
                if counts && self.estimating * self.effort >= FORMULAS_FROM {
                    self.prepare(Activity::Formulas, self.estimating * SAMPLE_SHARE, self.cores);
                }
                let least = PROPAGATION_PASSES * epoch.ordered.network.pass_ticks() as f64;
                let is_due = match is_first {
                    true => exact >= HOPELESS * least,
                    false => has_poor_samples && SAMPLE_SHARE * self.effort >= least,
                };
                let wants_marginals = self.algorithm == Algorithm::Auto && epoch.keeps_marginals;
                let propagates = wants_marginals && is_far && is_due && !counts;
                let part =
                    if propagates && is_first { FIRST_SAMPLES_PART } else { self.estimating };
                self.prepare(Activity::Sample, part * SAMPLE_SHARE, self.cores);
                self.prepare(Activity::Propagate, SAMPLE_SHARE, usize::from(propagates));
                // Until there are both bounds and an estimate, one term has to do.
                self.prepare(Activity::Underestimate, share, usize::from(pays && is_first));
            }
        }
    }

    /// The allowance for a cube, which is charged to the round in advance.
    pub fn lend_counting(&mut self) -> Ticks {
        let allowance =
            self.search_left.min(COUNT_SLICE.max(self.effort / 8.0)).max(self.effort / 8.0);
        self.search_left -= allowance;
        allowance as Ticks
    }

    /// How many cubes a count is worth splitting into.
    pub fn cubes(&self, asked: FrontierPolicy) -> usize {
        match asked {
            FrontierPolicy::OnDemand if self.is_young() => 1,
            FrontierPolicy::OnDemand | FrontierPolicy::Auto => self.cores,
            FrontierPolicy::Depth(depth) => 1 << depth.min(10),
            FrontierPolicy::Count(count) => count.min(1 << 10),
        }
    }

    /// A lease that draws nothing, but gives the mini-bucket bound.
    fn prepare_bound(&mut self, part: f64) {
        self.estimating = part;
        self.prepare(Activity::Sample, 0.0, 1);
    }

    /// The work that preparing Formula SampleSearch may take.
    pub fn formulas(&self) -> Ticks {
        if self.algorithm == Algorithm::Auto { self.proposal() } else { self.effort as Ticks }
    }

    /// The work that this round's mini-buckets may take.
    pub fn proposal(&self) -> Ticks {
        (self.estimating * self.effort) as Ticks
    }
}
