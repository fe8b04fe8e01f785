//! Workers and masters that come and go.

use aogrid_model::Answer;
use rustix::process::Signal;

use crate::harness::{Cluster, Process, WEAK_SEARCH, modest_model, subproblems_by, wait_until};

/// Soon drops a silent worker, and would fail the job if it took that for a crash.
pub const IMPATIENT_MASTER: &str = "--worker-timeout 3s --max-crashes 1";

/// A client, and a frozen worker that has finished some of its job and holds more of it.
pub fn job_frozen_midway(cluster: &Cluster) -> (Process, Process) {
    freeze_midway(cluster, cluster.add_worker("first"))
}

/// The same, with a given worker named "first".
pub fn freeze_midway(cluster: &Cluster, worker: Process) -> (Process, Process) {
    worker.signal(Signal::STOP);
    let client = cluster.submit(&format!("{WEAK_SEARCH} --frontier count:100"));
    worker.freeze_when("the job to be under way", || {
        let row = cluster.worker("first").unwrap();
        row["subproblems"].as_u64() >= Some(5) && row["busy"] != 0
    });
    (client, worker)
}

#[test]
fn a_killed_workers_subproblems_are_reassigned_and_the_optimum_is_the_same() {
    let reassigned_after_a_kill = || {
        let cluster = Cluster::start(&modest_model());
        let (client, victim) = job_frozen_midway(&cluster);
        // A survivor that joined first could make the victim's subproblem unnecessary.
        victim.signal(Signal::KILL);
        wait_until("the master to notice", || cluster.worker("first").is_none());
        let _survivor = cluster.add_worker("survivor");

        let answer: Answer = client.json();
        cluster.assert_optimal(&answer);
        answer.stats.reassigned
    };
    // The victim may hold only a lease that was just cancelled, which leaves nothing to reassign.
    assert!((0..3).any(|_| reassigned_after_a_kill() > 0));
}

#[test]
fn a_frozen_worker_is_dropped_without_blame_and_rejoins_when_it_wakes() {
    let cluster = Cluster::start_with(&modest_model(), IMPATIENT_MASTER);
    let (client, frozen) = job_frozen_midway(&cluster);
    wait_until("the master to notice", || cluster.worker("first").is_none());
    let _survivor = cluster.add_worker("survivor");
    cluster.assert_optimal(&client.json());

    frozen.signal(Signal::CONT);
    wait_until("the worker to rejoin", || cluster.worker("first").is_some());
}

#[test]
fn work_that_reaches_the_crash_limit_fails_its_job_with_the_reason() {
    let cluster = Cluster::start_with(&modest_model(), "--max-crashes 1");
    let (client, victim) = job_frozen_midway(&cluster);
    victim.signal(Signal::KILL);
    client.fails_with(1, "keeps crashing workers (first)");
}

#[test]
fn a_worker_that_joins_in_mid_job_takes_part() {
    let cluster = Cluster::start(&modest_model());
    let (client, first) = job_frozen_midway(&cluster);
    let _second = cluster.add_worker("second");
    wait_until("the newcomer to work", || cluster.worker("second").unwrap()["subproblems"] != 0);
    first.signal(Signal::CONT);

    let answer: Answer = client.json();
    cluster.assert_optimal(&answer);
    assert!(subproblems_by(&answer, "first") > 0 && subproblems_by(&answer, "second") > 0);
}

#[test]
fn a_worker_rejoins_a_restarted_master() {
    let mut cluster = Cluster::start(&modest_model());
    let _worker = cluster.add_worker("patient");
    cluster.kill_master();
    cluster.start_master();
    cluster.assert_optimal(&cluster.submit("").json());
}
