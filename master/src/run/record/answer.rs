//! A record as users see it: in log10 or in the model's own costs, without auxiliary variables.

use std::time::Duration;

use aogrid_model::{Answer, Progress, Stats, Status, Task, cost_to_log10};

use super::Record;
use crate::run::sums::Estimates;

impl Record {
    pub fn progress(&self, now: Duration) -> Progress {
        let upper = self.estimates.as_ref().map_or(self.upper(), |estimates| estimates.most);
        let lower = self.listing_from.unwrap_or(self.lower).min(upper);
        Progress {
            seconds: self.seconds(now),
            lower_log10: self.legend.log10(upper),
            upper_log10: self.legend.log10(lower),
            cost: self.legend.whole_cost(upper),
            lower_cost: self
                .legend
                .whole_cost(lower)
                .filter(|_| self.status() != Status::Infeasible),
            done: self
                .answers
                .as_ref()
                .filter(|all| all.given > 0)
                .map(|all| all.given as f64 / all.wanted.max(1) as f64)
                .or(self.is_complete().then_some(1.0))
                .or(self.done),
            confidence: self.estimates.as_ref().and_then(|known| known.confidence(self.lower)),
            nodes: self.stats.nodes,
            time_limit: self.time_limit.map(|limit| limit.as_secs_f64()),
        }
    }

    pub fn answer(&self, now: Duration) -> Answer {
        let Progress { seconds, lower_log10, upper_log10, cost, lower_cost, confidence, .. } =
            self.progress(now);
        let rate =
            |count: u64, seconds: f64| if seconds > 0.0 { count as f64 / seconds } else { 0.0 };
        let solutions = self.shortlist.solutions(&self.legend);
        let best = solutions.first().cloned();
        let sum = self.estimates.as_ref().and_then(|known| known.estimate(self.lower, true));
        let sum = sum.filter(|estimate| estimate.sum.cost.is_finite());
        let log10 = sum.as_ref().map(|estimate| cost_to_log10(estimate.sum.cost));
        Answer {
            task: self.task,
            status: self.status(),
            stop_reason: self.ended.and_then(|(_, reason)| reason),
            log10: log10.or(best.as_ref().and_then(|best| best.log10)),
            lower_log10,
            upper_log10,
            cost,
            lower_cost,
            confidence: confidence.or(best.as_ref().and_then(|best| best.confidence)),
            method: sum.as_ref().map(|estimate| estimate.method.name().into()),
            marginals: sum
                .filter(|_| self.task == Task::Mar)
                .map(|estimate| estimate.sum.marginals)
                .map(|mut all| {
                    all.truncate(all.len().saturating_sub(self.legend.auxiliary));
                    all
                }),
            assignment: best.map(|best| best.assignment),
            query: (self.task == Task::Mmap).then(|| self.query.clone()),
            solutions: (self.best > 0).then_some(solutions),
            ordering: self.ordering.clone(),
            conflict: self.conflict.clone(),
            names: self.legend.names.clone(),
            has_costs: self.legend.units.is_some(),
            cases: self.answers.as_ref().map(|answers| answers.batch.clone()),
            seconds,
            stats: Stats {
                nodes_per_second: rate(self.stats.nodes, self.search_seconds),
                table_entries_per_second: rate(self.stats.table_entries, self.build_seconds),
                samples: self.estimates.as_ref().map_or(0, Estimates::samples) + self.stats.samples,
                workers: self
                    .earlier_workers
                    .iter()
                    .chain(self.workers.values())
                    .cloned()
                    .collect(),
                ..self.stats.clone()
            },
        }
    }
}
