//! Workers and masters that come and go.

use aogrid_model::Answer;
use rustix::process::Signal;

use crate::harness::{
    Cluster, Process, WEAK_SEARCH, endless_model, modest_model, subproblems_by, wait_until,
};

/// A client, and a frozen worker that has finished some of its job and holds more of it.
fn job_frozen_midway(cluster: &Cluster) -> (Process, Process) {
    let worker = cluster.add_worker("first");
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

#[test]
fn a_client_that_loses_its_master_fails_clearly() {
    let mut cluster = Cluster::start(&endless_model());
    let client = cluster.submit("");
    wait_until("the client to watch", || client.stderr().contains("no worker is connected"));
    cluster.kill_master();
    client.fails_with(1, "lost the connection to the master");
}
