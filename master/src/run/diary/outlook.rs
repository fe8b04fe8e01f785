//! How much of a job's work is done. For a search this is a rough guess, and only ever shown.

use std::time::Duration;

use aogrid_solver::Algorithm;
use serde::{Deserialize, Serialize};

use crate::run::Run;

/// A guess is renewed at most this often, and on a long job once in this share of its age.
const LEAST_INTERVAL: f64 = 0.5;
const INTERVAL_SHARE: f64 = 0.01;
/// The estimates of a frontier count once they have been fitted to this many results.
const CALIBRATED: u64 = 30;
/// The gap's trend is taken since the job was this many times younger.
const TREND_SPAN: f64 = 5.0;
/// A depth-first search can hold its bound until the end. So until a job has had this many seconds,
const PATIENCE: f64 = 30.0;
/// a trend that leaves less than this share done says nothing.
const FAR: f64 = 1e-4;

#[derive(Default, Serialize, Deserialize)]
pub struct Outlook {
    next_seconds: f64,
    /// The job's age and the gap between its bounds, at ages that grow by a quarter.
    gaps: Vec<(f64, f64)>,
    /// The subproblems of the present frontier that have closed.
    pub closed: u64,
}

impl Outlook {
    /// Each round takes a multiple of the time so far, and closes about as much of the gap as the last.
    fn by_trend(&mut self, seconds: f64, gap: f64) -> Option<f64> {
        if self.gaps.last().is_none_or(|last| seconds > 1.25 * last.0) {
            self.gaps.extend(gap.is_finite().then_some((seconds, gap)));
        }
        let young = self.gaps.iter().rfind(|(then, _)| then * TREND_SPAN <= seconds);
        let &(then, earlier) =
            young.or(self.gaps.first().filter(|(then, _)| 2.0 * then <= seconds))?;
        let slope = (earlier - gap).max(0.0) / (seconds / then).ln();
        Some((-gap / slope).exp()).filter(|&done| done >= FAR || seconds >= PATIENCE && done >= 0.0)
    }
}

impl Run {
    pub fn renew_outlook(&mut self, now: Duration) {
        let seconds = self.record.seconds(now);
        if seconds < self.diary.outlook.next_seconds.max(LEAST_INTERVAL / 4.0) {
            return;
        }
        self.diary.outlook.next_seconds = seconds + LEAST_INTERVAL.max(INTERVAL_SHARE * seconds);
        let spent = self.diary.ticks;
        let before = |left: f64| (spent > 0.0).then(|| spent / (spent + left));
        let open = || self.open_subproblems().iter().map(|&(ticks, _)| ticks).sum();
        self.record.done = if let Some(pieces) = &self.pieces {
            before(pieces.ticks_left())
        } else if self.job.options.task.is_sum() {
            // Counting by search can end at any time, and a sampler never does.
            let eliminates = matches!(
                self.job.options.algorithm,
                Algorithm::Auto | Algorithm::Elimination | Algorithm::Cutset
            );
            let epoch = self.latest.as_ref().filter(|epoch| eliminates && !epoch.is_constrained);
            epoch.and_then(|epoch| before(epoch.elimination_ticks()))
        } else {
            let is_known = self.diary.outlook.closed >= CALIBRATED && self.heuristic_at_limit;
            let by_frontier = is_known.then(|| before(open())).flatten();
            let gap = self.record.cutoff() - self.record.lower;
            by_frontier.or(self.diary.outlook.by_trend(seconds, gap)).filter(|&done| done < 1.0)
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_that_closes_evenly_with_each_doubling_gives_the_share_that_is_done() {
        let (mut closing, mut stuck) = (Outlook::default(), Outlook::default());
        assert_eq!(closing.by_trend(1.0, 10.0), None);
        assert!((closing.by_trend(8.0, 7.0).unwrap() - 8.0 / 1024.0).abs() < 1e-12);
        assert_eq!(
            [stuck.by_trend(1.0, 10.0), stuck.by_trend(8.0, 10.0), stuck.by_trend(64.0, 10.0)],
            [None, None, Some(0.0)]
        );
    }
}
