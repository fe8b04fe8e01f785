//! What a simulated run cost.

use std::collections::HashMap;

use aogrid_inference::Ticks;
use aogrid_solver::{LeaseId, News, Report};
use serde::Serialize;

/// All times are on the virtual clock.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Figures {
    /// The work of all cores, heuristics included.
    pub work_seconds: f64,
    pub master_seconds: f64,
    pub messages: u64,
    pub bytes: u64,
    /// Spearman's, between the estimated and the actual sizes of the subproblems that were closed.
    pub rank_correlation: Option<f64>,
    pub crashes: u64,
    pub restarts: u64,
    pub duplicates: u64,
    pub delays: u64,
}

/// The estimated and the actual size of each subproblem.
#[derive(Default)]
pub struct Sizes {
    running: HashMap<LeaseId, (f64, Ticks)>,
    closed: Vec<(f64, f64)>,
}

impl Sizes {
    pub fn expect(&mut self, lease: LeaseId, estimate: f64) {
        self.running.insert(lease, (estimate, 0));
    }

    pub fn count(&mut self, report: &Report) {
        self.running.entry(report.lease).and_modify(|(_, ticks)| *ticks += report.usage.ticks);
        if let News::Finished(outcome) = &report.news
            && let Some((estimate, ticks)) = self.running.remove(&report.lease)
            && outcome.closes_subproblem()
        {
            self.closed.push((estimate, ticks as f64));
        }
    }

    pub fn rank_correlation(&self) -> Option<f64> {
        let (estimated, actual): (Vec<_>, Vec<_>) = self.closed.iter().copied().unzip();
        let (estimated, actual) = (centred_ranks(&estimated), centred_ranks(&actual));
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let spread = (dot(&estimated, &estimated) * dot(&actual, &actual)).sqrt();
        (spread > 0.0).then(|| dot(&estimated, &actual) / spread)
    }
}

/// Ties share their mean rank.
fn centred_ranks(values: &[f64]) -> Vec<f64> {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = |value: &f64| {
        let below = sorted.partition_point(|other| other < value);
        let above = sorted.len() - sorted.partition_point(|other| other <= value);
        (below as f64 - above as f64) / 2.0
    };
    values.iter().map(rank).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_order_counts_and_ties_share_a_rank() {
        let of = |closed: &[(f64, f64)]| {
            Sizes { closed: closed.to_vec(), ..Sizes::default() }.rank_correlation()
        };
        assert_eq!(of(&[(1.0, 5.0), (2.0, 6.0), (3.0, 900.0)]), Some(1.0));
        assert_eq!(of(&[(1.0, 900.0), (2.0, 6.0), (3.0, 5.0)]), Some(-1.0));
        assert_eq!(of(&[(1.0, 1.0), (1.0, 2.0), (2.0, 1.0), (2.0, 2.0)]), Some(0.0));
        assert_eq!(of(&[(1.0, 1.0), (1.0, 2.0)]), None);
    }
}
