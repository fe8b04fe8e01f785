//! Cost models, whose optima must be exact to the last unit.

use std::fmt::Write;

use aogrid_model::Status;
use aogrid_model::formats::{ModelFile, ReadOptions, read_model};
use aogrid_model::testing::random_problem;
use aogrid_solver::{Job, Options};
use fastrand::Rng;

use crate::common::{algorithms, random_frontier, solve};

/// A WCSP, and every cost below its upper bound, in order. Large costs differ by single units.
fn random_wcsp(seed: u64) -> (String, Vec<u64>) {
    let (shape, rng) = (random_problem(seed).0, &mut Rng::with_seed(seed));
    let scale = 1 << [0, 10, 24, 31, 38, 45][rng.usize(..6)];
    let mut cost = |own: &f64| {
        if own.is_finite() { rng.u64(..3) * scale + rng.u64(..3) } else { u64::MAX >> 8 }
    };
    let tables: Vec<Vec<u64>> =
        shape.factors.iter().map(|it| it.costs.iter().map(&mut cost).collect()).collect();
    let states = |scope: &[usize], mut index: usize| {
        let mut digit = |&var: &usize| (index % shape.domains[var], index /= shape.domains[var]).0;
        let reversed: Vec<_> = scope.iter().rev().map(&mut digit).collect();
        reversed.into_iter().rev().collect::<Vec<_>>()
    };
    let all: Vec<_> = (0..shape.domains.len()).collect();
    let total = |joint| {
        let states = states(&all, joint);
        let place = |scope: &[usize]| {
            scope.iter().fold(0, |at, &var| at * shape.domains[var] + states[var])
        };
        shape.factors.iter().zip(&tables).map(|(factor, table)| table[place(&factor.scope)]).sum()
    };
    let mut totals: Vec<u64> = (0..shape.domains.iter().product()).map(total).collect();
    totals.sort_unstable();
    let top = (totals[0] + [0, 1, 2, 1 << 55, 1 << 55][rng.usize(..5)]).min(u64::MAX >> 8);
    totals.retain(|&total| total < top);

    let words = |numbers: &[usize]| numbers.iter().map(|it| format!("{it} ")).collect::<String>();
    let mut text =
        format!("random {} 5 {} {top}\n{}\n", all.len(), tables.len(), words(&shape.domains));
    for (factor, table) in shape.factors.iter().zip(&tables) {
        writeln!(text, "{} {}0 {}", factor.scope.len(), words(&factor.scope), table.len()).unwrap();
        for (index, cost) in table.iter().enumerate() {
            writeln!(text, "{}{cost}", words(&states(&factor.scope, index))).unwrap();
        }
    }
    (text, totals)
}

#[test]
fn every_algorithm_finds_the_exact_least_costs_at_every_scale() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("random.wcsp");
    for seed in 0..400 {
        let ((text, totals), rng) = (random_wcsp(seed), &mut Rng::with_seed(seed));
        std::fs::write(&path, text).unwrap();
        let ModelFile { model, legend } = read_model(&path, ReadOptions::default()).unwrap();
        let job = Job { model, legend, ..Job::default() };
        for algorithm in algorithms(job.options.task) {
            let searches = algorithm.searches_nodes();
            let options = Options {
                algorithm,
                best: [0, 0, 5][rng.usize(..3)],
                i_bound: searches.then(|| rng.usize(1..4)),
                frontier: if searches { random_frontier(rng) } else { Default::default() },
                ..Options::default()
            };
            let job = Job { options, ..job.clone() }.with_exact_arithmetic();
            if job.validate().is_err() {
                assert!(job.has_vast_costs() || job.options.best > 0);
                continue;
            }
            let case = format!("seed {seed}, {:?}", job.options);
            let (wanted, (answer, trace)) = (job.options.best, solve(job, 1));
            let (least, status) = (
                totals.first().copied(),
                [Status::Solved, Status::Infeasible][usize::from(totals.is_empty())],
            );
            assert_eq!(
                (answer.status, answer.cost, answer.lower_cost, answer.log10),
                (status, least, least, None),
                "{case}"
            );
            assert!(
                trace.iter().all(|now| now.lower_cost.unwrap_or(0) <= least.unwrap_or(u64::MAX)),
                "{case}"
            );
            let listed = answer.solutions.iter().flatten().map(|solution| solution.cost.unwrap());
            assert!(listed.eq(totals.iter().copied().take(wanted)), "{case}");
        }
    }
}
