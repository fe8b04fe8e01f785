//! Jobs with many cases, and evidence that is impossible.

use std::sync::Arc;
use std::time::Duration;

use aogrid_master::simulator::{Cluster, simulate};
use aogrid_model::cases::Case;
use aogrid_model::testing::{brute_force, query_costs, random_problem, random_query};
use aogrid_model::{Answer, Evidence, Model, Status, Task, cost_to_log10, generate};
use aogrid_solver::{Algorithm, Job, Options};
use aogrid_worker::Resources;
use fastrand::Rng;

use crate::common::{solve, solve_within};

fn random_job(seed: u64) -> Job {
    let ((model, evidence), rng) = (random_problem(seed), &mut Rng::with_seed(seed));
    let task = [Task::Map, Task::Mmap, Task::Pr, Task::Mar][seed as usize % 4];
    let query = if task == Task::Mmap { random_query(&model, &evidence, seed) } else { Vec::new() };
    let free = (0..model.domains.len()).filter(|var| evidence.iter().all(|seen| seen.0 != *var));
    let shares: Vec<_> = free.map(|var| (var, [0.0, 0.3, 0.3, 1.0][rng.usize(..4)])).collect();
    let case = |line| {
        let observe = |&(var, share)| {
            (rng.f64() < share).then(|| (var, rng.u32(..model.domains[var] as u32)))
        };
        let evidence: Evidence = shares.iter().filter_map(observe).collect();
        Case {
            line,
            id: None,
            evidence: if rng.u8(..8) == 0 { Err("bad".into()) } else { Ok(evidence) },
        }
    };
    let cases = (0..6).map(case).collect();
    let algorithm = if seed.is_multiple_of(5) { Algorithm::Elimination } else { Algorithm::Auto };
    Job {
        model,
        evidence,
        query,
        cases,
        options: Options { task, algorithm, ..Options::default() },
        ..Job::default()
    }
}

fn check_conflict(model: &Model, evidence: &Evidence, conflict: &Evidence) {
    assert!(
        conflict.iter().all(|seen| evidence.contains(seen))
            && brute_force(model, conflict).is_infinite()
    );
    for place in 0..conflict.len() {
        let fewer = [&conflict[..place], &conflict[place + 1..]].concat();
        assert!(brute_force(model, &fewer).is_finite(), "{conflict:?} is not minimal");
    }
}

fn check(job: &Job, whole: &Answer, seed: u64) {
    assert_eq!(whole.status, Status::Solved, "seed {seed}");
    let batch = whole.cases.as_ref().unwrap();
    assert_eq!(batch.rows.len(), job.cases.len());
    for (case, row) in job.cases.iter().zip(&batch.rows) {
        let Ok(own) = &case.evidence else {
            assert_eq!(row.answer, Err("bad".into()));
            continue;
        };
        let (evidence, answer) = ([&job.evidence[..], own].concat(), row.answer.as_ref().unwrap());
        let costs = |query: &[usize]| query_costs(&job.model, &evidence, query);
        let query = if job.options.task == Task::Map {
            (0..batch.domains.len()).collect()
        } else {
            job.query.clone()
        };
        let all = costs(&query);
        let Some(&(_, best)) = all.first() else {
            assert_eq!((answer.status, &answer.shares), (Status::Infeasible, &None), "seed {seed}");
            if !evidence.is_empty() {
                check_conflict(&job.model, &evidence, answer.conflict.as_ref().unwrap());
            }
            continue;
        };
        assert!((answer.log10.unwrap() - cost_to_log10(best)).abs() < 1e-6, "seed {seed}");
        assert_eq!(answer.assignment.is_some(), !job.options.task.is_sum());
        if let Some(states) = &answer.assignment {
            let chosen: Vec<_> = query.iter().map(|&var| states[var].unwrap()).collect();
            assert!(
                all.iter().any(|(it, cost)| *it == chosen && cost - best < 1e-6),
                "seed {seed}"
            );
        }
        assert_eq!(answer.shares.is_some(), job.options.task == Task::Mar);
        for (var, shares) in batch.marginals(answer).into_iter().flatten().enumerate() {
            for (states, cost) in costs(&[var]) {
                assert!(
                    (shares[states[0] as usize] - (best - cost).exp()).abs() < 1e-9,
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn every_case_gets_the_answer_of_brute_force() {
    for seed in 0..600 {
        let job = random_job(seed);
        let (threads, memory) = [(1, 1 << 30), (3, 1 << 30), (1, 22 << 20)][seed as usize % 3];
        check(&job, &solve_within(job.clone(), threads, memory).0, seed);
    }
}

#[test]
fn faults_lose_and_repeat_no_case() {
    for seed in 0..100 {
        let (job, resources) = (random_job(seed), Resources { threads: 2, memory: 1 << 28 });
        let cluster = Cluster {
            workers: 3,
            resources,
            latency: Duration::from_micros(200),
            faults: Some(seed),
        };
        check(&job, &simulate(Arc::new(job.clone()), cluster, |_| {}).unwrap().0, seed);
    }
}

#[test]
fn cases_that_are_too_wide_to_compile_are_searched() {
    let model = generate::cnf(90, 150, 3, 1);
    let case = |line| Case { line, id: None, evidence: Ok(vec![(line, 1)]) };
    let job = Job { model, cases: (0..3).map(case).collect(), ..Job::default() };
    for row in solve_within(job.clone(), 2, 64 << 20).0.cases.unwrap().rows {
        let alone =
            solve(Job { evidence: vec![(row.line, 1)], cases: Vec::new(), ..job.clone() }, 1).0;
        assert!((row.answer.unwrap().log10.unwrap() - alone.log10.unwrap()).abs() < 1e-6);
    }
}

#[test]
fn a_time_limit_is_used_up_and_gives_some_cases_an_answer() {
    let case = |line| Case { line, id: None, evidence: Ok(vec![(line % 60, 1)]) };
    for rows in [3, 3000] {
        let options =
            Options { time_limit: Some(Duration::from_millis(300)), ..Options::default() };
        let job = Job {
            model: generate::potts(60, 8, 900, 1),
            cases: (0..rows).map(case).collect(),
            options,
            ..Job::default()
        };
        let resources = Resources { threads: 1, memory: 1 << 28 };
        let cluster = Cluster { workers: 1, resources, latency: Duration::ZERO, faults: None };
        let answer = simulate(Arc::new(job), cluster, |_| {}).unwrap().0;
        assert!(answer.status == Status::Stopped && answer.seconds > 0.24, "{}", answer.seconds);
        let first = &answer.cases.unwrap().rows[..3];
        assert!(first.iter().all(|row| row.answer.as_ref().unwrap().assignment.is_some()));
    }
}
