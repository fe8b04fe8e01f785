//! One beam, from the first variable to the last. Its members are stored column by column.

use aogrid_inference::Meter;
use aogrid_inference::kernel::{NEGLIGIBLE, Sum, exp_of_minus};
use aogrid_inference::sums::Mixture;
use aogrid_model::{Cost, State};
use fastrand::Rng;
use multiversion::multiversion;

use super::Proposal;
use super::stages::{Lookup, Stage};
use crate::oracle::Oracle;

/// The indices of this many members stay in the first-level cache.
const BLOCK: usize = 256;
/// The threshold need not be exact: any gives an unbiased beam of the same total weight.
const THRESHOLD_PASSES: usize = 3;
const LANES: usize = 8;

/// The member that one grew from, and the state that it took.
type Birth = (u32, State);

#[derive(Default)]
pub struct Beam {
    words: Vec<Vec<u64>>,
    /// Each member's weight, as a cost beyond the bound.
    costs: Vec<Cost>,
    /// The same for each state of each member, and as a share of the largest.
    candidates: Vec<Cost>,
    shares: Vec<f64>,
    births: Vec<Birth>,
    spare: Vec<u64>,
}

impl Beam {
    /// An estimate of the sum and, if wanted, of the marginals. `None` if the meter is stopped.
    /// With an oracle, the beam has one member whatever the width.
    pub fn run(
        &mut self,
        proposal: &Proposal,
        width: usize,
        mut oracle: Option<&mut Oracle>,
        rng: &mut Rng,
        meter: &mut Meter,
    ) -> Option<Mixture> {
        oracle.iter_mut().for_each(|oracle| oracle.restart());
        (self.words, self.costs) = (vec![vec![0]; proposal.words], vec![0.0]);
        let mut history = Vec::new();
        for stage in proposal.stages.iter().take_while(|_| proposal.bound.is_finite()) {
            match &mut oracle {
                Some(oracle) => self.grow_guarded(stage, oracle, rng.f64(), meter),
                None => grow(self, stage, width, rng.f64()),
            }
            if meter.stopped() {
                return None;
            } else if self.costs.is_empty() {
                return Some(Mixture::EMPTY);
            } else if proposal.marginals {
                history.push(self.births.clone());
            }
        }
        let cost = proposal.bound + Sum::PLAIN.of(self.costs.iter().copied());
        let wanted = proposal.marginals && cost.is_finite();
        let marginals = if wanted { self.marginals(proposal, &history) } else { Vec::new() };
        Some(Mixture { cost, marginals })
    }

    /// Leaving out dead ends only lowers the total of the candidates, so the weight stays bounded.
    fn grow_guarded(&mut self, stage: &Stage, oracle: &mut Oracle, offset: f64, meter: &mut Meter) {
        self.weigh_candidates(stage, stage.domain);
        oracle.rule_out_dead_ends(stage.var, &mut self.candidates, meter);
        let (cost, mut left) = (Sum::PLAIN.of(self.candidates.iter().copied()), offset);
        let possible = (0..).zip(&self.candidates).filter(|(_, cost)| cost.is_finite());
        let passed = possible.take_while(|(_, candidate)| {
            let before = left;
            left -= (cost - **candidate).exp();
            before >= 0.0
        });
        let Some((state, _)) = passed.last() else { return self.costs.clear() };
        oracle.choose(stage.var, state);
        (self.births, self.costs[0]) = (vec![(0, state)], cost);
        self.record_births(stage);
    }

    /// Passes the last members' weights back to their ancestors.
    fn marginals(&self, proposal: &Proposal, history: &[Vec<Birth>]) -> Vec<Vec<f64>> {
        let mut marginals: Vec<_> = proposal.domains.iter().map(|&size| vec![0.0; size]).collect();
        let (mut weights, mut earlier) = (Mixture::normalised(&self.costs), Vec::new());
        for (stage, births) in proposal.stages.iter().zip(history).rev() {
            earlier.clear();
            earlier.resize(births.last().map_or(0, |&(parent, _)| parent as usize + 1), 0.0);
            for (&(parent, state), weight) in births.iter().zip(&weights) {
                marginals[stage.var][state as usize] += weight;
                earlier[parent as usize] += weight;
            }
            std::mem::swap(&mut weights, &mut earlier);
        }
        marginals
    }

    #[inline(always)]
    fn locate(words: &[Vec<u64>], lookup: &Lookup, first: usize, indices: &mut [u32]) {
        indices.fill(0);
        for &(slot, stride) in &lookup.terms {
            for (index, word) in indices.iter_mut().zip(&words[slot.word][first..]) {
                *index += (word >> slot.shift & slot.mask) as u32 * stride;
            }
        }
    }

    #[inline(always)]
    fn weigh_candidates(&mut self, stage: &Stage, domain: usize) {
        self.candidates.resize(self.costs.len() * domain, 0.0);
        let blocks = self.costs.chunks_mut(BLOCK).zip(self.candidates.chunks_mut(BLOCK * domain));
        let mut indices = [0; BLOCK];
        for (block, (costs, candidates)) in blocks.enumerate() {
            let indices = &mut indices[..costs.len()];
            for lookup in &stage.sent {
                Self::locate(&self.words, lookup, block * BLOCK, indices);
                costs
                    .iter_mut()
                    .zip(&*indices)
                    .for_each(|(cost, &at)| *cost -= lookup.costs[at as usize]);
            }
            candidates
                .chunks_exact_mut(domain)
                .zip(&*costs)
                .for_each(|(row, &cost)| row.fill(cost));
            for lookup in &stage.tables {
                Self::locate(&self.words, lookup, block * BLOCK, indices);
                for (row, &at) in candidates.chunks_exact_mut(domain).zip(&*indices) {
                    let costs = &lookup.costs[at as usize..][..domain];
                    row.iter_mut().zip(costs).for_each(|(sum, cost)| *sum += cost);
                }
            }
        }
    }

    /// How many shares reach the threshold, and what the others add up to.
    #[inline(always)]
    fn divide(&self, threshold: f64) -> (usize, f64) {
        let (mut heavy, mut light) = ([0; LANES], [0.0; LANES]);
        for shares in self.shares.as_chunks::<LANES>().0 {
            for lane in 0..LANES {
                heavy[lane] += usize::from(shares[lane] >= threshold);
                light[lane] += if shares[lane] >= threshold { 0.0 } else { shares[lane] };
            }
        }
        (heavy.iter().sum(), light.iter().sum())
    }

    /// Keeps the heavy candidates as they are. The light ones are laid end to end and sampled at
    /// equal steps from `offset`, and each one that is hit gets the weight of a step.
    #[inline(always)]
    fn thin(&mut self, domain: usize, width: usize, offset: f64) {
        let floor = aogrid_inference::least(&self.candidates);
        let gap = |cost: Cost| if cost - floor < NEGLIGIBLE { cost - floor } else { NEGLIGIBLE };
        let share =
            |&cost: &Cost| if cost < Cost::INFINITY { exp_of_minus(gap(cost)) } else { 0.0 };
        self.shares.clear();
        self.shares.extend(self.candidates.iter().map(share));
        self.shares.resize(self.shares.len().next_multiple_of(LANES), 0.0);

        let (mut threshold, mut step) = (f64::MIN_POSITIVE, 1.0);
        if self.divide(threshold).0 > width {
            step = Cost::INFINITY;
            for _ in 0..THRESHOLD_PASSES {
                threshold = step;
                let (heavy, light) = self.divide(threshold);
                step = (light / width.saturating_sub(heavy).max(1) as f64).max(f64::MIN_POSITIVE);
            }
        }
        let (per_step, step_cost) = (1.0 / step, -step.ln());
        self.births.resize(2 * width + 2, (0, 0));
        self.costs.resize(2 * width + 2, 0.0);
        let (mut position, mut kept) = (offset, 0);
        let rows = self.candidates.chunks_exact(domain).zip(self.shares.chunks_exact(domain));
        for (parent, (costs, shares)) in (0..).zip(rows) {
            for (state, (&cost, &share)) in (0..).zip(costs.iter().zip(shares)) {
                let (is_heavy, before) = (share >= threshold, position as i64);
                position += if is_heavy { 0.0 } else { share * per_step };
                let hits = position as i64 - before;
                self.births[kept] = (parent, state);
                self.costs[kept] = if is_heavy { cost } else { cost - gap(cost) + step_cost };
                if hits > 1 {
                    self.costs[kept] -= (hits as f64).ln();
                }
                kept += usize::from(is_heavy | (hits > 0));
            }
        }
        self.births.truncate(kept);
        self.costs.truncate(kept);
    }

    #[inline(always)]
    fn record_births(&mut self, stage: &Stage) {
        for (word, column) in self.words.iter_mut().enumerate() {
            let slot = stage.slot;
            let mask = if word == slot.word { slot.mask } else { 0 };
            let born = |&(parent, state): &Birth| {
                column[parent as usize] & !(mask << slot.shift)
                    | (u64::from(state) & mask) << slot.shift
            };
            self.spare.clear();
            self.spare.extend(self.births.iter().map(born));
            std::mem::swap(column, &mut self.spare);
        }
    }
}

/// Draws one more variable.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq+avx512bw", "x86_64+avx2"))]
fn grow(beam: &mut Beam, stage: &Stage, width: usize, offset: f64) {
    if stage.domain == 2 {
        beam.weigh_candidates(stage, 2);
        beam.thin(2, width, offset);
    } else {
        beam.weigh_candidates(stage, stage.domain);
        beam.thin(stage.domain, width, offset);
    }
    beam.record_births(stage);
}
