//! Workers that leave in good order: on SIGTERM, at their lifetime, or for want of work.

use std::fs;

use aogrid_model::Answer;
use rustix::process::Signal;

use crate::faults::job_frozen_midway;
use crate::harness::{
    Cluster, WEAK_SEARCH, endless_model, modest_model, subproblems_by, wait_until,
};

const WORKER: &str = "worker --threads 1 --memory 512MiB";

#[test]
fn sigterm_in_mid_search_keeps_the_optimum_and_what_was_finished() {
    let cluster = Cluster::start_with(&modest_model(), "--max-crashes 1");
    let (client, worker) = job_frozen_midway(&cluster);
    worker.signal(Signal::TERM);
    worker.signal(Signal::CONT);
    worker.text();
    let _successor = cluster.add_worker("successor");

    let answer: Answer = client.json();
    cluster.assert_optimal(&answer);
    assert!(subproblems_by(&answer, "first") >= 5);
}

#[test]
fn sigterm_hands_back_the_open_nodes_of_a_running_search() {
    let hands_back_after = |nodes: u64| {
        let cluster = Cluster::start(&endless_model());
        let worker = cluster.add_worker("first");
        // Under a fixed frontier, nothing else makes a subproblem split.
        cluster.submit(&format!("{WEAK_SEARCH} --frontier depth:0 --detach")).text();
        let stats = || cluster.run("result 1 --json").json::<Answer>().stats;
        wait_until("a long search", || stats().nodes > nodes);
        assert_eq!(stats().splits, 0);
        worker.signal(Signal::TERM);
        worker.text();
        assert!(cluster.master_log().contains("worker left"));
        stats().splits > 0
    };
    // The signal may come between two searches.
    assert!([10, 15, 20, 30].into_iter().any(|millions| hands_back_after(millions * 1_000_000)));
}

#[test]
fn a_busy_worker_leaves_at_its_lifetime_and_the_job_goes_on() {
    let cluster = Cluster::start(&endless_model());
    cluster.submit("--detach").text();
    cluster.run(&format!("{WORKER} --access worker.json --lifetime 1s")).text();
    assert_eq!(cluster.jobs()[0]["status"], "running");
}

#[test]
fn the_idle_timeout_spares_a_worker_until_its_work_ends() {
    let cluster = Cluster::start(&endless_model());
    cluster.submit("--detach --time-limit 4s").text();
    cluster.run(&format!("{WORKER} --access worker.json --idle-timeout 2s")).text();
    assert_eq!(cluster.jobs()[0]["status"], "stopped");
}

#[test]
fn a_worker_without_a_master_still_leaves_in_good_order() {
    let mut cluster = Cluster::start(&modest_model());
    let worker = cluster.add_worker("orphan");
    cluster.kill_master();
    worker.signal(Signal::TERM);
    worker.text();
    cluster.run(&format!("{WORKER} --access absent.json --await-access --idle-timeout 0.2")).text();
}

#[test]
fn a_worker_may_start_before_its_access_file_exists() {
    let cluster = Cluster::start(&modest_model());
    let worker = cluster.run(&format!("{WORKER} --access late.json --await-access --name early"));
    wait_until("the worker to wait", || worker.stderr().contains("waiting for late.json"));
    fs::rename(cluster.path("worker.json"), cluster.path("late.json")).unwrap();
    wait_until("the worker to join", || cluster.worker("early").is_some());
}
