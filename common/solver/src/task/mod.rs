//! Running one lease on one thread.

mod ascent;
mod branch;
mod cases;
mod count;
mod eliminate;
mod estimate;
mod improve;
mod list;
mod offer;
mod plan;
mod race;
mod search;
mod unconstrained;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

use aogrid_inference::Meter;
use aogrid_model::Cost;
use fastrand::Rng;

pub(crate) use cases::Compiled;
pub(crate) use count::Counters;
pub(crate) use eliminate::Elimination;

use crate::workspace::LoadedEpoch;
use crate::{Job, Lease, News, Outcome, Report, Usage, Work, Workspace, pace};

/// What other threads can tell a running task. It looks at them between slices of work.
pub struct Signals {
    stop: Arc<AtomicBool>,
    split: AtomicBool,
    budget: AtomicU64,
}

impl Signals {
    pub fn cancel(&self) {
        self.stop.store(true, Relaxed);
    }

    pub fn split(&self) {
        self.split.store(true, Relaxed);
    }

    fn budget(&self) -> Cost {
        Cost::from_bits(self.budget.load(Relaxed))
    }

    pub fn tighten(&self, budget: Cost) {
        self.budget.store(budget.to_bits(), Relaxed);
    }
}

pub struct Task {
    lease: Lease,
    workspace: Arc<Workspace>,
    epoch: Option<Arc<LoadedEpoch>>,
    signals: Arc<Signals>,
}

/// What a task works with, and its way to report.
struct Context<'a> {
    task: &'a Task,
    job: &'a Job,
    meter: Meter<'a>,
    rng: Rng,
    /// The lease's cutoff, lowered by what the task itself finds.
    cutoff: Cost,
    outbox: Outbox<'a>,
}

struct Outbox<'a> {
    deliver: &'a dyn Fn(Report),
    /// Not yet reported.
    usage: Usage,
    reported_ticks: u64,
    paced_ticks: u64,
}

impl Task {
    pub fn new(lease: Lease, workspace: Arc<Workspace>) -> Self {
        let budget = AtomicU64::new(Cost::INFINITY.to_bits());
        let signals = Arc::new(Signals { stop: Arc::default(), split: false.into(), budget });
        Self { epoch: lease.epoch.and_then(|id| workspace.epoch(id)), lease, workspace, signals }
    }

    /// Whether it is sure to end within some milliseconds, if the model is small.
    pub fn is_short(&self) -> bool {
        const SHORT_TICKS: u64 = 20_000_000;
        let options = &self.workspace.job.options;
        self.lease.allowance <= SHORT_TICKS
            && options.i_bound.is_none()
            && options.best <= 1
            && !matches!(self.lease.work, Work::Explain)
    }

    pub fn signals(&self) -> Arc<Signals> {
        self.signals.clone()
    }

    /// Does the work, delivers news as it comes, and returns the final report, even after a panic.
    pub fn run(&self, deliver: &dyn Fn(Report)) -> Report {
        catch_unwind(AssertUnwindSafe(|| self.work(deliver))).unwrap_or_else(|panic| {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let reason = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
            let news = News::Finished(Outcome::Failed(reason.into()));
            Report { lease: self.lease.id, usage: Usage::default(), news }
        })
    }

    fn work(&self, deliver: &dyn Fn(Report)) -> Report {
        let mut context = Context {
            task: self,
            job: &self.workspace.job,
            meter: Meter::new(self.lease.allowance, &self.signals.stop),
            rng: Rng::with_seed(self.lease.seed),
            cutoff: self.lease.cutoff,
            outbox: Outbox { deliver, usage: Usage::default(), reported_ticks: 0, paced_ticks: 0 },
        };
        self.workspace
            .listing
            .fetch_or(matches!(self.lease.work, Work::List { .. } | Work::ListByJoinTree), Relaxed);
        // A heuristic stores at most a few bytes for each tick of work.
        let wanted = match self.lease.work {
            Work::Race { .. } | Work::Sum { .. } | Work::Cases { .. } => u64::MAX,
            Work::Probe { heuristic }
            | Work::Node { heuristic, .. }
            | Work::Sample { heuristic, .. }
            | Work::List { heuristic, .. } => {
                self.workspace.working_bytes() + heuristic.saturating_mul(8)
            }
            _ => 0,
        };
        self.workspace.site.make_room(wanted);
        let outcome = match (&self.lease.work, self.epoch.as_deref()) {
            _ if context.meter.stopped() => Outcome::Done,
            _ if self.workspace.planners.is_empty() => Outcome::OutOfMemory,
            (&Work::Plan { reduce, .. }, base) => {
                context.plan(base.map(|base| &*base.epoch), reduce)
            }
            (Work::Value { assignments }, _) => context.revalue(assignments),
            (Work::Count { cube }, _) => context.count(cube),
            (Work::Cases { rows, most }, _) => context.answer_cases(rows.clone(), *most),
            (Work::Explain, _) => context.explain(),
            (_, None) => Outcome::Failed("a lease came without its epoch".into()),
            (Work::Anneal { start }, Some(loaded)) => context.anneal(&loaded.epoch, start),
            (Work::Neighbourhoods { start }, Some(loaded)) => {
                context.search_neighbourhoods(&loaded.epoch, start)
            }
            (Work::Branch { sets, start, target }, Some(loaded)) => {
                context.branch(&loaded.epoch, sets, start, *target)
            }
            (&Work::Race { algorithm, first, heuristic }, Some(loaded)) => {
                context.race(&loaded.epoch, algorithm, first, heuristic)
            }
            (Work::List { heuristic, optimum, part }, Some(loaded)) => {
                context.list(loaded, *heuristic, optimum, *part)
            }
            (Work::Sum { given, piece }, Some(loaded)) => {
                context.sum_piece(&loaded.epoch, given, *piece)
            }
            (&Work::Sample { heuristic, width }, Some(loaded)) => {
                context.sample(loaded, heuristic, width)
            }
            (Work::FactorSets, Some(loaded)) => context.eliminate_factor_sets(&loaded.epoch),
            (Work::ListByJoinTree, Some(loaded)) => context.list_by_join_tree(&loaded.epoch),
            (&Work::Formulas { preparing }, Some(loaded)) => {
                context.sample_formulas(&loaded.epoch, preparing)
            }
            (Work::Propagate, Some(loaded)) => context.propagate(&loaded.epoch),
            (Work::Underestimate, Some(loaded)) => context.underestimate(&loaded.epoch),
            (&Work::Probe { heuristic }, Some(loaded)) => context.probe(loaded, heuristic),
            (Work::Node { heuristic, node, budget, hands_back, lesson_nodes }, Some(loaded)) => {
                context.solve_node(loaded, *heuristic, node, *budget, *hands_back, *lesson_nodes)
            }
        };
        context.report(News::Finished(outcome))
    }
}

impl Context<'_> {
    /// Lets a simulator charge for the work so far, and deliver the signals that are due.
    fn pace(&mut self) {
        let spent = self.meter.spent();
        pace::worked(spent - std::mem::replace(&mut self.outbox.paced_ticks, spent));
    }

    fn report(&mut self, news: News) -> Report {
        self.pace();
        let ticks = self.meter.spent()
            - std::mem::replace(&mut self.outbox.reported_ticks, self.meter.spent());
        Report {
            lease: self.task.lease.id,
            usage: Usage { ticks, ..std::mem::take(&mut self.outbox.usage) },
            news,
        }
    }

    fn count_nodes(&mut self, nodes: u64, started: Instant) {
        self.outbox.usage.nodes += nodes;
        self.outbox.usage.search_seconds += started.elapsed().as_secs_f64();
    }

    fn send(&mut self, news: News) {
        (self.outbox.deliver)(self.report(news));
    }
}
