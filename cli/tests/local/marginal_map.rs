//! Marginal MAP: queries, result files and scoring.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_close};

/// The heaviest entry is in the first row, but the second row weighs more in all.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("rows.uai", "MARKOV 2 2 3 1 2 0 1 6 1 9 0 5 4 3");
    sandbox
}

#[test]
fn the_sum_comes_before_the_maximum_however_the_query_is_given() {
    let sandbox = sandbox();
    sandbox.write("rows.uai.query", "\u{feff}# the row\r\n1\r\n0");
    sandbox.write("counted", "1\n1 0\n");
    assert_eq!(sandbox.json("solve rows.uai")["assignment"], json!([0, 1]));
    for options in ["--task MMAP", "--over 0", "--query counted", "--over 0 --heuristic wmb-jg"] {
        let answer = sandbox.json(&format!("solve rows.uai {options}"));
        assert_eq!((&answer["task"], &answer["assignment"]), (&json!("mmap"), &json!([1, null])));
        assert_close(&answer["log10"], 12f64.log10());
    }
    assert!(sandbox.stdout("solve rows.uai --over 0").contains("0=1"));
    assert_eq!(sandbox.json("info rows.uai --over 0")["constrained_width"], 1);
}

#[test]
fn a_result_is_written_as_pairs_and_read_back() {
    let sandbox = sandbox();
    sandbox.write("json", sandbox.stdout("solve rows.uai --over 0 --output pairs --json"));
    assert_eq!(sandbox.read("pairs"), "MMAP\n1 0 1\n");
    for result in ["pairs", "json"] {
        assert_close(&sandbox.json(&format!("score rows.uai {result}"))["log10"], 12f64.log10());
        let resumed = sandbox.json(&format!("solve rows.uai --over 0 --warm-start {result}"));
        assert_close(&resumed["log10"], 12f64.log10());
    }
    sandbox.write("full", "MPE 2 0 1");
    assert_close(&sandbox.json("score rows.uai full --over 0")["log10"], 1.0);
    sandbox.stdout("solve rows.uai --over 0 --observe 1=1 --output pairs");
    assert_eq!(sandbox.read("pairs"), "MMAP\n1 0 0\n");
    sandbox.stdout("solve rows.uai --over 0 --observe 1=1 --warm-start pairs");
}

#[test]
fn a_bad_query_is_refused() {
    let sandbox = sandbox();
    for (name, text) in [("twice", "2 0\n0"), ("unknown", "1 7"), ("short", "2 0"), ("good", "1 0")]
    {
        sandbox.write(name, text);
    }
    for (options, expected) in [
        ("--task mmap", "pass --query FILE or --over VAR"),
        ("--task map --over 0", "need --task mmap"),
        ("--query twice", "twice:2: variable 0 is listed twice"),
        ("--query unknown", "variable 7 does not exist"),
        ("--query short", "says 2 query variables, but 1 follow"),
        ("--over 2", "variable 2 does not exist"),
        ("--query good --over 0", "already in the query"),
        ("--query good --output good", "will not write over it"),
    ] {
        sandbox.assert_refused(&format!("solve rows.uai {options}"), expected);
    }
}
