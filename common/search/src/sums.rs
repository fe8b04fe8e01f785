//! The conditioned sums at the leaves of a search space, cached by context.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use aogrid_inference::kernel::Kernel;
use aogrid_inference::sums::{Evaluator, SumPlan};
use aogrid_inference::{Meter, Ticks};
use aogrid_model::{Cost, State, VarId};
use thread_local::ThreadLocal;

use crate::Cache;
use crate::cache::{Entry, Key};

const LOOK_UP_TICKS: Ticks = 40;

/// Does the sums that the searches of a [`crate::Space`] reach, on any number of threads.
pub struct Sums {
    plan: SumPlan,
    known: Cache,
    /// A thread's next sum differs little from its last, so each keeps its own messages.
    evaluators: ThreadLocal<RefCell<(Option<Evaluator>, Kernel<'static>)>>,
    abandoned: Arc<AtomicBool>,
}

impl Sums {
    /// Once `abandoned` is set, sums end early and the results of searches mean nothing.
    pub fn new(plan: SumPlan, cache_bytes: u64, abandoned: Arc<AtomicBool>) -> Self {
        let (known, evaluators) = (Cache::with_bytes(cache_bytes), ThreadLocal::new());
        Self { plan, known, evaluators, abandoned }
    }

    /// The cost of the sum at `top` and the work that it took, unless it was abandoned.
    pub(crate) fn cost(
        &self,
        top: VarId,
        key: Option<Key>,
        assignment: &[State],
    ) -> Option<(Cost, Ticks)> {
        if let Some(entry) = key.and_then(|key| self.known.get(key)) {
            return Some((entry.excess, LOOK_UP_TICKS));
        }
        let fresh = || RefCell::new((self.plan.evaluator(), Kernel::default()));
        let (evaluator, kernel) = &mut *self.evaluators.get_or(fresh).borrow_mut();
        let evaluator = evaluator.as_mut().expect("the system refused the memory for a sum");
        let (part, meter) = (self.plan.part_of(top), &mut Meter::new(0, &self.abandoned));
        let cost = evaluator.sum(&self.plan, part, assignment, kernel, meter)?;
        if let Some(key) = key {
            self.known.store(key, Entry { excess: cost, best: Some(0) }, meter.spent());
        }
        Some((cost, LOOK_UP_TICKS + meter.spent()))
    }
}
