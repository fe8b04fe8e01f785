//! Leases that answer cases from one compiled elimination, and that explain impossible evidence.
//!
//! A variable that every case observes selects slices of the tables. One that only some observe gets
//! a *switch*: a further variable, whose state is the observation or says that there is none.

use std::cmp::min_by;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use aogrid_inference::kernel::Kernel;
use aogrid_inference::sums::{Evaluator, Limits, Mixture, Narrowing, SumPlan};
use aogrid_inference::{Meter, Network, Ticks};
use aogrid_model::cases::CaseAnswer;
use aogrid_model::{Cost, Evidence, State, Status, Task, VarId};
use aogrid_sampling::Explainer;
use fastrand::Rng;

use super::Context;
use crate::strategy::MARGINALS_FACTOR;
use crate::{Job, Outcome, pace};

/// An ordering is tried for every so many cases, up to a limit.
const CASES_PER_ORDERING: usize = 16;
const MOST_ORDERINGS: usize = 8;
/// Beyond this, no other ordering will make compiling pay.
const LOG2_HOPELESS_ENTRIES: f64 = 30.0;
const ORDERING_TICKS: Ticks = 30_000_000;
/// A second or so.
const EXPLAINING_TICKS: Ticks = 500_000_000;

/// What a worker keeps from one lease of cases to the next.
pub(crate) struct Compiled {
    network: Network,
    plan: SumPlan,
    /// For each variable of the model, the one of the network that holds its observation.
    holders: Vec<VarId>,
    /// The network's states for a case that observes nothing of its own.
    blank: Vec<State>,
    spare: Mutex<Vec<(Evaluator, Option<Explainer>)>>,
}

impl Compiled {
    /// `None` if it does not fit.
    fn new(job: &Job, bytes: u64, meter: &mut Meter) -> Option<Self> {
        let variables = job.model.domains.len();
        let (mut counts, mut cases) = (vec![0; variables], 0);
        for evidence in job.cases.iter().filter_map(|case| case.evidence.as_ref().ok()) {
            evidence.iter().for_each(|&(var, _)| counts[var] += 1);
            cases += 1;
        }
        let mut network = Network::from_model(&job.model, &job.evidence).with_all_summed();
        let (mut holders, mut blank): (Vec<_>, _) = ((0..variables).collect(), vec![0; variables]);
        for &(var, state) in &job.evidence {
            (network.summed[var], blank[var]) = (false, state);
        }
        for var in (0..variables).filter(|&var| counts[var] > 0) {
            if counts[var] == cases {
                network.summed[var] = false;
            } else {
                blank.push(network.domains[var] as State);
                holders[var] = add_switch(&mut network, var, bytes)?;
            }
        }
        let mut minimised = vec![job.options.task == Task::Map; network.variables()];
        job.query.iter().for_each(|&var| minimised[var] = true);

        let rng = &mut Rng::with_seed(job.options.seed);
        let mut order = || {
            meter.within(ORDERING_TICKS, |meter| {
                Narrowing::constrained(&network, &minimised, rng, meter)
            })
        };
        let mut narrowing = order();
        let is_hopeless = narrowing.log2_entries() > LOG2_HOPELESS_ENTRIES;
        for _ in (1..(cases / CASES_PER_ORDERING).min(MOST_ORDERINGS)).filter(|_| !is_hopeless) {
            narrowing =
                min_by(narrowing, order(), |a, b| a.log2_entries().total_cmp(&b.log2_entries()));
        }
        let limits = Limits {
            bytes,
            conditions: false,
            marginals: job.options.task != Task::Pr,
            ..Limits::NONE
        };
        let plan = SumPlan::whole(&network, &narrowing, limits, meter)?;
        Some(Self { network, plan, holders, blank, spare: Mutex::default() })
    }

    /// `None` if the meter is stopped.
    fn answer(
        &self,
        job: &Job,
        evidence: &Evidence,
        evaluator: &mut Evaluator,
        kernel: &mut Kernel,
        meter: &mut Meter,
    ) -> Option<CaseAnswer> {
        let (Self { network, plan, .. }, task) = (self, job.options.task);
        let visible = job.legend.variables(&job.model);
        let mut states = self.blank.clone();
        evidence.iter().for_each(|&(var, state)| states[self.holders[var]] = state);
        let mut answer = CaseAnswer { status: Status::Solved, ..CaseAnswer::default() };
        let mut cost = if task == Task::Mar {
            let mut marginals = vec![Vec::new(); self.holders.len()];
            let sum =
                |part| evaluator.marginals(plan, part, &states, &mut marginals, kernel, meter);
            let cost =
                plan.parts().map(sum).sum::<Option<Cost>>()? + network.cost_outside_sums(&states);
            let mut shares = Vec::with_capacity(network.domains[..visible].iter().sum());
            for (var, marginal) in marginals.into_iter().enumerate().take(visible) {
                let certain = || Mixture::certain(states[var], network.domains[var]);
                shares.extend(if marginal.is_empty() { certain() } else { marginal });
            }
            answer.shares = Some(shares);
            cost
        } else {
            evaluator.total(plan, network, &states, kernel, meter)?
        };
        if !task.is_sum() && cost.is_finite() {
            evaluator.read_best(plan, &mut states);
            let mut shown = vec![task == Task::Map; visible];
            let observed = job.evidence.iter().chain(evidence);
            for &(var, state) in observed {
                (shown[var], states[var]) = (true, state);
            }
            job.query.iter().for_each(|&var| shown[var] = true);
            answer.assignment =
                Some(shown.iter().zip(&states).map(|(is, &state)| is.then_some(state)).collect());
            if task == Task::Map {
                cost = job.model.cost(&states);
            }
        }
        if cost >= job.legend.ceiling() {
            return Some(CaseAnswer { status: Status::Infeasible, ..CaseAnswer::default() });
        }
        let (log10, cost) = (job.legend.log10(cost), job.legend.whole_cost(cost));
        Some(CaseAnswer {
            log10,
            lower_log10: log10,
            upper_log10: log10,
            cost,
            lower_cost: cost,
            ..answer
        })
    }
}

/// Returns the switch, or `None` if its table would take more than `bytes`.
fn add_switch(network: &mut Network, var: VarId, bytes: u64) -> Option<VarId> {
    let (switch, domain) = (network.variables(), network.domains[var]);
    let entries = Some(domain * (domain + 1)).filter(|&entries| 64 * entries as u64 <= bytes)?;
    let allows = |at: usize| at / domain == domain || at / domain == at % domain;
    let costs = (0..entries).map(|at| if allows(at) { 0.0 } else { Cost::INFINITY }).collect();
    network.tables.push(aogrid_inference::Table { scope: vec![var, switch], costs });
    network.domains.push(domain + 1);
    network.unary.push(vec![0.0; domain + 1]);
    network.summed.push(false);
    Some(switch)
}

impl Context<'_> {
    /// Answers the valid cases among these, unless one takes more work than `most`.
    pub(super) fn answer_cases(&mut self, rows: Range<usize>, most: f64) -> Outcome {
        let Some(compiled) = self.compiled() else {
            return Outcome::Compiled { ticks: f64::INFINITY, answers: Vec::new() };
        };
        let factor = if self.job.options.task == Task::Mar { MARGINALS_FACTOR } else { 1.0 };
        let (ticks, mut answers) = (factor * compiled.plan.repeated_ticks(), Vec::new());
        if ticks > most {
            return Outcome::Compiled { ticks, answers };
        }
        let spare = || compiled.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = spare().pop();
        let Some((mut evaluator, mut explainer)) =
            kept.or_else(|| Some((compiled.plan.evaluator()?, None)))
        else {
            return Outcome::OutOfMemory;
        };
        let mut kernel = Kernel::default();
        for row in rows {
            let Ok(evidence) = &self.job.cases[row].evidence else { continue };
            let Some(mut answer) =
                compiled.answer(self.job, evidence, &mut evaluator, &mut kernel, &mut self.meter)
            else {
                return Outcome::Done;
            };
            if answer.status == Status::Infeasible {
                answer.conflict =
                    self.conflict(&[&self.job.evidence[..], evidence].concat(), &mut explainer);
            }
            answers.push((row, Arc::new(answer)));
        }
        self.outbox.usage.table_entries += kernel.entries;
        spare().push((evaluator, explainer));
        Outcome::Compiled { ticks, answers }
    }

    fn compiled(&mut self) -> Option<Arc<Compiled>> {
        let workspace = &self.task.workspace;
        let mut kept = pace::lock(&workspace.compiled);
        if kept.is_none() {
            // The second pass holds a step's answers to its senders beside their messages.
            let copies = 2 * workspace.site.threads as u64;
            let compiled = Compiled::new(
                self.job,
                workspace.memory_for_elimination() / copies,
                &mut self.meter,
            )?;
            *kept = Some(Arc::new(compiled));
        }
        kept.clone()
    }

    pub(super) fn explain(&mut self) -> Outcome {
        Outcome::Explained(self.conflict(&self.job.evidence, &mut None))
    }

    /// A cost model's ceiling can forbid what no single table does, and then all observations stay.
    fn conflict(
        &mut self,
        evidence: &Evidence,
        explainer: &mut Option<Explainer>,
    ) -> Option<Evidence> {
        let (job, workspace) = (self.job, &self.task.workspace);
        self.meter.within(EXPLAINING_TICKS, |meter| {
            if explainer.is_none() && workspace.fits_clauses(&Network::from_model(&job.model, &[]))
            {
                *explainer = Explainer::new(&job.model, meter);
            }
            Some(explainer.as_mut()?.conflict(evidence, meter))
        })
    }
}
