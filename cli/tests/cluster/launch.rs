//! The job files of `aogrid launch`. `scripts/test-slurm` runs them for real.

use crate::harness::{Cluster, Process, modest_model};

#[test]
fn job_files_carry_the_options_and_no_token() {
    let cluster = Cluster::start(&modest_model());
    let token = serde_json::to_value(cluster.access("worker.json").token).unwrap();
    let options = "--access worker.json --workers 3 --threads 4 --memory 8GiB --time 1h --dry-run";
    for (system, expected) in [
        ("slurm --partition long", ["--array=1-3", "--time=60", "--mem=8192M", "--partition=long"]),
        ("htcondor --option priority=5", ["queue 3", "= 3600", "= 8192MB", "priority=5"]),
    ] {
        let file = cluster.run(&format!("launch {system} {options}")).text();
        for words in expected.iter().chain(&["--threads=4", "--lifetime=3480", "--memory=7168MiB"])
        {
            assert!(file.contains(words), "no {words:?} in: {file}");
        }
        assert!(!file.contains(token.as_str().unwrap()) && !file.contains("aogrid-master"));
    }
}

#[test]
fn a_dry_run_with_a_master_prints_both_jobs_and_creates_nothing() {
    let cluster = Cluster::start(&modest_model());
    let files = cluster.run("launch slurm --state new --workers 2 --dry-run").text();
    assert_eq!(files.matches("#!/bin/sh").count(), 2);
    assert!(!cluster.path("new").exists());
}

#[test]
fn text_that_a_job_file_would_misread_is_bad_input() {
    let cluster = Cluster::start(&modest_model());
    for (system, option, text, complaint) in [
        ("slurm --state new", "--partition", "two\nlines", "control characters"),
        ("slurm", "--state", "two\nlines", "cannot go into a job file"),
        ("htcondor", "--state", "$(macro)", "would misread"),
    ] {
        let mut command = cluster.command(&format!("launch {system} --workers 1 --dry-run"));
        Process::spawn(command.args([option, text])).fails_with(2, complaint);
    }
}

#[test]
fn a_missing_batch_system_is_named() {
    let cluster = Cluster::start(&modest_model());
    let mut command = cluster.command("launch slurm --access worker.json --workers 1");
    Process::spawn(command.env("PATH", cluster.path("empty"))).fails_with(1, "cannot run sbatch");
}
