//! One turn of a contestant in a dovetailed job: its own ordering, heuristic and search.

use std::time::Instant;

use aogrid_inference::{Meter, Ticks};

use super::Context;
use super::search::POLL_TICKS;
use crate::heuristic::Request;
use crate::{Algorithm, Epoch, Outcome};

impl Context<'_> {
    /// A contestant's first turn draws a new ordering, and later ones improve on its own.
    pub(super) fn race(
        &mut self,
        base: &Epoch,
        algorithm: Algorithm,
        first: bool,
        effort: Ticks,
    ) -> Outcome {
        let (site, options) = (&self.task.workspace.site, &self.job.options);
        let Some(epoch) = self.new_epoch(Some(base), options.reduces(), !first) else {
            return Outcome::Done;
        };
        let memory = site.heuristic_share() / site.threads as u64;
        let request = Request {
            epoch: &epoch,
            effort,
            cutoff: self.cutoff,
            job: self.job,
            algorithm,
            site,
            searches: 1,
            memory,
            abandoned: &self.task.signals.stop,
        };
        let meter = &mut Meter::new(0, &self.task.signals.stop);
        let Some(heuristic) = request.build(None, drop, &mut self.outbox.usage, meter) else {
            return if meter.stopped() { Outcome::Done } else { Outcome::OutOfMemory };
        };

        let mut search =
            algorithm.search(&heuristic, &epoch.ordered.root(), self.cutoff, options, site);
        self.meter.extend_to(2 * effort);
        let (started, mut offered) = (Instant::now(), f64::INFINITY);
        while !search.is_finished() && !self.meter.exhausted() {
            self.cutoff = self.cutoff.min(self.task.signals.budget());
            search.tighten(self.cutoff);
            search.run(POLL_TICKS, &mut self.meter);
            if search.bounds().1 < offered.min(self.cutoff)
                && let Some(states) = search.solution(&mut self.meter)
            {
                offered = search.bounds().1;
                self.offer_found(&epoch, &heuristic.space, states);
            }
        }
        self.count_nodes(search.nodes(), started);
        // A stop may have cut short the tracing of a solution.
        if self.meter.stopped() {
            return Outcome::Done;
        }
        let is_proof = search.is_finished() && !heuristic.space.is_relaxed();
        let lower = if is_proof { f64::INFINITY } else { search.bounds().0 };
        Outcome::Raced(epoch.clone(), lower)
    }
}
