//! The probability of evidence and marginals: exact values, estimates and result files.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_close};

#[test]
fn equal_factors_constants_and_loose_variables_all_count() {
    let sandbox = Sandbox::new();
    // Twice the same factor, a constant, a variable with one state and one in no factor.
    sandbox.write("odd.uai", "MARKOV 3 2 1 3 4 1 0 1 0 0 1 1 2 1 2 2 1 2 1 7 1 2");
    let answer = sandbox.json("solve odd.uai --task PR");
    assert_close(&answer["log10"], (5.0f64 * 7.0 * 2.0 * 3.0).log10());
    assert_eq!((&answer["status"], &answer["method"]), (&json!("solved"), &json!("elimination")));
    assert!(answer["assignment"].is_null() && answer["marginals"].is_null());

    let marginals = &sandbox.json("solve odd.uai --task mar --observe 2=1")["marginals"];
    assert_close(&marginals[0][1], 0.8);
    assert_eq!((&marginals[1], &marginals[2]), (&json!([1.0]), &json!([0.0, 1.0, 0.0])));
}

#[test]
fn results_are_written_in_the_competitions_format() {
    let sandbox = Sandbox::new();
    sandbox.stdout("solve pair.uai --task pr --output out");
    let text = sandbox.read("out");
    assert_close(
        &json!(text.strip_prefix("PR\n").unwrap().trim().parse::<f64>().unwrap()),
        25f64.log10(),
    );
    sandbox.stdout("solve pair.uai --task mar --observe 1=1 --output out");
    assert_eq!(sandbox.read("out"), "MAR\n2 2 1.0 0.0 3 0.0 1.0 0.0\n");
}

#[test]
fn impossible_evidence_has_no_value_and_no_marginals() {
    let sandbox = Sandbox::new();
    for algorithm in
        ["auto", "elimination", "counting", "wmb-sampling", "formula-samplesearch", "ijgp"]
    {
        let options = format!("--task mar --observe 0=1 --observe 1=1 --algorithm {algorithm}");
        let answer = sandbox.json(&format!("solve pair.uai {options}"));
        assert_eq!(answer["status"], "infeasible", "{algorithm}");
        assert!(answer["log10"].is_null() && answer["marginals"].is_null());
    }
}

#[test]
fn an_estimate_is_never_presented_as_exact() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.uai", sandbox.stdout("generate grid --side 6 --coupling 0.5"));
    let truth = sandbox.json("solve grid.uai --task pr")["log10"].as_f64().unwrap();
    let sample = "solve grid.uai --task pr --algorithm wmb-sampling --i-bound 4 --threads 1 \
                  --tolerance 0.2 --confidence 99.9%";
    let answer = sandbox.json(sample);
    assert_eq!(
        (&answer["status"], &answer["stop_reason"]),
        (&json!("stopped"), &json!("tolerance"))
    );
    assert_close(&answer["confidence"]["level"], 0.999);
    for bounds in [&answer, &answer["confidence"]] {
        let [lower, upper] =
            ["lower_log10", "upper_log10"].map(|end| bounds[end].as_f64().unwrap());
        assert!(lower <= truth && truth <= upper);
    }
    let summary = sandbox.stdout(sample);
    assert!(summary.contains("log10 estimate") && summary.contains("at 99.9%"), "{summary}");
}

#[test]
fn a_sum_that_the_limits_make_slow_is_estimated_meanwhile() {
    let sandbox = Sandbox::new();
    sandbox.write("grid.uai", sandbox.stdout("generate grid --side 14 --coupling 0.3"));
    let answer = sandbox.json("solve grid.uai --task pr --i-bound 6 --tolerance 0.5 --threads 1");
    assert_eq!(answer["stop_reason"], "tolerance");
    // The lower bound keeps to the i-bound too, so it is not the sum itself.
    assert!(answer["lower_log10"].as_f64().unwrap() < answer["log10"].as_f64().unwrap());
}

#[test]
fn counting_stops_if_the_clauses_do_not_fit() {
    let sandbox = Sandbox::new();
    sandbox.write("chain.uai", sandbox.stdout("generate chain --variables 20000 --states 2"));
    let answer = sandbox.json("solve chain.uai --task pr --algorithm counting --memory 64MiB");
    assert_eq!(answer["stop_reason"], "memory_limit");
}

#[test]
fn options_that_do_not_fit_the_task_are_refused() {
    let sandbox = Sandbox::new();
    for (options, expected) in [
        ("--task pr --algorithm aobb", "these do: auto, cutset, elimination"),
        ("--algorithm ijgp", "does not fit this task"),
        ("--task mar --best 2", "take no --best"),
        ("--task pr --over 0", "need --task mmap"),
        ("--task pr --confidence 100%", "expected a level"),
        ("--task pr --tolerance 0", "above 0"),
        ("--tolerance 0.1", "needs --task pr or mar"),
    ] {
        sandbox.assert_refused(&format!("solve pair.uai {options}"), expected);
    }
}
