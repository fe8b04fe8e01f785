//! A cluster gives the answers that `solve` gives.

use aogrid_model::{Answer, Status, generate};

use crate::harness::{Cluster, WEAK_SEARCH, modest_model, subproblems_by, wait_until};

const FRONTIERS: [&str; 3] = ["depth:6", "count:100", "auto"];

#[test]
fn submit_agrees_with_solve_under_every_frontier() {
    for model in [modest_model(), generate::pedigree(12, 3, 3, 0.5, 1)] {
        let cluster = Cluster::start(&model);
        let _workers = ["one", "two"].map(|name| cluster.add_worker(name));
        cluster.assert_optimal(&cluster.submit("").json());
        for frontier in FRONTIERS {
            cluster.assert_optimal(&cluster.submit(&format!("--frontier {frontier}")).json());
        }
    }
}

#[test]
fn both_workers_solve_subproblems_under_an_explicit_frontier() {
    let cluster = Cluster::start(&modest_model());
    let _workers = ["one", "two"].map(|name| cluster.add_worker(name));
    for frontier in FRONTIERS {
        let answer: Answer = cluster.submit(&format!("{WEAK_SEARCH} --frontier {frontier}")).json();
        cluster.assert_optimal(&answer);
        for name in ["one", "two"] {
            assert!(subproblems_by(&answer, name) > 0, "{frontier}: {:?}", answer.stats);
        }
    }
}

#[test]
fn a_job_waits_for_its_first_worker_and_says_so() {
    let cluster = Cluster::start(&modest_model());
    let client = cluster.submit("");
    wait_until("the warning", || client.stderr().contains("no worker is connected"));
    let _worker = cluster.add_worker("late");
    cluster.assert_optimal(&client.json());
}

#[test]
fn a_model_larger_than_a_grpc_message_travels() {
    let model = generate::chain(800, 32, 1);
    assert!(model.entries() * size_of::<f64>() > 4 << 20);
    let cluster = Cluster::start(&model);
    let _worker = cluster.add_worker("one");
    cluster.assert_optimal(&cluster.submit("").json());
}

#[test]
fn an_infeasible_model_is_reported_as_such() {
    let cluster = Cluster::start(&generate::cnf(10, 300, 3, 1));
    let _worker = cluster.add_worker("one");
    assert_eq!(cluster.submit("").json::<Answer>().status, Status::Infeasible);
}

#[test]
fn workers_run_every_search_and_dovetailing() {
    let cluster = Cluster::start(&modest_model());
    let _workers = ["one", "two"].map(|name| cluster.add_worker(name));
    for algorithm in ["aobf", "rbfaoo", "sprbfaoo", "wrbfaoo", "cutset", "aobb --dynamic-heuristic"]
    {
        let options = format!("--algorithm {algorithm} --frontier count:8");
        cluster.assert_optimal(&cluster.submit(&options).json());
    }

    let raced: Answer = cluster.submit("--dovetail 5 --save-ordering order").json();
    cluster.assert_optimal(&raced);
    assert!((1..=5).contains(&raced.stats.winner.unwrap().contestant));
    cluster.assert_optimal(&cluster.submit("--algorithm aobb --ordering order").json());
}

#[test]
fn a_cluster_lists_the_same_best_values_as_one_thread() {
    let cluster = Cluster::start(&modest_model());
    let _workers = ["one", "two"].map(|name| cluster.add_worker(name));
    let values = |answer: Answer| -> Vec<_> {
        answer.solutions.unwrap().iter().map(|solution| solution.log10).collect()
    };
    let alone = values(cluster.run("solve model.uai --json --threads 1 --best 50").json());
    assert_eq!(alone.len(), 50);
    assert_eq!(values(cluster.submit("--best 50").json()), alone);
    assert_eq!(values(cluster.submit("--best 50 --algorithm aobb --i-bound 8").json()), alone);
}

#[test]
fn a_cluster_solves_marginal_map_as_one_thread_does() {
    let cluster = Cluster::start(&generate::pedigree(8, 2, 3, 0.5, 1));
    let _workers = ["one", "two"].map(|name| cluster.add_worker(name));
    let query = "--over 0,3,6,9,12,15,18,21";
    let alone: Answer =
        cluster.run(&format!("solve model.uai --json --threads 1 --best 5 {query}")).json();
    let close = |a: Option<f64>, b: Option<f64>| (a.unwrap() - b.unwrap()).abs() <= 1e-6;
    for options in ["--frontier depth:3", "--frontier count:8 --algorithm aaobf", "--dovetail 3"] {
        let answer: Answer = cluster.submit(&format!("{query} {options}")).json();
        assert!(answer.status == Status::Solved && close(answer.log10, alone.log10), "{options}");
    }
    let listed: Answer = cluster.submit(&format!("{query} --best 5")).json();
    let (listed, alone) = (listed.solutions.unwrap(), alone.solutions.unwrap());
    assert_eq!(listed.len(), alone.len());
    assert!(listed.iter().zip(&alone).all(|(a, b)| close(a.log10, b.log10)));
}
