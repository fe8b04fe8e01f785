//! Leases that sum one piece of an epoch exactly: the part that has given states for a few variables.

use std::sync::{Arc, Mutex, PoisonError};

use aogrid_inference::Network;
use aogrid_inference::kernel::Kernel;
use aogrid_inference::sums::{Evaluator, Limits, Mixture, Narrowing, SumPlan};
use aogrid_model::{Cost, State, Task, VarId};

use super::Context;
use crate::{Algorithm, Epoch, EpochId, Outcome, pace};

/// Mending the ordering around a cutset may take one part in this many of the allowance.
const ORDERING_SHARE: u64 = 64;

/// What a worker keeps from one piece to the next.
pub(crate) struct Elimination {
    epoch: EpochId,
    given: Vec<VarId>,
    network: Network,
    plan: SumPlan,
    /// Those that are not in use. Each still has whatever its next piece shares with its last.
    evaluators: Mutex<Vec<Evaluator>>,
}

impl Context<'_> {
    pub(super) fn sum_piece(&mut self, epoch: &Epoch, given: &[VarId], piece: u64) -> Outcome {
        let Some(elimination) = self.elimination(epoch, given) else { return Outcome::TooWide };
        let Elimination { network, plan, evaluators, .. } = &*elimination;
        let evaluators = || evaluators.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = evaluators().pop();
        let Some(mut evaluator) = spare.or_else(|| plan.evaluator()) else {
            return Outcome::OutOfMemory;
        };
        let (mut assignment, mut rest) = (vec![0; network.variables()], piece);
        for &var in given.iter().rev() {
            assignment[var] = (rest % network.domains[var] as u64) as State;
            rest /= network.domains[var] as u64;
        }

        let started = std::time::Instant::now();
        let mut kernel = Kernel::on(&self.task.workspace.site.kernel_threads);
        let (kernel, meter) = (&mut kernel, &mut self.meter);
        let mixture = if self.job.options.task == Task::Mar {
            let certain = |(&state, &domain)| Mixture::certain(state, domain);
            let mut marginals: Vec<_> =
                assignment.iter().zip(&network.domains).map(certain).collect();
            let sum =
                |part| evaluator.marginals(plan, part, &assignment, &mut marginals, kernel, meter);
            let sums: Option<Cost> = plan.parts().map(sum).sum();
            sums.map(|sums| Mixture {
                cost: sums + network.cost_outside_sums(&assignment),
                marginals,
            })
        } else {
            let cost = evaluator.total(plan, network, &assignment, kernel, meter);
            cost.map(|cost| Mixture { cost, marginals: Vec::new() })
        };
        self.outbox.usage.table_entries += kernel.entries;
        self.outbox.usage.build_seconds += started.elapsed().as_secs_f64();
        evaluators().push(evaluator);
        let cutset = given.len() + plan.cutset();
        mixture
            .map_or(Outcome::Done, |sum| Outcome::Summed { sum: epoch.lift_mixture(sum), cutset })
    }

    /// `None` if a piece would take more than the allowance.
    fn elimination(&mut self, epoch: &Epoch, given: &[VarId]) -> Option<Arc<Elimination>> {
        let (workspace, options) = (&self.task.workspace, &self.job.options);
        let mut kept = pace::lock(&workspace.elimination);
        if let Some(kept) =
            kept.as_ref().filter(|kept| kept.epoch == epoch.id && kept.given == given)
        {
            return Some(kept.clone());
        }
        *kept = None;
        let mut network = epoch.ordered.network.clone();
        given.iter().for_each(|&var| network.summed[var] = false);
        let marginals = options.task == Task::Mar;
        let threads = if given.is_empty() { 1 } else { workspace.site.threads as u64 };
        // The second pass holds a step's answers to its senders beside their messages.
        let copies = threads * if marginals { 2 } else { 1 };
        let width = options.cutset_width.or(options.i_bound.map(|variables| variables - 1));
        let limits = Limits {
            ticks: self.task.lease.allowance as f64,
            bytes: workspace.memory_for_elimination() / copies,
            width: width.unwrap_or(usize::MAX),
            conditions: options.algorithm != Algorithm::Elimination,
            marginals,
        };
        let plan = self.meter.within(self.task.lease.allowance / ORDERING_SHARE, |meter| {
            let narrowing = Narrowing::in_order(&network, meter);
            SumPlan::along(&network, narrowing, limits, &mut self.rng, meter)
        })?;
        workspace.claim(plan.bytes() * copies);
        let (epoch, given, evaluators) = (epoch.id, given.to_vec(), Mutex::default());
        Some(kept.insert(Arc::new(Elimination { epoch, given, network, plan, evaluators })).clone())
    }
}
