//! What outlives a master, and jobs that are resumed or deleted.

use aogrid_model::{Answer, Status, StopReason};
use rustix::process::Signal;

use crate::faults::job_frozen_midway;
use crate::harness::{
    Cluster, WEAK_SEARCH, endless_model, modest_model, subproblems_by, wait_until,
};

/// Kills the master once it has saved some of a job, and lets another worker finish that.
fn answer_across_a_kill(cluster: &mut Cluster, options: &str) -> Answer {
    let first = cluster.add_worker("first");
    first.signal(Signal::STOP);
    let client = cluster.submit(options);
    first.freeze_when("the job to be under way", || {
        cluster.worker("first").unwrap()["subproblems"].as_u64() >= Some(1)
    });
    assert_eq!(cluster.jobs()[0]["status"], "running");
    wait_until("a snapshot", || {
        let log = std::fs::read(cluster.path("jobs.sqlite-wal")).unwrap();
        log.windows(5).any(|bytes| bytes == b"first")
    });
    // The store takes one call at a time, so that snapshot is whole once this is answered.
    cluster.jobs();
    cluster.kill_master();
    drop(first);
    cluster.start_master();
    let _second = cluster.add_worker("second");
    let answer: Answer = client.json();
    assert!(answer.stats.workers.iter().any(|worker| worker.name == "first"));
    answer
}

#[test]
fn a_killed_master_goes_on_to_the_same_answer_and_its_client_reconnects() {
    let search = format!("{WEAK_SEARCH} --frontier count:100");
    let pieces = "--algorithm elimination --frontier count:500";
    let query: String =
        (0..196).filter(|var| var % 5 > 0).map(|var| format!(" --over {var}")).collect();
    for (question, method) in [
        ("", search.as_str()),
        ("--best 3", &search),
        (&query, "--algorithm aobb --i-bound 8 --frontier count:500"),
        ("--task pr", pieces),
        ("--task mar", pieces),
    ] {
        let mut cluster = Cluster::start(&modest_model());
        let answer = answer_across_a_kill(&mut cluster, &format!("{question} {method}"));
        let alone: Answer = cluster.run(&format!("solve model.uai --json {question}")).json();
        let numbers = |answer: Answer| -> Vec<f64> {
            assert_eq!(answer.status, Status::Solved, "{question}");
            let listed = answer.solutions.into_iter().flatten().filter_map(|one| one.log10);
            let marginals = answer.marginals.into_iter().flatten().flatten();
            answer.log10.into_iter().chain(listed).chain(marginals).collect()
        };
        let (got, wanted) = (numbers(answer), numbers(alone));
        assert_eq!(got.len(), wanted.len(), "{question}");
        assert!(got.iter().zip(wanted).all(|(a, b)| (a - b).abs() <= 1e-6), "{question}");
    }
}

#[test]
fn a_killed_master_loses_no_acknowledged_job_and_no_answer() {
    let mut cluster = Cluster::start(&modest_model());
    let worker = cluster.add_worker("first");
    let answer: Answer = cluster.submit("").json();
    drop(worker);
    assert_eq!(cluster.submit("--detach --priority 5").json::<u64>(), 2);
    cluster.kill_master();
    cluster.start_master();

    assert_eq!(cluster.run("result 1 --json").json::<Answer>(), answer);
    let _worker = cluster.add_worker("second");
    cluster.assert_optimal(&cluster.run("watch 2 --json").json());
}

#[test]
fn a_master_that_is_told_to_stop_saves_all_finished_work() {
    let mut cluster = Cluster::start(&modest_model());
    let (client, frozen) = job_frozen_midway(&cluster);
    let before: Answer = cluster.run("result 1 --json").json();
    cluster.stop_master();
    cluster.start_master();
    let after: Answer = cluster.run("result 1 --json").json();
    assert!(subproblems_by(&after, "first") >= before.stats.subproblems);
    frozen.signal(Signal::CONT);
    cluster.assert_optimal(&client.json());
}

#[test]
fn a_cancelled_job_is_resumed_after_a_restart_with_its_finished_work() {
    let mut cluster = Cluster::start(&modest_model());
    let (client, frozen) = job_frozen_midway(&cluster);
    cluster.run("cancel 1").text();
    let stopped: Answer = client.json();
    drop(frozen);
    cluster.kill_master();
    cluster.start_master();

    let _worker = cluster.add_worker("second");
    let answer: Answer = cluster.run("resume 1 --json").json();
    cluster.assert_optimal(&answer);
    assert_eq!(subproblems_by(&answer, "first"), stopped.stats.subproblems);
    cluster.run("resume 1").fails_with(2, "job 1 is over");
}

#[test]
fn a_job_at_its_time_limit_is_resumed_with_more_time() {
    let cluster = Cluster::start(&endless_model());
    let _worker = cluster.add_worker("first");
    cluster.submit("--detach --time-limit 500ms").text();
    let first: Answer = cluster.run("watch 1 --json").json();
    let second: Answer = cluster.run("resume 1 --time-limit 300ms --json").json();
    assert_eq!([first.stop_reason, second.stop_reason], [Some(StopReason::TimeLimit); 2]);
    assert!(second.seconds >= first.seconds + 0.299 && second.log10 >= first.log10);
}

#[test]
fn only_an_ended_job_is_deleted_and_its_id_is_not_used_again() {
    let mut cluster = Cluster::start(&modest_model());
    cluster.submit("--detach").text();
    cluster.run("delete 1").fails_with(2, "job 1 is running");
    cluster.run("resume 1").fails_with(2, "job 1 is running");
    cluster.run("cancel 1").text();
    cluster.run("delete 1").text();
    cluster.kill_master();
    cluster.start_master();
    cluster.run("result 1").fails_with(2, "has no job 1");
    assert_eq!(cluster.submit("--detach").json::<u64>(), 2);
}
