//! A job with cases. They go out in runs to a compiled elimination while that is the cheaper way,
//! and otherwise each becomes a job of its own, a *child*.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use aogrid_model::cases::{Batch, CaseAnswer, Row};
use aogrid_model::{Answer, StopReason};
use aogrid_solver::{Activity, Algorithm, Job, LeaseId, Options, Outcome, Work};
use serde::{Deserialize, Serialize};

use super::{Offer, Run};
use crate::Command;
use crate::scheduler::FIRST_CHILD;

/// A lease of cases takes about this much work, some tens of milliseconds.
const LEASE_TICKS: f64 = 3e7;
/// Besides the work that it reports, a child costs this much for each factor and each entry,
const CHILD_TICKS_PER_FACTOR: f64 = 1e3;
const CHILD_TICKS_PER_ENTRY: f64 = 3.0;
/// and this much whatever its size.
const CHILD_TICKS: f64 = 2e4;

const LEAST_TURN: Duration = Duration::from_millis(50);

/// The answers so far.
#[derive(Serialize, Deserialize)]
pub struct Answers {
    pub batch: Batch,
    /// The valid cases, and how many of them have had their turn.
    pub wanted: usize,
    pub given: usize,
}

pub struct Cases {
    /// The rows that nobody has, the next last.
    waiting: Vec<Range<usize>>,
    leased: BTreeMap<LeaseId, Range<usize>>,
    /// The work of one compiled case, once it is known.
    compiled_ticks: Option<f64>,
    /// The children that have ended, and their work.
    children: (u64, f64),
    setting_up: f64,
    /// The rows whose children have reached their time limits in this pass.
    late: Vec<usize>,
    least_turn: Duration,
}

impl Answers {
    pub fn new(job: &Job) -> Option<Self> {
        let wanted = job.cases.iter().filter(|case| case.evidence.is_ok()).count();
        Some(Self { batch: job.blank_batch()?, wanted, given: 0 })
    }

    pub fn are_final(&self) -> bool {
        self.given == self.wanted && !self.batch.rows.iter().any(Row::is_open)
    }
}

impl Cases {
    /// Every row without a final answer waits, so a resumed job gives those another turn.
    pub fn new(job: &Job, answers: &mut Answers) -> Self {
        let (mut waiting, mut start) = (Vec::new(), 0);
        for run in answers.batch.rows.chunk_by(|a, b| a.is_open() == b.is_open()) {
            waiting.extend(run[0].is_open().then_some(start..start + run.len()));
            start += run.len();
        }
        waiting.reverse();
        answers.given = answers.wanted - waiting.iter().map(Range::len).sum::<usize>();
        let Options { algorithm, best, i_bound, .. } = job.options;
        let compiles = algorithm == Algorithm::Auto && best == 0 && i_bound.is_none();
        let compiled_ticks = (!compiles).then_some(f64::INFINITY);
        let setting_up = CHILD_TICKS
            + CHILD_TICKS_PER_FACTOR * job.model.factors.len() as f64
            + CHILD_TICKS_PER_ENTRY * job.model.entries() as f64;
        Self {
            waiting,
            leased: BTreeMap::new(),
            compiled_ticks,
            children: (0, 0.0),
            setting_up,
            late: Vec::new(),
            least_turn: LEAST_TURN,
        }
    }

    fn take(&mut self, most: usize) -> Option<Range<usize>> {
        let Range { start, end } = self.waiting.pop()?;
        let split = end.min(start + most.max(1));
        self.waiting.extend((split < end).then_some(split..end));
        Some(start..split)
    }

    pub fn take_back(&mut self, lease: LeaseId) {
        self.waiting.extend(self.leased.remove(&lease));
    }

    fn child_ticks(&self) -> f64 {
        let (children, ticks) = self.children;
        self.setting_up + ticks / children.max(1) as f64
    }
}

impl Run {
    pub(super) fn lease_cases(&mut self, offer: Offer, out: &mut Vec<Command>) -> bool {
        let Some((cases, answers)) = self.cases.as_mut().zip(self.record.answers.as_ref()) else {
            return false;
        };
        let most = cases.child_ticks();
        let count = match cases.compiled_ticks {
            None if cases.leased.is_empty() => 1,
            Some(ticks) if ticks <= most => {
                let share = (answers.wanted - answers.given).div_ceil(offer.cores);
                ((LEASE_TICKS / ticks) as usize).min(share)
            }
            _ => return false,
        };
        let Some(rows) = cases.take(count) else { return false };
        cases.leased.insert(offer.lease, rows.clone());
        self.send_unqueued(
            Work::Cases { rows, most },
            Activity::Cases,
            LEASE_TICKS as u64,
            offer,
            out,
        );
        true
    }

    pub(super) fn finish_cases(&mut self, lease: LeaseId, outcome: Outcome) -> Result<(), String> {
        let Some(cases) = &mut self.cases else { return Ok(()) };
        if let Outcome::Compiled { ticks, answers } = outcome {
            cases.compiled_ticks = Some(ticks);
            if !answers.is_empty() {
                let rows = cases.leased.remove(&lease).unwrap_or_default();
                if !rows.eq(answers.iter().map(|&(row, _)| row)) {
                    return Err("the answers are not those of the leased cases".into());
                }
                answers.into_iter().for_each(|(row, answer)| self.give(row, Ok(answer)));
                return Ok(());
            }
        }
        cases.take_back(lease);
        Ok(())
    }

    fn give(&mut self, row: usize, answer: Result<Arc<CaseAnswer>, String>) {
        if let Some(answers) = &mut self.record.answers {
            (answers.batch.rows[row].answer, answers.given) = (answer, answers.given + 1);
        }
        self.has_news = true;
    }

    /// The next case that needs a job of its own, while `at_once` are to run side by side. Each gets
    /// an equal part of the time that is left, unless that is too little to find anything.
    pub fn next_child(&mut self, now: Duration, at_once: usize) -> Option<(usize, Job)> {
        let left = self.time_left(now);
        let (cases, answers, job) =
            (self.cases.as_mut()?, self.record.answers.as_ref()?, &*self.job);
        cases.compiled_ticks.filter(|&ticks| ticks > cases.child_ticks())?;
        let row = cases.take(1)?.start;
        let turns = (answers.wanted - answers.given).div_ceil(at_once) as u32;
        let evidence = [&job.evidence[..], job.cases[row].evidence.as_ref().ok()?].concat();
        let earlier =
            answers.batch.rows[row].answer.as_ref().ok().and_then(|it| it.assignment.as_ref());
        let options = Options {
            time_limit: left.map(|left| (left / turns).max(cases.least_turn)),
            warm_start: earlier.map(|states| {
                job.model.completed(states.iter().map(|it| it.unwrap_or(0)).collect())
            }),
            ..job.options.clone()
        };
        let (name, model, legend, query) =
            (job.name.clone(), job.model.clone(), job.legend.clone(), job.query.clone());
        Some((row, Job { name, model, legend, evidence, query, cases: Vec::new(), options }))
    }

    /// Takes a child's answer, or the reason why it failed. While there is time, the cases that ran
    /// out of theirs get another turn after the last.
    pub fn adopt(&mut self, row: usize, answer: Result<Answer, String>, ticks: u64, now: Duration) {
        let left = self.time_left(now).unwrap_or_default();
        let Some((cases, answers)) = self.cases.as_mut().zip(self.record.answers.as_ref()) else {
            return;
        };
        cases.children = (cases.children.0 + 1, cases.children.1 + ticks as f64);
        let earlier = answers.batch.rows[row].answer.clone().unwrap_or_default();
        if let Ok(answer) = &answer {
            let is_late = answer.stop_reason == Some(StopReason::TimeLimit);
            cases.late.extend(is_late.then_some(row));
            if is_late && answer.assignment.is_none() && answer.log10.is_none() {
                cases.least_turn =
                    cases.least_turn.max(Duration::from_secs_f64(2.0 * answer.seconds));
            }
            self.record.count_child(&answer.stats, answer.stop_reason);
        }
        self.give(row, answer.map(|answer| Arc::new(earlier.improved_by(answer.into()))));
        if let Some((cases, answers)) = self.cases.as_mut().zip(self.record.answers.as_mut())
            && answers.given == answers.wanted
            && left > LEAST_TURN
            && self.ending.is_none()
        {
            answers.given -= cases.late.len();
            cases.waiting.extend(cases.late.drain(..).rev().map(|row| row..row + 1));
            cases.least_turn *= 2;
        }
    }

    pub fn is_part_of_batch(&self) -> bool {
        self.cases.is_some() || self.id >= FIRST_CHILD
    }
}
