//! `--output`, `--trace` and stdout.

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_close};

#[test]
fn the_output_is_a_uai_result_that_score_accepts() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.MPE", "an older and much longer result");
    sandbox.stdout("solve pair.uai --output pair.MPE");
    assert_eq!(sandbox.read("pair.MPE"), "MPE\n2 1 0\n");
    assert_close(&sandbox.json("score pair.uai pair.MPE")["log10"], 1.0);
}

#[test]
fn the_traced_bounds_only_tighten_and_end_at_the_result() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate grid --side 7 --output grid.uai");
    let result = sandbox.json("solve grid.uai --algorithm aobb --i-bound 3 --trace trace");
    let trace = sandbox.read("trace");
    let lines: Vec<Value> = trace.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let column = |field| lines.iter().filter_map(move |line| line[field].as_f64());
    assert!(column("seconds").is_sorted() && column("lower_log10").is_sorted());
    assert!(column("upper_log10").rev().is_sorted());
    for field in ["lower_log10", "upper_log10"] {
        assert_eq!(lines.last().unwrap()[field], result[field]);
    }
}

#[test]
fn a_path_that_cannot_be_written_is_refused_before_the_model_is_read() {
    let sandbox = Sandbox::new();
    sandbox.assert_refused("solve absent.uai --output no/folder", "no/folder: cannot write");
    sandbox.assert_refused("solve absent.uai --trace .", ".: cannot write");
    sandbox.assert_refused("solve pair.uai --output out --trace ./out", "the same file");
}

#[test]
fn an_input_is_never_written_over() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.uai.evid", "1 0 0");
    sandbox.assert_refused("solve pair.uai --output ./pair.uai", "will not write over");
    sandbox.assert_refused("solve pair.uai --trace pair.uai.evid", "will not write over");
    assert_eq!(sandbox.json("solve pair.uai")["assignment"][0], 0);
}

#[test]
fn a_failed_run_keeps_old_files_and_leaves_no_new_ones() {
    let sandbox = Sandbox::new();
    sandbox.write("old", "kept");
    sandbox.assert_refused("solve absent.uai --output old --trace new", "absent.uai");
    sandbox.assert_refused("solve absent.uai --output new --trace old", "absent.uai");
    assert_eq!(sandbox.read("old"), "kept");
    assert!(!sandbox.path("new").exists());
}

#[test]
fn closed_pipes_are_no_failure() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.uai.evid", "0");
    for arguments in ["generate chain", "solve pair.uai", "info pair.uai --json"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(arguments);
        command.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert!(command.status().unwrap().success(), "{arguments}");
    }
}
