//! Following, listing and ending jobs.

use std::fs;

use aogrid_model::{Answer, Status, StopReason};
use rustix::process::Signal;
use serde_json::Value;

use crate::harness::{Cluster, WEAK_SEARCH, endless_model, modest_model, wait_until};

#[test]
fn a_detached_job_can_be_watched_and_fetched_later_with_its_whole_trace() {
    let cluster = Cluster::start(&modest_model());
    assert_eq!(cluster.run(&format!("submit model.uai {WEAK_SEARCH} --detach")).text(), "1\n");
    let early = cluster.run("watch 1 --json --trace early.jsonl");
    let waiting = cluster.run("result 1 --wait --json");
    wait_until("the watch to begin", || early.stderr().contains("no worker is connected"));
    let _worker = cluster.add_worker("one");

    let answer: Answer = early.json();
    cluster.assert_optimal(&answer);
    assert_eq!(waiting.json::<Answer>(), answer);
    assert_eq!(cluster.run("result 1 --json --trace late.jsonl").json::<Answer>(), answer);
    assert_eq!(cluster.jobs()[0]["status"], "solved");

    let trace = |name| fs::read_to_string(cluster.path(name)).unwrap();
    assert!(trace("early.jsonl").lines().count() > 1);
    assert_eq!(trace("early.jsonl"), trace("late.jsonl"));
}

#[test]
fn cancel_ends_a_job_with_its_best_answer_and_frees_the_worker() {
    let cluster = Cluster::start(&endless_model());
    let _worker = cluster.add_worker("one");
    let client = cluster.submit(WEAK_SEARCH);
    cluster.wait_for_an_assignment();
    let so_far: Answer = cluster.run("result 1 --json").json();
    assert_eq!((so_far.status, so_far.stop_reason), (Status::Stopped, None));

    assert_eq!(cluster.run("cancel 1 --json").json::<Value>()["status"], "stopped");
    let answer: Answer = client.json();
    assert_eq!(answer.stop_reason, Some(StopReason::Cancelled));
    assert!(answer.log10.unwrap() >= so_far.log10.unwrap());
    wait_until("the worker to go idle", || cluster.worker("one").unwrap()["busy"] == 0);
}

#[test]
fn ctrl_c_in_submit_cancels_the_job_and_prints_its_best_answer() {
    let cluster = Cluster::start(&endless_model());
    let _worker = cluster.add_worker("one");
    let client = cluster.submit(WEAK_SEARCH);
    cluster.wait_for_an_assignment();
    client.signal(Signal::INT);

    let answer: Answer = client.json();
    assert_eq!(answer.stop_reason, Some(StopReason::Cancelled));
    assert!(answer.assignment.is_some());
    assert_eq!(cluster.jobs()[0]["status"], "stopped");
}

#[test]
fn ctrl_c_in_watch_leaves_the_job_running() {
    let cluster = Cluster::start(&endless_model());
    cluster.submit("--detach").text();
    let watcher = cluster.run("watch 1 --json");
    wait_until("the watch to begin", || watcher.stderr().contains("no worker is connected"));
    watcher.signal(Signal::INT);

    assert_eq!(watcher.json::<Answer>().status, Status::Stopped);
    assert_eq!(cluster.jobs()[0]["status"], "running");
}

#[test]
fn the_time_limit_ends_a_job_with_or_without_workers() {
    let cluster = Cluster::start(&endless_model());
    let stop_reason = || cluster.submit("--time-limit 0.3").json::<Answer>().stop_reason;
    assert_eq!(stop_reason(), Some(StopReason::TimeLimit));
    let _worker = cluster.add_worker("one");
    assert_eq!(stop_reason(), Some(StopReason::TimeLimit));
}

#[test]
fn the_time_limit_covers_a_master_that_does_not_answer() {
    let cluster = Cluster::start(&endless_model());
    cluster.freeze_master();
    let answer: Answer = cluster.submit("--time-limit 0.3").json();
    assert_eq!((answer.stop_reason, answer.assignment), (Some(StopReason::TimeLimit), None));

    std::fs::write(cluster.path("cases.csv"), "0\n0\n1\n").unwrap();
    let table = cluster.submit("--time-limit 1 --cases cases.csv").text();
    assert_eq!(table.matches("stopped").count(), 2, "{table}");
}

#[test]
fn an_unknown_job_is_bad_input() {
    let cluster = Cluster::start(&modest_model());
    for command in ["watch 7", "result 7", "result 7 --wait", "cancel 7"] {
        cluster.run(command).fails_with(2, "no job 7");
    }
}

#[test]
fn names_cannot_drive_the_terminal() {
    let cluster = Cluster::start(&modest_model());
    let name = "clear\x1b[2J";
    let _worker = cluster.add_worker(name);
    fs::copy(cluster.path("model.uai"), cluster.path(&format!("{name}.uai"))).unwrap();
    let answer = cluster.run(&format!("submit {name}.uai --frontier count:10")).text();
    assert!(!answer.contains('\x1b'), "{answer:?}");
    for command in ["jobs", "workers"] {
        let table = cluster.run(command).text();
        assert!(table.contains("clear") && !table.contains('\x1b'), "{table:?}");
    }
}
