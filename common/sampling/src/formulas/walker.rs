//! Drawing samples on one thread.
//!
//! At every step the expected weight of a sample stays the sum of what agrees with it. So it may
//! be finished at any point by an exact count, and whether it is may depend on anything before.

use aogrid_inference::kernel::Kernel;
use aogrid_inference::sums::{Evaluator, Mixture};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::Cost;
use aogrid_search::counting::Counter;
use fastrand::Rng;

use super::proposal::Partial;
use super::scheme::Scheme;
use crate::oracle::Oracle;

/// A forecast can be far out, so no sample is less likely than this to pass rejection control.
const LEAST_SURVIVAL: f64 = 0.05;

pub struct Walker<'a> {
    scheme: &'a Scheme,
    partial: Partial<'a>,
    oracle: Option<Oracle<'a>>,
    pub counter: Option<Counter>,
    evaluator: Evaluator,
    kernel: Kernel<'static>,
    /// The logarithm of the chance that rejection control had of sparing this sample so far.
    ln_survival: f64,
    /// The last sample's forecast after each of its steps.
    pub forecasts: Vec<Cost>,
}

impl<'a> Walker<'a> {
    /// `None` if the system refuses the memory.
    pub fn new(scheme: &'a Scheme, meter: &mut Meter) -> Option<Self> {
        Some(Self {
            scheme,
            partial: Partial::new(scheme.network.variables()),
            oracle: scheme.constraints.as_ref().map(|constraints| Oracle::new(constraints, meter)),
            counter: scheme.counting.as_ref().map(|counting| counting.counter.clone()),
            evaluator: scheme.plan.evaluator()?,
            kernel: Kernel::default(),
            ln_survival: 0.0,
            forecasts: Vec::new(),
        })
    }

    /// An unbiased estimate of the sum. `None` if the meter is stopped.
    pub fn sample(&mut self, rng: &mut Rng, meter: &mut Meter) -> Option<Mixture> {
        self.restart(meter);
        let scheme = self.scheme;
        for (step, &threshold) in scheme.thresholds.iter().enumerate() {
            if let Some(count) = self.count_at(step, meter) {
                return Some(self.weighted(count));
            }
            if meter.stopped() {
                return None;
            }
            if !self.draw(step, rng, meter) || !self.survives(threshold, rng) {
                return Some(Mixture::EMPTY);
            }
        }
        let rest = self.count_at(scheme.cutset.len(), meter).or_else(|| self.eliminate(meter))?;
        Some(self.weighted(rest))
    }

    /// Draws the first steps of a pilot, without rejection control. False if it does not get there.
    pub fn draw_until(&mut self, steps: usize, rng: &mut Rng, meter: &mut Meter) -> bool {
        self.restart(meter);
        (0..steps).all(|step| !meter.stopped() && self.draw(step, rng, meter))
    }

    fn restart(&mut self, meter: &mut Meter) {
        meter.spend(60 + self.partial.states.len() as Ticks / 4);
        self.partial.restart();
        self.ln_survival = 0.0;
        self.forecasts.clear();
        self.oracle.iter_mut().for_each(Oracle::restart);
    }

    /// Draws the next member of the cutset. False at a dead end that the oracle did not foresee.
    fn draw(&mut self, step: usize, rng: &mut Rng, meter: &mut Meter) -> bool {
        let var = self.scheme.cutset[step];
        self.scheme.proposal.weigh(var, &mut self.partial, meter);
        if let Some(oracle) = &mut self.oracle {
            oracle.rule_out_dead_ends(var, &mut self.partial.costs, meter);
        }
        let Some(state) = self.partial.draw(var, rng.f64(), self.scheme.softening) else {
            return false;
        };
        self.oracle.iter_mut().for_each(|oracle| oracle.choose(var, state));
        self.forecasts.push(self.partial.forecast);
        true
    }

    /// Counts what agrees with the first steps, if the counter can within these ticks.
    pub fn count(&mut self, steps: usize, ticks: Ticks, meter: &mut Meter) -> Option<Mixture> {
        let drawn = self.scheme.cutset[..steps].iter();
        let piece: Vec<_> = drawn.map(|&var| (var, self.partial.states[var])).collect();
        let counter = self.counter.as_mut()?;
        counter.start(&piece);
        meter.within(ticks, |meter| counter.run(meter))
    }

    fn count_at(&mut self, step: usize, meter: &mut Meter) -> Option<Mixture> {
        let counting = self.scheme.counting.as_ref().filter(|counting| counting.step == step)?;
        self.count(step, counting.ticks, meter)
    }

    /// Rejection control (Liu, Chen and Wong): a sample whose forecast is dearer than the threshold
    /// goes on only by chance, and then makes up for those that did not.
    fn survives(&mut self, threshold: Cost, rng: &mut Rng) -> bool {
        let ln_chance =
            (threshold - self.partial.forecast).max(LEAST_SURVIVAL.ln() - self.ln_survival);
        if ln_chance >= 0.0 {
            return true;
        }
        self.partial.reweigh(ln_chance);
        self.ln_survival += ln_chance;
        rng.f64() < ln_chance.exp()
    }

    /// Sums out all but the cutset.
    fn eliminate(&mut self, meter: &mut Meter) -> Option<Mixture> {
        let Scheme { network, plan, wants_marginals, .. } = self.scheme;
        let Self { partial: Partial { states, .. }, evaluator, kernel, .. } = self;
        meter.spend(network.pass_ticks() / 16);
        if !wants_marginals {
            let cost = evaluator.total(plan, network, states, kernel, meter)?;
            return Some(Mixture { cost, marginals: Vec::new() });
        }
        meter.spend(60 * network.variables() as Ticks);
        let mut marginals = vec![Vec::new(); network.variables()];
        for &var in &self.scheme.cutset {
            marginals[var] = Mixture::certain(states[var], network.domains[var]);
        }
        let sum = |part| evaluator.marginals(plan, part, states, &mut marginals, kernel, meter);
        let cost = plan.parts().map(sum).sum::<Option<Cost>>()? + network.cost_outside_sums(states);
        Some(if cost.is_finite() { Mixture { cost, marginals } } else { Mixture::EMPTY })
    }

    fn weighted(&self, count: Mixture) -> Mixture {
        Mixture { cost: count.cost + self.partial.ln_probability, ..count }
    }
}
