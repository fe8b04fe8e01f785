//! Every way of stopping early ends with the best answer so far.

use std::io::Write;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_close, success};

/// Holds `hard.uai`, which is far too wide to prove.
fn with_hard_model() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate potts --variables 150 --states 6 --edges 1500 --output hard.uai");
    sandbox
}

fn result_of(child: Child) -> Value {
    serde_json::from_str(&success(child.wait_with_output().unwrap())).unwrap()
}

fn interrupt(child: &Child) {
    let kill = format!("kill -INT {}", child.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

#[track_caller]
fn assert_best_so_far(sandbox: &Sandbox, result: &Value) {
    assert_eq!(result["status"], "stopped");
    sandbox.write("result.json", result.to_string());
    let value = sandbox.json("score hard.uai result.json")["log10"].as_f64().unwrap();
    assert_close(&result["log10"], value);
    assert!(result["upper_log10"].as_f64().unwrap() > value);
}

#[test]
fn the_time_limit_ends_with_the_best_answer() {
    let sandbox = with_hard_model();
    let result = sandbox.json("solve hard.uai --time-limit 2");
    assert_eq!(result["stop_reason"], "time_limit");
    assert_best_so_far(&sandbox, &result);
}

#[test]
fn ctrl_c_ends_with_the_best_answer() {
    let sandbox = with_hard_model();
    sandbox.write("trace", "");
    let mut child = sandbox.command("solve hard.uai --json --trace trace").spawn().unwrap();
    let both_bounds = |line: &str| line.ends_with('}') && !line.contains("_log10\":null");
    while !sandbox.read("trace").lines().any(both_bounds) && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    interrupt(&child);
    let result = result_of(child);
    assert_eq!(result["stop_reason"], "cancelled");
    assert_best_so_far(&sandbox, &result);
}

#[test]
fn ctrl_c_while_reading_reports_no_assignment_and_keeps_an_older_result() {
    let sandbox = Sandbox::new();
    sandbox.write("old.MPE", "MPE\n2 1 0\n");
    let mut command = sandbox.command("solve /dev/stdin --json --output old.MPE");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let mut unfinished = child.stdin.take().unwrap();
    // More than a pipe holds, so the write returns only once the reading has begun.
    unfinished.write_all(format!("MARKOV{}", " ".repeat(4 << 20)).as_bytes()).unwrap();
    interrupt(&child);
    let result = result_of(child);
    assert_eq!(result["stop_reason"], "cancelled");
    assert!(result["assignment"].is_null());
    assert_eq!(sandbox.read("old.MPE"), "MPE\n2 1 0\n");
}

#[test]
fn the_time_limit_covers_reading() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("solve /dev/stdin --json --time-limit 50ms");
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    let _silent = child.stdin.take();
    assert_eq!(result_of(child)["stop_reason"], "time_limit");
}

#[test]
fn peak_memory_stays_within_the_limit() {
    let sandbox = with_hard_model();
    for mebibytes in [32, 96] {
        let result =
            sandbox.json(&format!("solve hard.uai --time-limit 3 --memory {mebibytes}MiB"));
        let peak = result["stats"]["peak_memory_bytes"].as_u64().unwrap();
        assert!((1..=mebibytes << 20).contains(&peak), "{peak} bytes under {mebibytes} MiB");
        assert_best_so_far(&sandbox, &result);
    }
}

#[test]
fn a_deep_cutset_stays_within_its_memory() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate grid --side 40 --output grid.uai");
    let limits = "--memory 36MiB --threads 1 --time-limit 3";
    let result = sandbox.json(&format!("solve grid.uai --algorithm cutset {limits}"));
    assert_eq!(result["stop_reason"], "time_limit");
    assert!(result["stats"]["peak_memory_bytes"].as_u64().unwrap() <= 36 << 20);
}

#[test]
fn too_little_memory_for_the_process_or_the_model_is_refused() {
    let sandbox = with_hard_model();
    sandbox.assert_refused("solve pair.uai --memory 1MiB", "--memory must exceed");
    sandbox.assert_refused("solve hard.uai --memory 14500KiB", "raise --memory");
}

#[test]
fn a_very_deep_search_stays_within_its_memory() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate chain --variables 8000 --output long.uai");
    let result = sandbox.json("solve long.uai --algorithm jointree-bb --memory 128MiB --threads 1");
    assert_eq!(result["status"], "solved");
    assert!(result["stats"]["peak_memory_bytes"].as_u64().unwrap() <= 128 << 20);
}
