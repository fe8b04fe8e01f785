use aogrid_model::Task;
use aogrid_model::testing::{brute_force, random_problem};
use aogrid_model::{cost_to_log10, uai};
use aogrid_solver::Algorithm;
use serde_json::json;

use crate::sandbox::{Sandbox, assert_close};

#[test]
fn the_result_has_the_optimum_its_bounds_and_its_assignment() {
    let result = Sandbox::new().json("solve pair.uai --task MPE");
    assert_eq!((&result["task"], &result["status"]), (&json!("map"), &json!("solved")));
    assert_eq!(result["assignment"], json!([1, 0]));
    for field in ["log10", "lower_log10", "upper_log10"] {
        assert_close(&result[field], 1.0);
    }
}

#[test]
fn the_summary_shows_the_status_the_value_and_the_assignment() {
    let summary = Sandbox::new().stdout("solve pair.uai");
    assert!(
        ["solved", "1.000000", " 1 0\n"].iter().all(|part| summary.contains(part)),
        "{summary}"
    );
}

#[test]
fn evidence_beside_the_model_is_used_and_named_unless_it_is_turned_off() {
    let sandbox = Sandbox::new();
    sandbox.write("pair.uai.evid", "1 1 2");
    sandbox.write("other.evid", "1\n1 1 1");
    let assignment =
        |options| sandbox.json(&format!("solve pair.uai {options}"))["assignment"].take();
    assert_eq!(assignment(""), json!([0, 2]));
    assert_eq!(assignment("--observe 0=1"), json!([1, 2]));
    assert_eq!(assignment("--evidence other.evid"), json!([0, 1]));
    assert_eq!(assignment("--no-evidence"), json!([1, 0]));
    let notes = sandbox.command("solve pair.uai").output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&notes).contains("pair.uai.evid"));
}

#[test]
fn impossible_evidence_is_infeasible_and_no_failure() {
    let result = Sandbox::new().json("solve pair.uai --observe 0=1 --observe 1=1");
    assert_eq!(result["status"], "infeasible");
    assert!(result["log10"].is_null() && result["assignment"].is_null());
}

#[test]
fn random_model_files_give_the_optimum_of_brute_force() {
    let sandbox = Sandbox::new();
    for (model, evidence) in (0..40).map(random_problem) {
        let mut text = Vec::new();
        uai::write_model(&mut text, &model).unwrap();
        sandbox.write("random.uai", text);
        let observed = evidence.iter().map(|(var, state)| format!(" --observe {var}={state}"));
        let result = sandbox.json(&format!("solve random.uai{}", observed.collect::<String>()));
        match brute_force(&model, &evidence) {
            f64::INFINITY => assert_eq!(result["status"], "infeasible"),
            cost => assert_close(&result["log10"], cost_to_log10(cost)),
        }
    }
}

#[test]
fn no_setting_changes_the_optimum() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate grid --side 4 --output grid.uai");
    sandbox.write("rows.order", "16 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15");
    sandbox.write("start.MPE", format!("MPE 16{}", " 0".repeat(16)));
    let optimum = sandbox.json("solve grid.uai")["log10"].as_f64().unwrap();
    let fitting = Algorithm::NAMED.into_iter().filter(|(_, algorithm)| algorithm.fits(Task::Map));
    let algorithms: Vec<_> = fitting.map(|(name, _)| format!("--algorithm {name}")).collect();
    let others = [
        "--algorithm AOBB --reduce",
        "--algorithm aobb --i-bound 2 --cache 0",
        "--algorithm aobb --ordering rows.order --cache 1MiB",
        "--frontier depth:3",
        "--frontier count:10 --threads 3",
        "--frontier auto --seed 7",
        "--warm-start start.MPE --time-limit 1h --memory 1GiB",
    ];
    for options in algorithms.iter().map(String::as_str).chain(others) {
        let result = sandbox.json(&format!("solve grid.uai {options}"));
        assert_eq!(result["status"], "solved", "{options}");
        assert_close(&result["log10"], optimum);
    }
}

#[test]
fn a_chain_of_a_hundred_thousand_small_factors_does_not_underflow() {
    let sandbox = Sandbox::new();
    sandbox.stdout("generate chain --variables 100000 --output chain.uai");
    let model = aogrid_model::formats::read_model(&sandbox.path("chain.uai"), Default::default())
        .unwrap()
        .model;
    let best = model.factors.iter().fold([0.0; 2], |[zero, one]: [f64; 2], link| {
        [0, 1].map(|state| (zero + link.costs[state]).min(one + link.costs[2 + state]))
    });
    for algorithm in ["auto", "aobb"] {
        let result = sandbox.json(&format!("solve chain.uai --algorithm {algorithm}"));
        assert_eq!(result["status"], "solved");
        assert_close(&result["log10"], cost_to_log10(best[0].min(best[1])));
    }
}

#[test]
fn huge_factors_do_not_overflow() {
    let sandbox = Sandbox::new();
    let tables = "4 1e299 1e298 1e297 1e300 ".repeat(3);
    sandbox.write("huge.uai", format!("MARKOV 3 2 2 2 3 2 0 1 2 1 2 2 0 2 {tables}"));
    assert_close(&sandbox.json("solve huge.uai")["log10"], 900.0);
}
